package config_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestARemoteSourceIsFollowedUntilCloseOrDrop(t *testing.T) {
	var n atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "{n: %d, headers: %s%s}", n.Load(), r.Header.Get("X-A"), r.Header.Get("X-B"))
	})
	source := config.NewHttpSource(url).WithPollInterval(100*time.Millisecond).WithHeader("X-A", "a").WithHeader("X-B", "b")
	before := measure()
	equal(t, must(source.Load(ctx)), config.Tree{"n": 0, "headers": "ab"})
	cfg := must(loadFrom(source))
	n.Store(1)
	eventually(t, "the change arrives", func() bool { return must(cfg.Get("n")) == 1 })
	check(t, cfg.Close())
	returnsTo(t, before, func() {})
	runtime.KeepAlive(cfg)

	must(loadFrom(source))
	returnsTo(t, before, runtime.GC)
}

func TestAnAbandonedRequestLeavesNothing(t *testing.T) {
	var interrupt atomic.Pointer[context.CancelFunc]
	release := make(chan bool)
	source := config.NewHttpSource(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel := interrupt.Swap(nil)
		if cancel != nil {
			(*cancel)()
			<-release
		}
		fmt.Fprint(w, "late: ", cancel != nil)
	})).WithTimeout(2 * patience)
	interrupted := func() context.Context {
		limited, cancel := context.WithCancel(ctx)
		interrupt.Store(&cancel)
		return limited
	}
	before := measure()
	cfg := must(config.LoadFrom(ctx, []config.Source{source}, config.WithWatch(false)))
	for _, err := range []error{
		errorOf(config.LoadFrom(interrupted(), []config.Source{source})), errorOf(source.Load(interrupted())), cfg.Reload(interrupted()),
	} {
		equal(t, errors.Is(err, context.Canceled), true)
	}
	close(release)
	returnsTo(t, before, func() {})
	equal(t, must(cfg.Get("late")), false)
}

func TestALoadAbandonedAsItStartsWatchingLeavesNothing(t *testing.T) {
	limited, cancel := context.WithCancel(ctx)
	own := newWatchedSource()
	own.load = func(given context.Context) (config.Tree, error) {
		if given != limited {
			cancel()
			<-given.Done()
		}
		return nil, nil
	}
	sources := []config.Source{config.NewYamlFileSource(writeFile(t, "app.yaml", "")), own}
	before := measure()
	equal(t, errors.Is(errorOf(config.LoadFrom(limited, sources, config.WithWatch(true))), context.Canceled), true)
	returnsTo(t, before, func() {})
	equal(t, []int64{own.unwatched.Load(), own.closed.Load()}, []int64{1, 0})
}

func TestBadOptionsOfARemoteSource(t *testing.T) {
	const url = "http://127.0.0.1:1"
	fails(t, errorOf(loadFrom(config.NewHttpSource(url).WithTimeout(-1))), config.ReasonValidationFailed, "", "negative")
	fails(t, errorOf(loadFrom(config.NewHttpSource(url).WithFormat("ini"))), config.ReasonValidationFailed, "", "ini", "yaml")
	fails(t, errorOf(loadFrom(config.NewEtcdSource(nil, "app"))), config.ReasonValidationFailed, "", "endpoint")
}
