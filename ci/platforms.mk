# The packages for other platforms than this machine's, and their tests. docs/platforms.md explains them.
PLATFORMS := linux-x64-gnu linux-arm64-gnu linux-x64-musl linux-arm64-musl
HOST_PLATFORM = $(shell rustc --print host-tuple | sed 's/-unknown//; s/x86_64-linux/linux-x64/; s/aarch64-linux/linux-arm64/')

.PHONY: dist-all forget-platforms test-arm-musl test-containers test-wine $(PLATFORMS:%=dist-%) $(PLATFORMS:%=test-%)

dist-all: dist
	$(MAKE) $(addprefix dist-,$(filter-out $(HOST_PLATFORM),$(PLATFORMS)))
	tar -czf dist/dagstack-config-cli-$(HOST_PLATFORM).tar.gz LICENSE LICENSE-THIRD-PARTY -C dist/bin dagstack-config

# What was built for other platforms may be of older sources, and must not be packed with a new build.
forget-platforms:
	rm -rf .build/addons dist/dagstack-config-cli-*.tar.gz
	find bindings-go/lib -name '*.a' ! -name "*_$$(go env GOHOSTOS)_$$(go env GOHOSTARCH).a" -delete

$(PLATFORMS:%=dist-%): dist-%: .build/zig/.ready LICENSE-THIRD-PARTY
	ci/platform-dist.sh $* $(DIST_PROFILE)
	ci/go-dist.sh
	if [ -d bindings-node/build ]; then ci/node-dist.sh; else echo 'The addon is not packed, as `make dist` has not run.'; fi

# These test what dist-<platform> last wrote. CASES has further options for the conformance runner.
$(PLATFORMS:%=test-%): test-%: conformance-build
	ci/platform-test.sh $* $(DIST_PROFILE) $(CASES)
	$(if $(filter %-musl,$*),ci/static-go-test.sh $*)

# One unoptimised build, of Go's library alone, tries both Arm and musl.
test-arm-musl: export CARGO_PROFILE_RELEASE_OPT_LEVEL = 0
test-arm-musl: export RUST_STD ?= source
# cgo and Go's linker then ask Zig for the same build of musl, which takes a minute.
test-arm-musl test-linux-arm64-musl test-linux-x64-musl: export CGO_LDFLAGS = -O2 -g -fPIC
test-arm-musl: .build/zig/.ready LICENSE-THIRD-PARTY
	@command -v qemu-aarch64-static >/dev/null || { echo 'This needs the package qemu-user-static.'; exit 1; }
	ci/go-library.sh release linux-arm64-musl
	ci/go-dist.sh
	ci/static-go-test.sh linux-arm64-musl
	PATH="$$PATH:$(CURDIR)/.build/zig/bin" $(PYTHON) ci/dockerfile_steps.py examples/containers/go.Dockerfile TARGETARCH=arm64

# Under Wine 8, the test that is skipped never ends. docs/platforms.md says so.
test-wine: export CARGO_PROFILE_RELEASE_OPT_LEVEL = 0
test-wine: .build/zig/.ready
	ci/wine-test.sh -p dagstack-config -p dagstack-engine --lib --test api -- --test-threads 8 \
	  --skip a_directory_removed_and_made_again

test-install: test-containers
test-containers: python-dist node-dist
	$(PYTHON) ci/dockerfile_steps.py examples/containers/python.Dockerfile
	$(PYTHON) ci/dockerfile_steps.py examples/containers/node.Dockerfile
	$(PYTHON) ci/dockerfile_steps.py examples/containers/rust.Dockerfile REPOSITORY="file://$(CURDIR)" PROFILE=dev
