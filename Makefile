# Every target sets up what it needs under .build/ and target/. The rules for each part are in ci/.

# One folder for every Rust build, the install tests' too.
export CARGO_TARGET_DIR ?= $(CURDIR)/target
# Tests and the demo build with little optimisation, which takes half as long. The packages use a profile of their own.
export CARGO_PROFILE_RELEASE_OPT_LEVEL ?= 1
DIST_PROFILE ?= dist
# Public test data, which is not part of this repository. The suites that read it run when it is there.
CORPUS ?= $(abspath ../shared/corpus)

# For a crate that is built only to be tested once.
unoptimised = --config profile.release.package.$(1).opt-level=0

LANGUAGES := rust python node go
each = $(addsuffix -$(1),$(LANGUAGES) cli)

.PHONY: help toolchains test-toolchains build demo lint test dist test-install clean
.NOTPARALLEL:

help:
	@echo 'demo          read the example configuration from each language, and explain a value'
	@echo 'check         lint and test the core alone, which is quick'
	@echo 'test          linters, tests, the conformance suite and the examples in the manual'
	@echo 'generate      rewrite the source constructors of the bindings from the option types of the core'
	@echo 'docs          build the manual as a searchable site in .build/site/html, and check its links'
	@echo 'test-servers  test the remote sources against real servers, which it installs'
	@echo 'test-current-etcd  build etcd 3.6, and test the etcd source against it'
	@echo 'console       serve a sample store, and print the link to its console'
	@echo 'test-serve    hold the server to its OpenAPI description and to an OFREP provider, and test it on etcd'
	@echo 'console-test  drive the console in Chromium; console-build rebuilds its committed files'
	@echo 'dist          write the packages to dist/'
	@echo 'dist-all      write them for Linux on x86-64 and Arm, with glibc and musl'
	@echo 'test-arm-musl build a static Go program for Arm, and run it under qemu in an empty root'
	@echo 'test-install  install each package in an empty folder and run the example'
	@echo 'test-services run the three example services on the packages in dist/, with etcd and Vault'
	@echo 'soak          hold memory, threads and descriptors flat for 10 minutes, and run valgrind'
	@echo 'release-check check the packages on old and new runtimes, and the code for other systems'
	@echo 'bench         measure the packages beside their peers; bench-quick only checks that it runs'
	@echo 'fuzz          fuzz what the library parses, 10 minutes a target'
	@echo 'clean         remove everything that was built'

toolchains:
	@ci/check-toolchains.sh

# The tests and linters build Go modules that need a newer Go than the packages do.
test-toolchains:
	@ci/check-toolchains.sh $(GO_MODULES) cli/tests/compose

build: toolchains $(call each,build)
demo: build $(call each,demo)
lint: test-toolchains $(addsuffix -lint,$(LANGUAGES))
test: test-toolchains build lint generate-test $(call each,test) conformance api-test test-docs
dist: toolchains forget-platforms python-dist node-dist go-dist cli-dist
test-install: dist $(call each,test-install)

clean:
	rm -rf .build dist target node_modules

include $(wildcard ci/*.mk)
