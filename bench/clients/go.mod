module clients

go 1.26.0

require (
	github.com/growthbook/growthbook-golang v0.7.0
	github.com/knadh/koanf v1.5.0
	github.com/launchdarkly/go-sdk-common/v3 v3.5.0
	github.com/launchdarkly/go-server-sdk/v7 v7.15.4
	github.com/open-feature/flagd/core v0.19.3
	go.etcd.io/etcd/client/v3 v3.6.15
	// koanf asks for one so old that it repeats packages of gRPC's.
	google.golang.org/genproto v0.0.0-20261110000943-09e21b237f2c
)
