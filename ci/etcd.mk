.PHONY: test-current-etcd

# conda-forge has only etcd 3.4, so a current one is built from its Go module.
CURRENT_ETCD := $(CURDIR)/.build/etcd-current/etcd

$(CURRENT_ETCD): $(wildcard ci/etcd/*)
	CGO_ENABLED=0 go build -C ci/etcd -o "$@"

test-current-etcd: $(CURRENT_ETCD) servers cli-build conformance-build python-build node-build go-build
	ETCD="$(CURRENT_ETCD)" cargo test --release --locked -p dagstack-config-server-tests --test etcd \
	  $(call unoptimised,dagstack-config-server-tests) -- --test-threads 6
