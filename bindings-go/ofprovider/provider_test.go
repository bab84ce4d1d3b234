package ofprovider_test

import (
	"context"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/ofprovider"
)

type tree = config.Tree

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func load(t *testing.T) *config.Config {
	cfg := must(config.LoadFrom(ctx, []config.Source{config.NewDictSource(tree{
		"flags": tree{
			"checkout_split_payment": tree{"percentage": 60, "allow": []string{"vip"}, "deny": []string{"bot"}},
			"old.ui":                 tree{"default": true},
			"dead":                   tree{"killed": true},
		},
		"shop": tree{"name": "a", "limit": "7", "ratio": 0.5, "zones": []any{tree{"id": 1}}},
	})}))
	t.Cleanup(func() { equal(t, cfg.Close(), nil) })
	return cfg
}

func serve(t *testing.T, cfg *config.Config) *openfeature.Client {
	equal(t, openfeature.SetNamedProviderAndWait(t.Name(), must(ofprovider.New(cfg, "flags"))), nil)
	return openfeature.NewClient(t.Name())
}

func customer(id string) openfeature.EvaluationContext {
	return openfeature.NewEvaluationContext(id, nil)
}

func TestBooleansAreFlags(t *testing.T) {
	client := serve(t, load(t))
	for _, c := range []struct {
		key, id string
		value   bool
		reason  openfeature.Reason
	}{
		{"checkout_split_payment", "customer-7", true, openfeature.SplitReason},
		{"checkout_split_payment", "vip", true, openfeature.TargetingMatchReason},
		{"checkout_split_payment", "bot", false, openfeature.TargetingMatchReason},
		{"checkout_split_payment", "", false, openfeature.DefaultReason},
		{"old.ui", "anyone", true, openfeature.DefaultReason},
		{"dead", "vip", false, openfeature.DisabledReason},
	} {
		details := must(client.BooleanValueDetails(ctx, c.key, !c.value, customer(c.id)))
		equal(t, []any{details.Value, details.Reason, must(details.FlagMetadata.GetInt("version"))}, []any{c.value, c.reason, int64(1)})
	}
}

func TestOtherTypesArePaths(t *testing.T) {
	client, anyone := serve(t, load(t)), customer("")
	name := must(client.StringValueDetails(ctx, "shop.name", "", anyone))
	equal(t, []any{name.Value, name.Reason}, []any{"a", openfeature.StaticReason})
	equal(t, must(client.IntValue(ctx, "shop.limit", 0, anyone)), int64(7))
	equal(t, must(client.FloatValue(ctx, "shop.ratio", 0, anyone)), 0.5)
	equal(t, must(client.ObjectValue(ctx, "shop", nil, anyone)).(map[string]any)["zones"], []any{map[string]any{"id": 1}})
}

func TestFailuresGiveTheDefaultAndACode(t *testing.T) {
	client := serve(t, load(t))
	flag, _ := client.BooleanValueDetails(ctx, "absent", true, customer("a"))
	equal(t, []any{flag.Value, flag.ErrorCode, flag.Reason}, []any{true, openfeature.FlagNotFoundCode, openfeature.ErrorReason})
	flag, _ = client.BooleanValueDetails(ctx, "dead", true, openfeature.NewTargetlessEvaluationContext(map[string]any{"targetingKey": 7}))
	equal(t, []any{flag.Value, flag.ErrorCode}, []any{true, openfeature.InvalidContextCode})
	for path, code := range map[string]openfeature.ErrorCode{
		"shop.absent": openfeature.FlagNotFoundCode, "shop.name": openfeature.TypeMismatchCode, "shop[": openfeature.ParseErrorCode,
		"dead": openfeature.TypeMismatchCode,
	} {
		number, _ := client.IntValueDetails(ctx, path, 3, customer(""))
		object, _ := client.ObjectValueDetails(ctx, path, "default", customer(""))
		equal(t, []any{number.Value, number.ErrorCode, object.Value, object.ErrorCode}, []any{int64(3), code, "default", code})
	}
}

func TestAChangeIsAnEvent(t *testing.T) {
	cfg := load(t)
	client, changes := serve(t, cfg), make(chan []string, 10)
	handler := func(details openfeature.EventDetails) { changes <- details.FlagChanges }
	client.AddHandler(openfeature.ProviderConfigChange, &handler)
	defer client.RemoveHandler(openfeature.ProviderConfigChange, &handler)
	expect := func(keys ...string) {
		t.Helper()
		select {
		case changed := <-changes:
			equal(t, changed, keys)
		case <-time.After(time.Minute):
			t.Fatal("no event arrived")
		}
	}
	equal(t, must(cfg.Flags("flags")).Kill("old.ui", true), nil)
	expect("old.ui")
	equal(t, must(client.BooleanValue(ctx, "old.ui", true, customer("a"))), false)
	equal(t, cfg.Set("shop.name", "b"), nil)
	expect("shop.name")
}

func TestAClosedConfigIsNotServed(t *testing.T) {
	cfg := load(t)
	provider := must(ofprovider.New(cfg, "flags"))
	equal(t, provider.Init(customer("")), nil)
	provider.Shutdown()
	equal(t, cfg.Set("shop.name", "still open"), nil)
	equal(t, cfg.Close(), nil)
	equal(t, openfeature.SetNamedProviderAndWait(t.Name(), provider) != nil, true)
}

func TestTheRestDoesNotLinkOpenFeature(t *testing.T) {
	modules := must(exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "..", "../vault").Output())
	equal(t, len(modules) > 0, true)
	equal(t, strings.Contains(string(modules), "open-feature"), false)
}
