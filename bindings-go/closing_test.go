package config_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

// calls has a call for each method's name.
type calls map[string]func() error

func gives[T any](want T) func(T, error) error {
	return func(got T, err error) error {
		if err == nil && !reflect.DeepEqual(got, want) {
			return fmt.Errorf("got %#v, want %#v", got, want)
		}
		return err
	}
}

func holds(condition bool) error { return gives(true)(condition, nil) }

func readsOf(r *config.Reader) calls {
	return calls{
		"Has":                func() error { return holds(r.Has("a.n")) },
		"Get":                func() error { return gives[any](1)(r.Get("a.n")) },
		"GetDefault":         func() error { return gives[any](1)(r.GetDefault("a.n", 0)) },
		"GetListDefault":     func() error { return gives([]any{1})(r.GetListDefault("a.l", nil)) },
		"GetString":          func() error { return gives("x")(r.GetString("a.s")) },
		"GetStringDefault":   func() error { return gives("x")(r.GetStringDefault("a.s", "")) },
		"GetInt":             func() error { return gives[int64](1)(r.GetInt("a.n")) },
		"GetIntDefault":      func() error { return gives[int64](1)(r.GetIntDefault("a.n", 0)) },
		"GetNumber":          func() error { return gives(1.0)(r.GetNumber("a.n")) },
		"GetNumberDefault":   func() error { return gives(1.0)(r.GetNumberDefault("a.n", 0)) },
		"GetBool":            func() error { return gives(true)(r.GetBool("a.b")) },
		"GetBoolDefault":     func() error { return gives(true)(r.GetBoolDefault("a.b", false)) },
		"GetDuration":        func() error { return gives(time.Second)(r.GetDuration("a.d")) },
		"GetDurationDefault": func() error { return gives(time.Second)(r.GetDurationDefault("a.d", 0)) },
		"GetBytes":           func() error { return gives[int64](1)(r.GetBytes("a.n")) },
		"GetBytesDefault":    func() error { return gives[int64](1)(r.GetBytesDefault("a.n", 0)) },
		"GetList":            func() error { return gives([]any{1})(r.GetList("a.l")) },
		"GetSection": func() error {
			var a struct{ N int }
			err := r.GetSection("a", &a)
			return gives(1)(a.N, err)
		},
		"Scope":     func() error { return holds(must(r.Scope("a")).Has("n")) },
		"View":      func() error { return holds(r.View().Has("a.n")) },
		"Version":   func() error { return holds(r.Version() >= 1) },
		"Explain":   func() error { return holds(must(r.Explain("a.n")).Line == 1) },
		"Snapshot":  func() error { return holds(r.Snapshot()["a"].(config.Tree)["n"] == 1) },
		"SourceIDs": func() error { return holds(len(r.SourceIDs()) == 1) },
		"Format":    func() error { return holds(strings.Contains(fmt.Sprint(r), "app.yaml")) },
	}
}

func evaluationsOf(f interface {
	Enabled(key, customerID string) (bool, error)
	Evaluate(key, customerID string) (config.Evaluation, error)
	EnabledWith(key, customerID string, attributes map[string]any) (bool, error)
	EnabledDefault(key, customerID string, attributes map[string]any, def bool) (bool, error)
	EvaluateWith(key, customerID string, attributes map[string]any) (config.FlagAnswer, error)
	Value(key, customerID string, attributes map[string]any) (any, error)
	ValueDefault(key, customerID string, attributes map[string]any, def any) (any, error)
	List() map[string]config.FlagDefinition
	Version() uint64
}) calls {
	return calls{
		"Enabled":        func() error { return gives(true)(f.Enabled("f", "")) },
		"Evaluate":       func() error { return holds(must(f.Evaluate("f", "c")).Value) },
		"EnabledWith":    func() error { return gives(true)(f.EnabledWith("f", "", nil)) },
		"EnabledDefault": func() error { return gives(true)(f.EnabledDefault("absent", "", nil, true)) },
		"EvaluateWith":   func() error { return holds(must(f.EvaluateWith("f", "c", nil)).Variant == "on") },
		"Value":          func() error { return gives[any](true)(f.Value("f", "", nil)) },
		"ValueDefault":   func() error { return gives[any](7)(f.ValueDefault("absent", "", nil, 7)) },
		"List":           func() error { return holds(f.List()["f"].Default) },
		"Version":        func() error { return holds(f.Version() >= 1) },
		"Format":         func() error { return holds(fmt.Sprint(f) != "") },
	}
}

