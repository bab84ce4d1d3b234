package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/knadh/koanf"
	"github.com/knadh/koanf/providers/etcd"
	clientv3 "go.etcd.io/etcd/client/v3"
)

var address, prefix = os.Getenv("ADDRESS"), os.Getenv("PREFIX")

// The provider cannot be closed, so it connects once, untimed.
func koanfLoad() runner {
	provider := etcd.Provider(etcd.Config{Endpoints: []string{address}, DialTimeout: time.Minute, Prefix: true, Key: prefix})
	return func(steps int) answer {
		var last *koanf.Koanf
		for range steps {
			last = koanf.New(".")
			check(last.Load(provider, nil))
		}
		return func() any {
			values := map[string]any{}
			for key, value := range last.All() {
				values[strings.ReplaceAll(strings.TrimPrefix(key, prefix), "/", ".")] = value
			}
			return values
		}
	}
}

func bareWatch() runner {
	client := must(clientv3.NewFromURL(address))
	changes := client.Watch(context.Background(), prefix, clientv3.WithPrefix(), clientv3.WithCreatedNotify())
	<-changes
	return func(int) answer { return is(heard(string((<-changes).Events[0].Kv.Value))) }
}
