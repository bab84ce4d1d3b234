package config_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"go.dagstack.dev/config"
)

func TestScopesFollowChangesAndViewsDoNot(t *testing.T) {
	cfg := openFile(t, "a: {b: {n: 1}}")
	nested := func(r *config.Reader) *config.Reader { return must(must(r.Scope("a")).Scope("b")) }
	scope, view := nested(cfg.Reader), cfg.View()
	fixed := []*config.Reader{nested(view), scope.View(), must(must(cfg.Scope("a")).View().Scope("b"))}
	equal(t, must(scope.GetInt("n")), int64(1))

	check(t, cfg.Set("a.b.n", 2))
	for _, r := range []*config.Reader{scope, scope.View(), nested(cfg.Reader), nested(cfg.View())} {
		equal(t, []any{must(r.Get("n")), r.Version()}, []any{2, uint64(2)})
	}
	for _, r := range append(fixed, nested(view.View())) {
		equal(t, []any{must(r.Get("n")), r.Version()}, []any{1, uint64(1)})
	}
	check(t, cfg.Unset("a"))
	fails(t, errorOf(scope.Get("n")), config.ReasonMissing, "a.b.n")
}

func TestViewsDoNotAllocate(t *testing.T) {
	cfg := openFile(t, "a: {n: 1}", config.WithWatch(true))
	check(t, cfg.Set("a.n", 2))
	equal(t, testing.AllocsPerRun(10, func() {
		must(cfg.View().GetInt("a.n"))
		must(must(cfg.View().Scope("a")).GetInt("n"))
		must(must(cfg.Scope("a")).View().GetInt("n"))
	}), 0.0)
}

func TestNoViewMixesTwoVersions(t *testing.T) {
	const changes = 10_000
	cfg := openFile(t, "pair: {a: 0, b: 0}")
	var heard atomic.Int64
	type pair struct{ A, B int64 }
	cfg.OnSectionChange("pair", new(pair), func(old, new any) {
		n := heard.Add(1)
		equal(t, []any{old, new}, []any{&pair{n - 1, n - 1}, &pair{n, n}})
		equal(t, must(cfg.GetInt("pair.a")) >= n, true)
	})
	var done atomic.Bool
	var readers sync.WaitGroup
	for _, r := range []*config.Reader{cfg.Reader, cfg.Reader, must(cfg.Scope(""))} {
		readers.Add(1)
		go func() {
			defer readers.Done()
			for last := int64(0); !done.Load() && !t.Failed(); {
				view := r.View()
				a, b := must(view.GetInt("pair.a")), must(must(view.Scope("pair")).GetInt("b"))
				if a != b || uint64(a)+1 != view.Version() || a < last {
					t.Errorf("version %d has %d and %d, after %d", view.Version(), a, b, last)
				}
				last = a
			}
		}()
	}
	for n := 1; n <= changes; n++ {
		check(t, cfg.Set("pair", config.Tree{"a": n, "b": n}))
	}
	done.Store(true)
	readers.Wait()
	eventually(t, "every change is heard", func() bool { return heard.Load() == changes })
}

func TestEachWriterReadsItsOwnChange(t *testing.T) {
	cfg := openFile(t, "")
	var writers sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		writers.Add(1)
		go func() {
			defer writers.Done()
			for n := range 250 {
				equal(t, []any{cfg.Set(key, n), must(cfg.Get(key))}, []any{nil, n})
			}
		}()
	}
	writers.Wait()
	equal(t, cfg.Version(), uint64(1001))
}

func BenchmarkView(b *testing.B) {
	cfg := openFile(b, "a: 1")
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if cfg.View().Version() != 1 {
				b.Fail()
			}
		}
	})
}
