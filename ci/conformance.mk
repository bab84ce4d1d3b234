.PHONY: conformance conformance-corpus conformance-build conformance-test api-test

CONFORMANCE = $(CARGO_TARGET_DIR)/release/conformance

conformance-build:
	cargo build --release --locked -p dagstack-config-conformance

# Shows that the runner fails when it should, before its verdict is trusted.
conformance-test: conformance-build
	cargo test --release --locked --quiet -p dagstack-config-conformance --test verdict

conformance: conformance-test python-build node-build go-build
	"$(CONFORMANCE)"

conformance-corpus: conformance-build python-build node-build go-build
	"$(CONFORMANCE)" --corpus "$(CORPUS)"

# Holds each language's public names to conformance/api.yaml.
api-test: rust-doc python-build node-build go-test-library
	"$(VENV)/bin/pytest" --quiet conformance/api
