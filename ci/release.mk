# What makes the packages fit to hand out, and the checks before a release. docs/releasing.md explains both.
.PHONY: licenses release-check release-workflows release-contents release-old-glibc release-oldest release-newest \
  release-oldest-rust release-cross release-notify

# The oldest glibc that the packages run on. Only the last crate of each is linked differently, so nothing else is
# built twice. Packages that share the tests' profile are linked as the tests are.
export GLIBC := 2.28
PORTABLE ?= $(and $(filter dist,$(DIST_PROFILE)),$(shell getconf GNU_LIBC_VERSION 2>/dev/null))
ifneq ($(PORTABLE),)
DIST_RUSTC_FLAGS = -C linker="$(CURDIR)/ci/portable-cc"
DIST_MATURIN_FLAGS = --compatibility manylinux_$(subst .,_,$(GLIBC)) -- $(DIST_RUSTC_FLAGS)
python-dist node-dist cli-dist: .build/zig/.ready
endif

.build/zig/.ready: ci/python-requirements.txt ci/release.mk
	$(PYTHON) -m venv .build/zig
	.build/zig/bin/pip install --quiet --disable-pip-version-check --no-compile --constraint $< maturin ziglang==0.16.0
	ln -sf "$$(.build/zig/bin/python -c 'import ziglang; print(*ziglang.__path__)')/zig" .build/zig/bin/zig
	touch $@

lint: licenses
licenses:
	$(PYTHON) ci/licenses.py check

python-dist node-dist go-dist cli-dist: LICENSE-THIRD-PARTY
LICENSE-THIRD-PARTY: Cargo.lock server/console/dist/licenses.txt ci/licenses.py
	$(PYTHON) ci/licenses.py notices >cli/$@
	cp cli/$@ $@

# The checks take their tools from conda-forge, one environment for each line.
TOOLS ?= $(CURDIR)/.build/release
CROSS_TARGETS ?= aarch64-apple-darwin x86_64-pc-windows-msvc
tools.lint := actionlint=1.7.12 shellcheck=0.11.0
tools.oldest := python=3.11.0 nodejs=20.5.1 go-nocgo=1.22.9 rust=1.91.0 sysroot_linux-64=$(GLIBC)
tools.newest := python=3.15.1 nodejs=26.10.0 go-nocgo=1.26.3
tools.cross := rust=1.94.0 $(CROSS_TARGETS:%=rust-std-%=1.94.0)

# Named by what it holds, so that a change above installs again.
installed = $(TOOLS)/$(1)/.ready-$(firstword $(shell echo $(tools.$(1)) | cksum))
$(foreach name,lint oldest newest cross,$(call installed,$(name))):
	@command -v micromamba >/dev/null || { echo 'The tools are installed with micromamba, which is not on PATH.'; exit 1; }
	rm -rf "$(@D)"
	micromamba create --yes --quiet --prefix "$(@D)" --override-channels --channel conda-forge $(tools.$(notdir $(@D)))
	touch "$@"

other_rust = PATH="$(TOOLS)/$(1)/bin:$$PATH" CARGO_TARGET_DIR="$(TOOLS)/target" CARGO_PROFILE_DEV_DEBUG=0

# These look at what `make dist` last wrote.
release-contents:
	$(PYTHON) ci/release-contents.py $(GLIBC)

release-old-glibc: $(call installed,oldest) .build/zig/.ready
	ci/release-old-glibc.sh "$(TOOLS)/oldest"

release-oldest: $(call installed,oldest)
release-newest: $(call installed,newest)
release-oldest release-newest: release-%: conformance-build
	ci/release-runtimes.sh "$(TOOLS)/$*"

# These look at the sources.
release-workflows: $(call installed,lint)
	PATH="$(TOOLS)/lint/bin:$$PATH" actionlint

release-oldest-rust: $(call installed,oldest)
	$(call other_rust,oldest) ci/release-cross.sh x86_64-unknown-linux-gnu

release-cross: $(call installed,cross)
	$(call other_rust,cross) ci/release-cross.sh $(CROSS_TARGETS)

release-notify:
	cargo test $(CORE_OPTIONS) --features dagstack-config/_notify --lib --test api -- watch --test-threads 8

release-check: licenses release-workflows dist release-contents release-old-glibc release-oldest release-newest \
  release-oldest-rust release-cross release-notify