// race makes the calls at once. One that fails must say that its object is closed.
func race(t *testing.T, groups ...calls) {
	start, outcomes, count := make(chan bool), make(chan error), 0
	for _, group := range groups {
		for _, call := range group {
			count++
			go func() {
				<-start
				outcomes <- call()
			}()
		}
	}
	close(start)
	for range count {
		if err := receive(t, outcomes); err != nil && !strings.Contains(err.Error(), "closed") {
			t.Error(err)
		}
	}
}

func covers(t *testing.T, thing any, groups ...calls) {
	t.Helper()
	all := calls{}
	for _, group := range groups {
		maps.Copy(all, group)
	}
	for i, kind := 0, reflect.TypeOf(thing); i < kind.NumMethod(); i++ {
		if all[kind.Method(i).Name] == nil {
			t.Errorf("%v.%s is not tried", kind, kind.Method(i).Name)
		}
	}
}

func TestEveryCallOnAClosedConfigGivesItsResultOrItsError(t *testing.T) {
	for range 30 {
		cfg := openFile(t, "a: {n: 1, s: x, b: true, d: 1s, l: [1]}\nflags: {f: {default: true}, g: {}}").Config
		flags, restore := must(cfg.Flags("flags")), must(cfg.Override(config.Tree{"b": 1}))
		subscription := cfg.OnChange("", func(config.ChangeEvent) {})
		changes := calls{
			"Reload":          func() error { return cfg.Reload(ctx) },
			"RefreshSecrets":  func() error { return cfg.RefreshSecrets(ctx) },
			"Set":             func() error { return cfg.Set("c", 1) },
			"Unset":           func() error { return cfg.Unset("c") },
			"Reset":           func() error { return cfg.Reset("c") },
			"Override":        func() error { return errorOf(cfg.Override(nil)) },
			"OnChange":        func() error { return cfg.OnChange("", func(config.ChangeEvent) {}).Err() },
			"OnSectionChange": func() error { return cfg.OnSectionChange("a", new(struct{ N int }), ignore).Err() },
		}
		flagChanges := calls{
			"Set":  func() error { return flags.Set("g", config.FlagDefinition{}) },
			"Kill": func() error { return flags.Kill("g", true) },
		}
		others := calls{
			"Close":       cfg.Close,
			"WithHook":    func() error { return gives(true)(flags.WithHook(func(config.FlagAnswer) {}).Enabled("f", "")) },
			"Flags":       func() error { return errorOf(cfg.Flags("flags")) },
			"Fingerprint": func() error { return holds(cfg.Fingerprint() != "") },
			"Metrics":     func() error { return holds(cfg.Metrics() != "") },
			"Status":      func() error { return holds(cfg.Status()[0].Healthy) },
			"Snapshot":    func() error { return gives(true)(flags.Snapshot().Enabled("f", "")) },
			"Path":        func() error { return holds(flags.Path() == "flags") },
			"Unsubscribe": func() error { subscription.Unsubscribe(); return subscription.Err() },
		}
		harmless := []calls{
			others, readsOf(cfg.Reader), readsOf(cfg.View()), readsOf(must(cfg.Scope(""))),
			evaluationsOf(flags), evaluationsOf(flags.Snapshot()),
		}
		race(t, append(harmless, changes, flagChanges, others)...)
		for _, group := range []calls{changes, flagChanges, {"restore": restore}} {
			for _, change := range group {
				fails(t, change(), config.ReasonReloadRejected, "", "closed")
			}
		}
		for _, group := range harmless {
			for _, call := range group {
				check(t, call())
			}
		}
		equal(t, cfg.Status()[0].Watched, false)
		covers(t, cfg, readsOf(cfg.Reader), changes, others)
		covers(t, flags, evaluationsOf(flags), flagChanges, others)
	}
}

