.PHONY: check module-cycles rust-build rust-lint rust-doc rust-test rust-demo rust-test-install

# The example switches on every feature of the core. core/sqlite is tested through its source, in server-tests.
CORE_CRATES := dagstack-values dagstack-sops dagstack-engine dagstack-remote dagstack-store dagstack-audit dagstack-host \
  dagstack-config dagstack-config-example
# These crates build unoptimised and incrementally, over the same dependencies as every other build.
CORE_OPTIONS = --release --locked $(foreach crate,$(CORE_CRATES),-p $(crate) $(call unoptimised,$(crate)) \
  --config profile.release.package.$(crate).incremental=true)

# Many tests wait for a file or a lock, so more of them run at once than there are cores.
check: module-cycles
	cargo fmt --all --check
	cargo clippy $(CORE_OPTIONS) --all-targets -- -D warnings
	cargo test $(CORE_OPTIONS) --quiet --tests -- --test-threads 8

module-cycles:
	$(PYTHON) ci/module_cycles.py core/src $(wildcard core/*/src)

rust-build:
	cargo build --release --locked -p dagstack-config-example

rust-lint: module-cycles rust-doc
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- -D warnings

# rustdoc checks the links of a re-exported item only in the crate that defines it.
rust-doc:
	RUSTDOCFLAGS='-D warnings' cargo doc --release --locked --no-deps --lib $(addprefix -p ,$(CORE_CRATES)) \
	  --features dagstack-config/openfeature

rust-test:
	cargo test $(CORE_OPTIONS) -- --test-threads 8

rust-demo: rust-build
	@echo '== Rust'
	@DAGSTACK_ENV=production $(CARGO_TARGET_DIR)/release/dagstack-config-example examples/config/app-config.yaml

rust-test-install:
	ci/rust-test-install.sh
