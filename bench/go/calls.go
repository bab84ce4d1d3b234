//go:build ours

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"go.dagstack.dev/config"
)

const levelPath = "dial.level"

var (
	ctx  = context.Background()
	plan struct {
		Int, Number, Bool, String, Duration, List   []string
		Tenant, Loose, Absent, Tenth, Secret, Entry []string
		Flag                                        [][2]string
		Variables                                   map[string]string
		Schema, Wide                                map[string]any
		Records                                     []int
		Text                                        string
	}
	whole config.Tree
	// What the call in hand has opened.
	opened []io.Closer
)

type (
	tenant struct {
		Quota int    `json:"quota"`
		Plan  string `json:"plan"`
	}
	dial struct {
		Level int64 `json:"level"`
	}
	ownSource  struct{}
	ownSecrets struct{}
)

func (ownSource) ID() string                                { return "own" }
func (ownSource) Interpolate() bool                         { return false }
func (ownSource) Load(context.Context) (config.Tree, error) { return whole, nil }

func (ownSecrets) ID() string     { return "file" }
func (ownSecrets) Scheme() string { return "file" }
func (ownSecrets) Close() error   { return nil }
func (ownSecrets) Resolve(_ context.Context, path string) (config.SecretValue, error) {
	return config.SecretValue{Value: path, SourceID: "file"}, nil
}

func init() {
	prepareCall = func(name string) runner {
		for _, handle := range opened {
			check(handle.Close())
		}
		opened = nil
		if whole == nil {
			check(json.Unmarshal(must(os.ReadFile("plan.json")), &plan))
			check(json.Unmarshal(must(os.ReadFile("app.json")), &whole))
		}
		return call(name)
	}
}

// shown goes round the arguments. The answer is one more step with each.
func shown[A, R, S any](step func(A) (R, error), arguments []A, show func(R) S) runner {
	return func(steps int) answer {
		at := 0
		for range steps {
			must(step(arguments[at]))
			if at++; at == len(arguments) {
				at = 0
			}
		}
		return func() any {
			var answers []any
			for _, argument := range arguments {
				answers = append(answers, show(must(step(argument))))
			}
			return answers
		}
	}
}

func each[A, R any](step func(A) (R, error), arguments ...A) runner {
	return shown(step, arguments, func(result R) R { return result })
}

func one[R, S any](step func() R, show func(R) S) runner {
	return shown(func(int) (R, error) { return step(), nil }, []int{0}, show)
}

func timed[R any](step func() R) runner { return one(step, func(result R) R { return result }) }

func length[T any](list []T) int { return len(list) }

func keep[T io.Closer](handle T) T {
	opened = append(opened, handle)
	return handle
}

func layers(more ...string) []string { return append([]string{"app.yaml", "app.local.yaml"}, more...) }

func loaded(more ...string) settings { return keep(load(layers(more...))) }

func openFlags() *config.Flags { return must(keep(load([]string{"flags.yaml"})).Flags("flags")) }

func openStore() *config.Store {
	return keep(must(config.OpenStore(ctx, "store", config.StoreOptions{})))
}

func from(source config.Source, options ...config.LoadOption) settings {
	return must(config.LoadFrom(ctx, []config.Source{source}, options...))
}

func withSecrets(source config.SecretSource) settings {
	return must(config.LoadPaths(ctx, []string{"secrets.yaml"}, config.WithSecretSources(source)))
}

func withFileSecrets() settings { return withSecrets(config.NewFileSecretSource("secrets")) }

func nextLevel() int64 {
	revision++
	return revision
}

func loading(path string, load func() settings) runner {
	step := func() settings {
		c := load()
		check(c.Close())
		return c
	}
	return one(step, func(c settings) any { return must(c.Get(path)) })
}

func reasonOf[T any](_ T, err error) (any, error) { return err.(*config.Error).Reason, nil }

func setting(c settings, path string) runner {
	return timed(func() bool {
		check(c.Set(path, nextLevel()))
		return readInt(c, path) == revision
	})
}

func subscribing(subscribe func(settings) *config.Subscription) runner {
	c := loaded()
	return timed(func() bool {
		subscription := subscribe(c)
		defer subscription.Unsubscribe()
		return subscription.Active
	})
}

func hearing(subscribe func(heard chan<- int64), change func(level int64)) runner {
	heard := make(chan int64, 1)
	subscribe(heard)
	return timed(func() bool {
		change(nextLevel())
		return <-heard == revision
	})
}

func asking[R, S any](ask func(key, customer string) (R, error), show func(R) S) runner {
	return shown(func(pair [2]string) (R, error) { return ask(pair[0], pair[1]) }, plan.Flag, show)
}

