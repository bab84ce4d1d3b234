.PHONY: servers test-servers

export SERVERS ?= $(CURDIR)/.build/servers
# docs/sources.md names these versions.
SERVER_PACKAGES := etcd=3.4.16 consul=1.7.3 vault=2.0.1 kubernetes-server=1.34.3 postgresql=18.6 nginx=1.31.1 openssl=3 sqlite=3

servers: $(SERVERS)/installed

$(SERVERS)/installed: ci/servers.mk
	@command -v micromamba >/dev/null || { echo 'The test servers are installed with micromamba, which is not on PATH.'; exit 1; }
	micromamba create --yes --quiet --prefix "$(SERVERS)" --override-channels --channel conda-forge $(SERVER_PACKAGES)
	touch "$@"

# The tests mostly wait, so more of them run at once than there are cores.
test-servers: servers conformance-build python-build node-build go-build
	CORPUS="$(abspath $(CORPUS))" cargo test --release --locked --no-fail-fast -p dagstack-config-server-tests -- --test-threads 6
