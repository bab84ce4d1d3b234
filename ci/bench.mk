# The benchmark: `make bench ONLY="python go" ROWS="read load/large"`. Both filters are optional.
ONLY ?= $(LANGUAGES) cli
ROWS ?=
BENCH = $(PYTHON) bench/run.py --languages $(ONLY) --rows $(ROWS) $(if $(wildcard $(CORPUS)),--corpus "$(CORPUS)")

.PHONY: bench bench-quick bench-docs bench-install $(addprefix bench-install-,$(LANGUAGES) cli clients)

bench: bench-install
	$(BENCH)

# Shows that every row runs and that the libraries agree. It reports no figure.
bench-quick: bench-install
	$(PYTHON) -m unittest discover --quiet --start-directory bench
	test -z "$$(gofmt -l bench/go bench/clients)"
	cargo fmt --check --manifest-path bench/rust/Cargo.toml
	$(BENCH) --quick

bench-docs: bench-install
	$(BENCH) --write

# Some rows of every language are compared with the Rust worker.
bench-install: servers bench-install-clients bench-install-rust $(addprefix bench-install-,$(ONLY))

bench-install-rust bench-install-clients: bench-install-%:
	ci/bench-install.sh $*

bench-install-python bench-install-node bench-install-go: bench-install-%: %-dist
	PYTHON="$(PYTHON)" ci/bench-install.sh $*

bench-install-cli: cli-dist
	ci/bench-install.sh cli
