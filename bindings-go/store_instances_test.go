package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func TestACloseDuringAPanicIsACrash(t *testing.T) {
	for ending, end := range map[string]func(){"exited": func() {}, "crashed": func() { panic("a failure") }} {
		store := openStore(t, config.StoreOptions{})
		must(store.Subscribe(ctx, "app", func(config.StoreEvent) {}))
		func() {
			defer func() { _ = recover() }()
			defer store.Close()
			end()
		}()
		log := must(filepath.Glob(filepath.Join(store.Location(), ".store", "instances", "*.jsonl")))[0]
		for began := time.Now(); !strings.Contains(string(must(os.ReadFile(log))), `"ended":"`+ending); time.Sleep(10 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Fatalf("the last report does not say %s", ending)
			}
		}
	}
}
