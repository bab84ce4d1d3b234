.PHONY: servers test-servers features-lint

export SERVERS ?= $(CURDIR)/.build/servers
export CLOUD_TOOLS ?= $(CURDIR)/.build/cloud-tools

servers: $(SERVERS)/installed $(CLOUD_TOOLS)/installed

$(CLOUD_TOOLS)/installed: ci/cloud-requirements.txt
	$(PYTHON) -m venv "$(CLOUD_TOOLS)"
	"$(CLOUD_TOOLS)/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch "$@"

$(SERVERS)/installed: ci/servers.txt
	@command -v micromamba >/dev/null || { echo 'The test servers are installed with micromamba, which is not on PATH.'; exit 1; }
	micromamba create --yes --quiet --prefix "$(SERVERS)" --override-channels --channel conda-forge --file $<
	touch "$@"

# The tests mostly wait, so more of them run at once than there are cores.
test-servers: servers cli-build conformance-build python-build node-build go-build
	CORPUS="$(abspath $(CORPUS))" cargo test --release --locked --no-fail-fast -p dagstack-config-server-tests \
	  $(call unoptimised,dagstack-config-server-tests) -- --test-threads 6 $(if $(wildcard $(CORPUS)),--include-ignored)

# The workspace switches every client on, so only this shows that each builds alone.
# With one client, its variant of a spec is bound to be the large one.
rust-lint: features-lint
features-lint:
	for feature in '' aws azure consul etcd gcp http kubernetes postgres sops sqlite vault; do \
	  cargo clippy --release --locked --quiet -p dagstack-config --features "$$feature" -- \
	    -D warnings -A clippy::large_enum_variant || exit 1; \
	done