func changingFlag(change func(flags *config.Flags, key string, isOn bool) error) runner {
	flags, key, isOn := openFlags(), plan.Flag[0][0], true
	check(flags.Set(key, config.FlagDefinition{Default: true}))
	return timed(func() bool {
		isOn = !isOn
		check(change(flags, key, isOn))
		return must(flags.Enabled(key, "")) == isOn
	})
}

// writing gives write the entry's revision, and expects the next.
func writing(id string, write func(store *config.Store, at uint64) (uint64, error)) runner {
	store := openStore()
	at := must(store.Schema(ctx, id)).Revision
	return timed(func() bool {
		at++
		return must(write(store, at-1)) == at
	})
}

func atNextLevel() config.Tree { return config.Tree{"level": nextLevel()} }

// call prepares one of the public calls that bench/calls.py lists.
func call(name string) runner {
	for _, group := range []func(string) runner{loadCall, readCall, changeCall, flagCall, storeCall, helperCall} {
		if run := group(name); run != nil {
			return run
		}
	}
	panic("no call is named " + name)
}

func loadCall(name string) runner {
	switch name {
	case "Config.load":
		return loading("", func() settings { return must(config.Load(ctx, "app.yaml")) })
	case "Config.load, loose keys":
		return loading("", func() settings { return must(config.Load(ctx, "app.yaml", config.WithLooseKeys())) })
	case "Config.load_paths":
		return loading("", func() settings { return load(layers()) })
	case "DirectorySource":
		return loading("", func() settings { return from(config.NewDirectorySource(layers()...).WithDirs(".")) })
	case "JsonFileSource":
		return loading("", func() settings { return from(config.NewJsonFileSource("app.json")) })
	case "EnvSource":
		return loading("", func() settings { return from(config.NewEnvSource("APP_"), config.WithEnvMap(plan.Variables)) })
	case "InMemorySource":
		return loading("", func() settings { return from(config.NewDictSource(whole)) })
	case "ConfigSource":
		return loading("", func() settings { return from(ownSource{}) })
	case "FileSecretSource":
		return loading("logins", withFileSecrets)
	case "SecretSource":
		return loading("logins", func() settings { return withSecrets(ownSecrets{}) })
	case "Config.reload, unchanged":
		c := loaded()
		return timed(func() bool { return reload(c, nil).Version() == 1 })
	case "Config.reload":
		check(os.WriteFile("top.yaml", []byte("{}"), 0o600))
		c := loaded("top.yaml")
		return timed(func() bool {
			check(os.WriteFile("top.yaml", fmt.Appendf(nil, "dial: {level: %d}", nextLevel()), 0o600))
			return readInt(reload(c, nil), levelPath) == revision
		})
	case "Config.refresh_secrets":
		c := keep(withFileSecrets())
		step := func(c settings) (settings, error) { return c, c.RefreshSecrets(ctx) }
		return shown(step, []settings{c}, func(c settings) any { return must(c.Get("logins")) })
	case "Config.status":
		return one(loaded().Status, length)
	}
	return nil
}

func readCall(name string) runner {
	switch name {
	case "Reader.has":
		c := loaded()
		return each(func(path string) (bool, error) { return c.Has(path), nil }, plan.Int...)
	case "Reader.get":
		return each(loaded().Get, plan.Int...)
	case "Reader.get, everything":
		return each(loaded().Get, "")
	case "Reader.get_string":
		return each(loaded().GetString, plan.String...)
	case "Reader.get_string, secret":
		return each(keep(withFileSecrets()).GetString, plan.Secret...)
	case "Reader.get_int":
		return each(loaded().GetInt, plan.Int...)
	case "Reader.get_int, default":
		c := loaded()
		return each(func(path string) (int64, error) { return c.GetIntDefault(path, -1) }, plan.Absent...)
	case "Reader.get_int, error":
		c := loaded()
		return each(func(path string) (any, error) { return reasonOf(c.GetInt(path)) }, plan.Absent...)
	case "Reader.get_int, loose":
		return each(keep(must(config.LoadPaths(ctx, layers(), config.WithLooseKeys()))).GetInt, plan.Loose...)
	case "Reader.get_number":
		return each(loaded().GetNumber, plan.Number...)
	case "Reader.get_bool":
		return each(loaded().GetBool, plan.Bool...)
	case "Reader.get_duration":
		return shown(loaded().GetDuration, plan.Duration, time.Duration.Milliseconds)
	case "Reader.get_list":
		return each(loaded().GetList, plan.List...)
	case "Reader.get_list, long":
		return each(loaded().GetList, "hosts")
	case "Reader.get_section":
		return sections[tenant](plan.Tenant...)
	case "Reader.get_section, wide":
		return sections[map[string]tenant]("tenants")
	case "Reader.scope":
		return shown(loaded().Scope, plan.Tenant, func(scope *config.Reader) int64 { return must(scope.GetInt("quota")) })
	case "Reader.view":
		return one(loaded().View, (*config.Reader).Version)
	case "Reader.version":
		return timed(loaded().Version)
	case "Reader.source_ids":
		return one(loaded().SourceIDs, length)
	case "Reader.explain":
		return shown(loaded().Explain, plan.Int, func(found config.Explanation) any { return found.Value })
	case "Reader.snapshot":
		c := loaded()
		return timed(func() config.Tree { return c.Snapshot() })
	}
	return nil
}

