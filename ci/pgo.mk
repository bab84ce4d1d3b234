# `make dist PGO=1` adds profile-guided optimisation to this machine's packages. docs/performance.md explains it.
.PHONY: pgo-profile training-test

PGO_PROFILE := $(CURDIR)/.build/pgo/hot.profdata

pgo-profile:
	ci/pgo-train.sh "$(PGO_PROFILE)"

ifneq ($(PGO),)
PGO_BUILDS := python-dist node-dist go-library cli-dist
$(PGO_BUILDS): pgo-profile
$(PGO_BUILDS): export RUSTC_WRAPPER := $(CURDIR)/ci/pgo-rustc
$(PGO_BUILDS): export PGO_FLAG := -Cprofile-use=$(PGO_PROFILE)
endif

# Shows that the training still runs, before a release depends on it.
test: training-test
training-test:
	cargo run --release --locked --quiet -p dagstack-config-training $(call unoptimised,dagstack-config-training)
