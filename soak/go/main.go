// The Go program of the soak. run.py starts it in an empty folder, and tells it what to do.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"

	"go.dagstack.dev/config"
)

var ctx = context.Background()

type pool struct {
	Size  int      `yaml:"size"`
	Name  string   `yaml:"name"`
	Hosts []string `yaml:"hosts"`
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(found, wanted any) {
	if !reflect.DeepEqual(found, wanted) {
		panic(fmt.Sprintf("expected %#v, found %#v", wanted, found))
	}
}

func save(name, text string) {
	check(os.WriteFile("next", []byte(text), 0o600))
	check(os.Rename("next", name))
}

func load() *config.Config {
	mount := config.WithSecretSources(config.NewFileSecretSource("mount"))
	return must(config.Load(ctx, "app.yaml", mount, config.WithWatch(true)))
}

func follow(cfg *config.Config, path string) <-chan any {
	values := make(chan any, 1)
	check(cfg.OnChange(path, func(event config.ChangeEvent) { values <- event.NewValue }).Err())
	return values
}

// soak holds what stays open for the whole run.
type soak struct {
	template                  string
	cfg                       *config.Config
	flags                     *config.Flags
	store                     *config.Store
	rounds, passwords, stored <-chan any
	n                         int
}

func newSoak() *soak {
	s := &soak{template: string(must(os.ReadFile("template.yaml")))}
	check(os.Mkdir("mount", 0o700))
	save("mount/password", s.numbered("secret-ROUND"))
	save("app.yaml", s.numbered(s.template))
	s.cfg = load()
	s.flags = must(s.cfg.Flags("flags"))
	s.rounds, s.passwords = follow(s.cfg, "round"), follow(s.cfg, "password")
	s.store = must(config.OpenStore(ctx, "store", config.StoreOptions{}))
	schema := config.Tree{"type": "object", "properties": config.Tree{"round": config.Tree{"type": "integer"}}}
	must(s.store.Register(ctx, "job", config.Registration{Name: "Job", Schema: schema, Seed: config.Tree{"round": 0}}))
	s.stored = follow(must(config.LoadFrom(ctx, []config.Source{s.store.Source("job")})), "job.round")
	return s
}

func (s *soak) numbered(text string) string {
	return strings.ReplaceAll(text, "ROUND", strconv.Itoa(s.n))
}

func (s *soak) changeTheFile() {
	view, snapshot, sections := s.cfg.View(), s.flags.Snapshot(), make(chan []any, 1)
	subscription := s.cfg.OnSectionChange("pool", new(pool), func(old, new any) {
		sections <- []any{old.(*pool).Size, new.(*pool).Name}
	})
	defer subscription.Unsubscribe()
	save("app.yaml", s.numbered(s.template))
	if s.n%2 == 1 {
		check(s.cfg.Reload(ctx))
	}
	expect([]any{<-s.rounds, <-sections}, []any{s.n, []any{s.n - 1, s.numbered("pool-ROUND")}})
	var refused *config.Error
	expect(errors.As(s.cfg.Set("pool.size", "many"), &refused) && refused.Reason == config.ReasonReloadRejected, true)
	key, customer := s.numbered("key_ROUND"), s.numbered("customer-ROUND")
	expect([]any{must(view.Get("round")), view.Has(key), s.cfg.Has(key)}, []any{s.n - 1, false, true})
	expect([]any{must(snapshot.Enabled("rollout", customer)), must(s.flags.Enabled("rollout", customer))}, []any{false, true})
}

func (s *soak) read() {
	var section pool
	check(s.cfg.GetSection("pool", &section))
	a, b := s.numbered("a-ROUND"), s.numbered("b-ROUND")
	expect(section, pool{s.n, s.numbered("pool-ROUND"), []string{a, b}})
	expect(must(must(s.cfg.Scope("pool")).GetList("hosts")), []any{a, b})
	expect([]any{must(s.cfg.Explain("region")).Value, s.cfg.Snapshot()["password"]}, []any{s.numbered("eu-ROUND"), "[MASKED]"})
}

func (s *soak) override() {
	extra, customer := s.numbered("extra_ROUND"), s.numbered("customer-ROUND")
	restore := must(s.cfg.Override(map[string]any{"pool.name": "other", extra: s.n}))
	expect([]any{must(s.cfg.Get("pool.name")), must(s.cfg.Get(extra))}, []any{"other", s.n})
	check(restore())
	check(s.flags.Kill("rollout", true))
	expect(must(s.flags.Evaluate("rollout", customer)).Reason, config.FlagReasonKillSwitch)
	check(s.cfg.Reset("flags"))
	expect([]any{must(s.cfg.Get("pool.name")), must(s.flags.Enabled("rollout", customer))}, []any{s.numbered("pool-ROUND"), true})
}

func (s *soak) rotate() {
	secret := s.numbered("secret-ROUND")
	save("mount/password", secret)
	if s.n%2 == 1 {
		check(s.cfg.RefreshSecrets(ctx))
	}
	expect([]any{<-s.passwords, must(s.cfg.GetString("password"))}, []any{secret, secret})
}

func (s *soak) writeToTheStore() {
	events, value := make(chan any, 1), config.Tree{"round": s.n}
	other := must(config.OpenStore(ctx, "store", config.StoreOptions{}))
	subscription := must(other.Subscribe(ctx, "job", func(event config.StoreEvent) { events <- event.NewValue }))
	must(s.store.Set(ctx, "job", value))
	expect([]any{<-events, <-s.stored, must(s.store.Get(ctx, "job"))}, []any{value, s.n, value})
	subscription.Unsubscribe()
	layered := must(config.LoadFrom(ctx, []config.Source{other.Source("job")}))
	expect(must(layered.Get("job.round")), s.n)
	if s.n%2 == 1 {
		check(errors.Join(layered.Close(), other.Close()))
	}
}

func (s *soak) loadAndLetGo() {
	closed, dropped := load(), load()
	follow(closed, "")
	dropped.OnSectionChange("pool", new(pool), func(_, _ any) {}).Unsubscribe()
	for _, cfg := range []*config.Config{closed, dropped} {
		isEnabled := must(must(cfg.Flags("flags")).Enabled("rollout", s.numbered("customer-ROUND")))
		expect([]any{must(cfg.Get("password")), isEnabled}, []any{s.numbered("secret-ROUND"), true})
	}
	check(closed.Close())
}

func main() {
	s := newSoak()
	var held []*config.Config
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("done") {
		switch input.Text() {
		case "round":
			s.n++
			for _, step := range []func(){s.changeTheFile, s.read, s.override, s.rotate, s.writeToTheStore, s.loadAndLetGo} {
				step()
			}
		case "collect":
			debug.FreeOSMemory()
		case "hold-open":
			held = append(held, load())
		case "hold-closed":
			held = append(held, load())
			check(held[len(held)-1].Close())
		}
	}
}
