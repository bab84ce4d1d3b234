.PHONY: rust-build rust-lint rust-doc rust-test rust-demo rust-test-install

rust-build:
	cargo build --release --locked -p dagstack-config-example

rust-lint: rust-doc
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- -D warnings

rust-doc:
	RUSTDOCFLAGS='-D warnings' cargo doc --release --locked --no-deps -p dagstack-config --all-features

rust-test:
	cargo test --release --locked -p dagstack-config -p dagstack-config-example \
	  $(call unoptimised,dagstack-config) $(call unoptimised,dagstack-config-example)

rust-demo: rust-build
	@echo '== Rust'
	@DAGSTACK_ENV=production $(CARGO_TARGET_DIR)/release/dagstack-config-example examples/config/app-config.yaml

rust-test-install:
	ci/rust-test-install.sh
