package config_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/internal/native"
)

func manyKeys(count int) (text string, paths []string) {
	var lines strings.Builder
	for i := range count {
		if i%100 == 0 {
			fmt.Fprintf(&lines, "group%d:\n", i/100)
		}
		fmt.Fprintf(&lines, "  key%d: %d\n", i, i)
		paths = append(paths, fmt.Sprintf("group%d.key%d", i/100, i))
	}
	return lines.String(), paths
}

func TestCallersShareNothingMutable(t *testing.T) {
	cfg := loadYAML(t, "a: {list: [1]}")
	must(cfg.Get("a")).(config.Tree)["list"].([]any)[0] = 2
	must(cfg.GetList("a.list"))[0] = 2
	cfg.SourceIDs()[0] = "changed"
	errorOf(cfg.Get("b")).(*config.Error).Path = "changed"

	equal(t, must(cfg.Get("a")), config.Tree{"list": []any{1}})
	equal(t, must(cfg.GetList("a.list")), []any{1})
	equal(t, strings.HasPrefix(cfg.SourceIDs()[0], "yaml:"), true)
	fails(t, errorOf(cfg.Get("b")), config.ReasonMissing, "b")
}

func TestRememberedAnswersAreKeptApart(t *testing.T) {
	cfg := loadYAML(t, "n: '1'\na: {n: 2}\nb: {n: 3}")
	for range 2 {
		equal(t, []any{must(cfg.Get("n")), must(cfg.GetInt("n")), must(cfg.GetNumber("n")), must(cfg.GetBool("n"))},
			[]any{"1", int64(1), 1.0, true})
		equal(t, []any{must(must(cfg.Scope("a")).Get("n")), must(must(cfg.Scope("b")).Get("n"))}, []any{2, 3})
		equal(t, []int64{must(cfg.GetIntDefault("x", 4)), must(cfg.GetIntDefault("x", 5))}, []int64{4, 5})
		fails(t, errorOf(cfg.GetInt("x")), config.ReasonMissing, "x")
		fails(t, errorOf(cfg.GetDurationDefault("n", time.Second)), config.ReasonTypeMismatch, "n")
	}
}

func TestAPathThatIsNotUTF8(t *testing.T) {
	cfg := loadYAML(t, `"\uFFFD": 1`)
	equal(t, cfg.Has("\xff"), false)
	fails(t, errorOf(cfg.GetIntDefault("\xff", 0)), config.ReasonParseError, "\uFFFD")
}

func TestErrorText(t *testing.T) {
	equal(t, (&config.Error{Path: "a", Reason: config.ReasonMissing, Details: "d"}).Error(), `config: missing at "a": d`)
	equal(t, (&config.Error{Reason: config.ReasonParseError, Details: "d"}).Error(), `config: parse_error: d`)
}

func TestRepeatedReadsDoNotAllocate(t *testing.T) {
	text, paths := manyKeys(10_000)
	cfg := loadYAML(t, text+"s: 1s")
	equal(t, testing.AllocsPerRun(2, func() {
		for _, path := range paths {
			must(cfg.GetInt(path))
		}
		must(cfg.Get("s"))
		must(cfg.GetString("s"))
		must(cfg.GetDuration("s"))
		must(cfg.GetBoolDefault("absent", true))
		must(must(cfg.Scope("group0")).GetNumber("key1"))
		cfg.Has("absent")
	}), 0.0)
}

func TestScopesOutliveTheirConfigUnderForcedCollection(t *testing.T) {
	text, _ := manyKeys(100)
	path := writeFile(t, "app.yaml", text)
	for range 20 {
		cfg := must(config.LoadPaths(ctx, []string{path}))
		var readers sync.WaitGroup
		for range 4 {
			scope := must(cfg.Scope("group0"))
			readers.Add(1)
			go func() {
				defer readers.Done()
				for i := range 100 {
					equal(t, must(scope.GetInt(fmt.Sprint("key", i))), int64(i))
					var section struct{ Key7 int }
					equal(t, []any{scope.GetSection("", &section), section.Key7}, []any{nil, 7})
					if i%50 == 0 {
						runtime.GC()
					}
				}
			}()
		}
		check(t, cfg.Close())
		readers.Wait()
	}
}

func TestDroppedLoadsDoNotPileUp(t *testing.T) {
	// One long string: much native memory, and next to no garbage on Go's side.
	path := writeFile(t, "app.yaml", "a: "+strings.Repeat("x", 50_000))
	before, peak := native.Allocated(), int64(0)
	kept := must(config.LoadPaths(ctx, []string{path}))
	for range 10_000 {
		must(config.LoadPaths(ctx, []string{path}))
		peak = max(peak, native.Allocated()-before)
	}
	runtime.KeepAlive(kept)
	if peak < 50_000 || peak > 100<<20 {
		t.Errorf("native memory peaked at %d of 500 MB loaded", peak)
	}
	for deadline := time.Now().Add(10 * time.Second); native.Allocated()-before >= 50_000; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes were never freed", native.Allocated()-before)
		}
	}
}

func BenchmarkGetInt(b *testing.B) {
	text, paths := manyKeys(10_000)
	cfg := loadYAML(b, text)
	for _, count := range []int{1, len(paths)} {
		b.Run(fmt.Sprint(count, " paths"), func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i++ {
					if i == count {
						i = 0
					}
					must(cfg.GetInt(paths[i]))
				}
			})
		})
	}
}
