.PHONY: fuzz fuzz-lint

FUZZ_SECONDS ?= 600
TARGET ?= $(notdir $(wildcard fuzz/seeds/*))

FUZZ := $(CURDIR)/.build/fuzz

$(FUZZ)/tools/bin/cargo-fuzz:
	cargo install cargo-fuzz --version 0.13.2 --locked --debug --root "$(FUZZ)/tools"

# New inputs go to the first folder, so the seeds stay as they are and a later run goes on from this one.
fuzz: $(FUZZ)/tools/bin/cargo-fuzz
	@rustup run nightly rustc --version >/dev/null 2>&1 || rustup toolchain install nightly --profile minimal
	for target in $(TARGET); do \
	  mkdir -p "$(FUZZ)/corpus/$$target" && \
	  PATH="$(FUZZ)/tools/bin:$$PATH" cargo +nightly fuzz run --codegen-units 16 --target-dir "$(FUZZ)/target" \
	    $$target "$(FUZZ)/corpus/$$target" fuzz/seeds/$$target -- -dict=fuzz/dictionaries/$$target.dict \
	    -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=20 -entropic=0 -print_final_stats=1 || exit 1; \
	done

lint: fuzz-lint
fuzz-lint:
	cargo fmt --manifest-path fuzz/Cargo.toml --check