func sections[T any](paths ...string) runner {
	c := loaded()
	return each(func(path string) (target T, _ error) {
		err := c.GetSection(path, &target)
		return target, err
	}, paths...)
}

func changeCall(name string) runner {
	switch name {
	case "Config.set":
		return setting(loaded(), levelPath)
	case "Config.set, in the wide map":
		return setting(loaded(), plan.Tenth[0])
	case "Config.set, among overrides":
		c, values := loaded(), map[string]any{}
		for _, path := range plan.Tenth {
			values[path] = -1
		}
		must(c.Override(values))
		return setting(c, levelPath)
	case "Config.set, among subscribers":
		c := loaded()
		for _, path := range plan.Tenth {
			c.OnChange(path, func(config.ChangeEvent) {})
		}
		return setting(c, levelPath)
	case "Config.set, among secrets":
		return setting(keep(withFileSecrets()), levelPath)
	case "Config.set, beside flags":
		c := keep(load([]string{"flags.yaml"}))
		must(c.Flags("flags"))
		return setting(c, levelPath)
	case "Config.unset and reset":
		c := loaded()
		return timed(func() bool {
			check(c.Unset(levelPath))
			wasHidden := !c.Has(levelPath)
			check(c.Reset(levelPath))
			return wasHidden && c.Has(levelPath)
		})
	case "Config.override":
		c := loaded()
		return timed(func() bool {
			restore := must(c.Override(map[string]any{levelPath: 1}))
			return readInt(c, levelPath) == 1 && restore() == nil
		})
	case "Config.on_change":
		return subscribing(func(c settings) *config.Subscription { return c.OnChange(levelPath, func(config.ChangeEvent) {}) })
	case "Config.on_section_change":
		return subscribing(func(c settings) *config.Subscription { return c.OnSectionChange("dial", &dial{}, func(_, _ any) {}) })
	case "Config.on_change, set to callback":
		c := loaded()
		return hearing(func(heard chan<- int64) {
			c.OnChange(levelPath, func(event config.ChangeEvent) { heard <- int64(event.NewValue.(int)) })
		}, func(level int64) { check(c.Set(levelPath, level)) })
	case "Config.on_section_change, set to callback":
		c := loaded()
		return hearing(func(heard chan<- int64) {
			c.OnSectionChange("dial", &dial{}, func(_, after any) { heard <- after.(*dial).Level })
		}, func(level int64) { check(c.Set(levelPath, level)) })
	}
	return nil
}

func flagCall(name string) runner {
	isOn := func(on bool) bool { return on }
	valueOf := func(evaluation config.Evaluation) bool { return evaluation.Value }
	switch name {
	case "Config.flags, with the load":
		return one(func() *config.Flags {
			c := must(config.LoadPaths(ctx, []string{"flags.yaml"}, config.WithWatch(false)))
			defer c.Close()
			return must(c.Flags("flags"))
		}, func(flags *config.Flags) int { return len(flags.List()) })
	case "Config.flags":
		return shown(loaded("flags.yaml").Flags, []string{"flags"}, (*config.Flags).Version)
	case "Flags.enabled":
		return asking(openFlags().Enabled, isOn)
	case "Flags.enabled, error":
		flags := openFlags()
		return each(func(key string) (any, error) { return reasonOf(flags.Enabled(key, "")) }, "no_such_flag_at_all")
	case "Flags.evaluate":
		return asking(openFlags().Evaluate, valueOf)
	case "Flags.snapshot":
		return one(openFlags().Snapshot, (*config.FlagSnapshot).Version)
	case "FlagSnapshot.enabled":
		return asking(openFlags().Snapshot().Enabled, isOn)
	case "FlagSnapshot.evaluate":
		return asking(openFlags().Snapshot().Evaluate, valueOf)
	case "Flags.list":
		return one(openFlags().List, func(list map[string]config.FlagDefinition) int { return len(list) })
	case "Flags.set":
		return changingFlag(func(flags *config.Flags, key string, isOn bool) error {
			return flags.Set(key, config.FlagDefinition{Default: isOn})
		})
	case "Flags.kill":
		return changingFlag(func(flags *config.Flags, key string, isOn bool) error { return flags.Kill(key, !isOn) })
	}
	return nil
}