func TestEveryCallOnAClosedStoreGivesItsResultOrItsError(t *testing.T) {
	for range 10 {
		store := must(config.OpenStore(ctx, t.TempDir(), config.StoreOptions{}))
		entry := config.Registration{Name: "An entry", Schema: config.Tree{}, Seed: 1}
		for _, id := range []string{"app", "spare", "guarded", "steady"} {
			must(store.Register(ctx, id, entry))
		}
		subscription := must(store.Subscribe(ctx, "", func(config.StoreEvent) {}))
		load := func() (*config.Config, error) {
			return config.LoadFrom(ctx, []config.Source{store.Source("app")}, new(logBook).option())
		}
		layered := must(load())
		requests := calls{
			"Register":   func() error { return errorOf(store.Register(ctx, "other", entry)) },
			"Get":        func() error { return errorOf(store.Get(ctx, "app")) },
			"Entry":      func() error { return errorOf(store.Entry(ctx, "app")) },
			"Set":        func() error { return errorOf(store.Set(ctx, "app", 2)) },
			"SetIf":      func() error { return errorOf(store.SetIf(ctx, "guarded", 2, 1)) },
			"List":       func() error { return errorOf(store.List(ctx)) },
			"Schema":     func() error { return errorOf(store.Schema(ctx, "app")) },
			"Delete":     func() error { return errorOf(store.Delete(ctx, "spare")) },
			"History":    func() error { return errorOf(store.History(ctx, "app", true)) },
			"Rollback":   func() error { return errorOf(store.Rollback(ctx, "app", 1)) },
			"RollbackIf": func() error { return errorOf(store.RollbackIf(ctx, "steady", 1, 1)) },
			"Subscribe":  func() error { return errorOf(store.Subscribe(ctx, "app", func(config.StoreEvent) {})) },
			"Instances":  func() error { return errorOf(store.Instances(ctx, "app")) },
			"Rollout":    func() error { return errorOf(store.Rollout(ctx, "app")) },
			"Reload":     func() error { return layered.Reload(ctx) },
			"Source": func() error {
				cfg, err := load()
				if err != nil {
					return err
				}
				return cfg.Close()
			},
		}
		harmless := calls{
			"Close":           store.Close,
			"Location":        func() error { return holds(store.Location() != "") },
			"Format":          func() error { return holds(fmt.Sprint(store) != "") },
			"Unsubscribe":     func() error { subscription.Unsubscribe(); return nil },
			"ReportUnhealthy": func() error { store.ReportUnhealthy("slow"); return nil },
			"ReportHealthy":   func() error { store.ReportHealthy(); return nil },
			"Has":             func() error { return holds(layered.Has("app")) },
		}
		race(t, requests, harmless, harmless)
		// On an open store these would fail for want of a rollout, so they are not raced.
		plan := config.RolloutPlan{Percents: []int{100}}
		maps.Copy(requests, calls{
			"StartRollout":   func() error { return errorOf(store.StartRollout(ctx, "app", 3, plan)) },
			"StartRolloutIf": func() error { return errorOf(store.StartRolloutIf(ctx, "app", 3, plan, 1)) },
			"PauseRollout":   func() error { return errorOf(store.PauseRollout(ctx, "app")) },
			"ResumeRollout":  func() error { return errorOf(store.ResumeRollout(ctx, "app")) },
			"PromoteRollout": func() error { return errorOf(store.PromoteRollout(ctx, "app")) },
			"AbortRollout":   func() error { return errorOf(store.AbortRollout(ctx, "app")) },
		})
		for name, request := range requests {
			if err := request(); err == nil || !strings.Contains(err.Error(), "the store is closed") {
				t.Errorf("%s gave %v", name, err)
			}
		}
		for _, call := range harmless {
			check(t, call())
		}
		check(t, layered.Close())
		covers(t, store, requests, harmless)
	}
}

func TestAClosedConfigThatItsSourceHoldsIsCollected(t *testing.T) {
	var isCollected atomic.Bool
	func() {
		var cfg *config.Config
		witness := new([64]byte)
		runtime.SetFinalizer(witness, func(*[64]byte) { isCollected.Store(true) })
		source := funcSource{load: func(context.Context) (config.Tree, error) {
			return config.Tree{"is_loaded": cfg != nil, "n": int(witness[0])}, nil
		}}
		file := config.NewYamlFileSource(writeFile(t, "app.yaml", "n: 1"))
		cfg = must(config.LoadFrom(ctx, []config.Source{file, source}, config.WithWatch(true)))
		check(t, cfg.Close())
	}()
	eventually(t, "it is collected", func() bool { runtime.GC(); return isCollected.Load() })
}
