.PHONY: conformance conformance-flagd conformance-corpus conformance-build conformance-test api-test

CONFORMANCE = $(CARGO_TARGET_DIR)/release/conformance

conformance-build:
	cargo build --release --locked -p dagstack-config-conformance

# Shows that the runner fails when it should, before its verdict is trusted.
conformance-test: conformance-build
	cargo test --release --locked --quiet -p dagstack-config-conformance --test verdict

conformance: conformance-test python-build node-build go-build
	"$(CONFORMANCE)"

# Generated rules against the answers of flagd's own evaluator. `make test` takes a tenth as many.
FLAGD_RULES ?= 100000
FLAGD_SEED ?= 1
test: FLAGD_RULES = 10000
test: conformance-flagd
conformance-flagd: conformance-build python-build node-build go-build
	go run -C conformance/flagd . -seed $(FLAGD_SEED) -rules $(FLAGD_RULES) >.build/flagd-samples.jsonl
	"$(CONFORMANCE)" --flagd .build/flagd-samples.jsonl

conformance-corpus: conformance-build python-build node-build go-build
	"$(CONFORMANCE)" --corpus "$(CORPUS)"

# Holds each language's public names to conformance/api.yaml.
api-test: rust-doc python-build node-build go-test-library
	"$(VENV)/bin/pytest" --quiet conformance/api
