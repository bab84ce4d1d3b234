.PHONY: generate generate-test

# Rewrites the bindings' source constructors from the core's option types.
generate:
	cargo run --release --locked --quiet -p dagstack-config-codegen

# Fails if they are stale.
generate-test:
	cargo test --release --locked --quiet -p dagstack-config-codegen
