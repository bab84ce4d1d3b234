package config_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/internal/native"
)

// usage counts the core's threads apart from Go's, which are pooled and never end.
type usage struct{ coreThreads, allThreads, goroutines, descriptors int }

func measure() usage {
	names := must(filepath.Glob("/proc/self/task/*/comm"))
	u := usage{allThreads: len(names), goroutines: runtime.NumGoroutine(), descriptors: len(must(os.ReadDir("/proc/self/fd")))}
	for _, name := range names {
		if text, _ := os.ReadFile(name); strings.HasPrefix(string(text), "dagstack-") {
			u.coreThreads++
		}
	}
	return u
}

func returnsTo(t *testing.T, before usage, meanwhile func()) {
	t.Helper()
	eventually(t, "everything is released", func() bool {
		meanwhile()
		now := measure()
		return now.coreThreads == 0 && now.goroutines <= before.goroutines && now.descriptors <= before.descriptors
	})
}

func TestCloseReleasesThreadsAndDescriptors(t *testing.T) {
	path := writeFile(t, "app.yaml", "n: -1")
	before := measure()
	var kept []*config.Config
	for n := range 200 {
		cfg := must(config.LoadPaths(ctx, []string{path}))
		events := follow(cfg, "n")
		save(t, path, fmt.Sprint("n: ", n))
		equal(t, receive(t, events).NewValue, n)
		equal(t, measure().coreThreads > 0, true)
		check(t, cfg.Close())
		kept = append(kept, cfg)
	}
	returnsTo(t, before, func() {})
	runtime.KeepAlive(kept)
	if grown := measure().allThreads - before.allThreads; grown > 20+runtime.GOMAXPROCS(0) {
		t.Errorf("%d more threads", grown)
	}
}

func TestADroppedConfigStopsWatching(t *testing.T) {
	file, own := config.NewYamlFileSource(writeFile(t, "app.yaml", "a: {n: 0}")), newWatchedSource()
	before := measure()
	must(must(must(config.LoadFrom(ctx, []config.Source{file, own}, config.WithWatch(true))).Scope("a")).Get("n"))
	cfg := must(loadFrom(file))
	view, ended := cfg.View(), cfg.OnChange("", func(config.ChangeEvent) { cfg.Has("a") })
	ended.Unsubscribe()
	returnsTo(t, before, runtime.GC)
	eventually(t, "the source's watch ends", func() bool { return own.unwatched.Load() == 1 })
	equal(t, []any{own.closed.Load(), must(view.Get("a.n"))}, []any{int64(0), 0})
	ended.Unsubscribe()
}

func TestASubscriptionOrAScopeKeepsADroppedConfigWatching(t *testing.T) {
	path := writeFile(t, "app.yaml", "a: {n: 0}")
	before, heard := measure(), make(chan any, 1)
	s := must(config.LoadPaths(ctx, []string{path})).OnChange("", func(e config.ChangeEvent) { heard <- e.NewValue })
	scope := must(must(config.LoadPaths(ctx, []string{path}, config.WithWatch(true))).Scope("a"))
	for n := 1; n <= 5; n++ {
		runtime.GC()
		save(t, path, fmt.Sprintf("a: {n: %d}", n))
		equal(t, receive(t, heard), n)
		eventually(t, "the scope follows", func() bool { return must(scope.Get("n")) == n })
	}
	s.Unsubscribe()
	returnsTo(t, before, runtime.GC)
}

func TestOldVersionsDoNotPileUp(t *testing.T) {
	// The watcher's thread allocates these strings, and Go makes next to no garbage for them.
	const size = 1 << 20
	padding := "\npadding: " + strings.Repeat("x", size)
	cfg := openFile(t, "n: -1")
	events := follow(cfg.Config, "n")
	before, low, peak := native.Allocated(), int64(0), int64(0)
	for n := range 150 {
		save(t, cfg.path, fmt.Sprint("n: ", n, padding))
		receive(t, events)
		low, peak = min(low, native.Allocated()-before), max(peak, native.Allocated()-before)
	}
	if low < -50*size || peak > 75*size {
		t.Errorf("native memory ranged from %d to %d", low, peak)
	}
}

func TestAProgramExitsWithACallbackInFlight(t *testing.T) {
	if path := os.Getenv("TEST_EXIT_FILE"); path != "" {
		started := make(chan bool)
		must(config.Load(ctx, path)).OnChange("", func(config.ChangeEvent) {
			close(started)
			select {}
		})
		save(t, path, "a: 2")
		receive(t, started)
		fmt.Println("in flight")
		return
	}
	limited, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	child := exec.CommandContext(limited, must(os.Executable()), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TEST_EXIT_FILE="+writeFile(t, "app.yaml", "a: 1"))
	if output, err := child.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "in flight\nPASS\n") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestAClosedOrDroppedStoreReleasesThreadsAndDescriptors(t *testing.T) {
	before := measure()
	for _, closes := range []bool{true, false} {
		store := must(config.OpenStore(ctx, t.TempDir(), config.StoreOptions{}))
		subscription := must(store.Subscribe(ctx, "", func(config.StoreEvent) {}))
		if closes {
			check(t, store.Close())
			defer runtime.KeepAlive(store)
		} else {
			subscription.Unsubscribe()
		}
	}
	returnsTo(t, before, runtime.GC)
}
