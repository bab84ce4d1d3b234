# `dagstack-config serve`. Most of its tests are part of cli-test.
.PHONY: console test-serve test-openapi test-ofrep

LISTEN ?= 127.0.0.1:0

# Each run starts from the sample, and so prints a new link.
console: cli-build
	@rm -rf .build/sample-store && mkdir -p .build
	@examples/store/create.sh .build/sample-store "$(CLI)"
	@env -u DAGSTACK_STORE_TOKENS "$(CLI)" serve --store .build/sample-store --listen $(LISTEN)

test-serve: test-openapi test-ofrep servers
	cargo test --release --locked -p dagstack-config-cli --test server -- --ignored

test-openapi: cli-build .build/schemathesis/.ready
	ci/server-openapi.sh "$(CLI)" "$(CURDIR)/.build/schemathesis/bin/schemathesis"

# The provider for the web is tested by console-test, which has the browser.
test-ofrep: cli-build .build/schemathesis/.ready
	.build/schemathesis/bin/python cli/tests/ofrep_provider.py "$(CLI)"

.build/schemathesis/.ready: ci/server-requirements.txt
	$(PYTHON) -m venv .build/schemathesis
	.build/schemathesis/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
