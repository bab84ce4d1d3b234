# The command line. rust-lint formats and lints its crate with the rest of the workspace.
CLI = $(CARGO_TARGET_DIR)/release/dagstack-config

.PHONY: cli-build cli-test cli-demo cli-dist cli-test-install

cli-build:
	cargo build --release --locked -p dagstack-config-cli

cli-test: cli-build python-build node-build
	cargo test --release --locked -p dagstack-config-cli --no-fail-fast
	"$(VENV)/bin/python" cli/tests/exported/with_pydantic.py "$(CLI)"
	node cli/tests/exported/with-zod.mjs "$(CLI)"

cli-demo: cli-build
	@echo '== dagstack-config explain database.pool_size --env production'
	@cd examples/config && "$(CLI)" explain database.pool_size --env production

# The binary is taken from the wheel, so that both are the same file.
cli-dist: .build/venv/.ready
	rm -rf dist/dagstack_config_cli-* dist/bin/dagstack-config .build/cli-wheel
	cd cli && $(MATURIN) build --profile $(DIST_PROFILE) --locked --quiet --out ../dist $(DIST_MATURIN_FLAGS)
	"$(VENV)/bin/python" -m zipfile --extract dist/dagstack_config_cli-*.whl .build/cli-wheel
	mkdir -p dist/bin
	install -m 755 .build/cli-wheel/*.data/scripts/dagstack-config dist/bin/

cli-test-install: cli-dist
	PYTHON="$(PYTHON)" CORPUS="$(CORPUS)" ci/cli-test-install.sh