func storeCall(name string) runner {
	switch name {
	case "Store.open":
		return timed(func() string {
			store := must(config.OpenStore(ctx, "store", config.StoreOptions{}))
			defer store.Close()
			return store.Location()
		})
	case "Store.get":
		return each(inStore((*config.Store).Get), plan.Entry...)
	case "Store.get, wide":
		return each(inStore((*config.Store).Get), "wide")
	case "Store.entry":
		return shown(inStore((*config.Store).Entry), plan.Entry, func(entry config.StoreEntry) any { return entry.Value })
	case "Store.schema":
		return shown(inStore((*config.Store).Schema), plan.Entry, func(found config.StoreSummary) any { return found.Name })
	case "Store.list":
		return shown(openStore().List, []context.Context{ctx}, length)
	case "Store.history":
		store := openStore()
		return one(func() []config.StoreRevision { return must(store.History(ctx, "long", false)) }, length)
	case "Store.source":
		store := openStore()
		return loading("", func() settings { return from(store.Source(plan.Entry[0])) })
	case "Store.subscribe":
		store := openStore()
		return timed(func() bool {
			subscription := must(store.Subscribe(ctx, "edited", func(config.StoreEvent) {}))
			defer subscription.Unsubscribe()
			return subscription.Active
		})
	case "Store.subscribe, set to callback":
		store := openStore()
		return hearing(func(heard chan<- int64) {
			must(store.Subscribe(ctx, "edited", func(event config.StoreEvent) {
				heard <- int64(event.NewValue.(config.Tree)["level"].(int))
			}))
		}, func(level int64) { must(store.Set(ctx, "edited", config.Tree{"level": level})) })
	case "Store.set":
		return writing("edited", func(store *config.Store, _ uint64) (uint64, error) {
			return store.Set(ctx, "edited", atNextLevel())
		})
	case "Store.set, wide":
		return writing("wide-edited", func(store *config.Store, _ uint64) (uint64, error) {
			plan.Wide["level"] = nextLevel()
			return store.Set(ctx, "wide-edited", plan.Wide)
		})
	case "Store.set_if":
		return writing("edited", func(store *config.Store, at uint64) (uint64, error) {
			return store.SetIf(ctx, "edited", atNextLevel(), at)
		})
	case "Store.rollback":
		for range 2 {
			must(openStore().Set(ctx, "edited", atNextLevel()))
		}
		return writing("edited", func(store *config.Store, at uint64) (uint64, error) {
			return store.Rollback(ctx, "edited", at-1)
		})
	case "Store.register":
		store, registration := openStore(), config.Registration{Schema: plan.Schema, Name: "edited"}
		at := must(store.Register(ctx, "edited", registration))
		return timed(func() bool { return must(store.Register(ctx, "edited", registration)) == at })
	case "Store.register and delete":
		store, registration := openStore(), config.Registration{Schema: plan.Schema, Name: "brief", Seed: config.Tree{}}
		return timed(func() bool {
			return must(store.Register(ctx, "brief", registration))+1 == must(store.Delete(ctx, "brief"))
		})
	}
	return nil
}

func inStore[R any](read func(*config.Store, context.Context, string) (R, error)) func(id string) (R, error) {
	store := openStore()
	return func(id string) (R, error) { return read(store, ctx, id) }
}

func helperCall(name string) runner {
	switch name {
	case "canonical_json":
		return shown(config.CanonicalJSON, []any{whole}, func(text []byte) json.RawMessage { return text })
	case "mask_value":
		return timed(func() any { return config.MaskValue("settings", whole) })
	case "is_secret_field":
		return each(func(pair [2]string) (bool, error) { return config.IsSecretField(pair[0]), nil }, plan.Flag...)
	case "check_rollback":
		oldReader := func(record int) error {
			if record == 0 {
				return errors.New("unreadable")
			}
			return nil
		}
		return timed(func() (count int) {
			for range config.CheckRollback(slices.Values(plan.Records), oldReader, nil) {
				count++
			}
			return count
		})
	}
	return nil
}
