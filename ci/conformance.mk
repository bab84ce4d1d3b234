.PHONY: conformance conformance-corpus conformance-build

CONFORMANCE = $(CARGO_TARGET_DIR)/release/conformance

conformance-build:
	cargo build --release -p dagstack-config-conformance

conformance: conformance-build python-build node-build go-build
	$(CONFORMANCE)

conformance-corpus: conformance-build python-build node-build go-build
	$(CONFORMANCE) --corpus "$(CORPUS)"
