package ofprovider_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/ofprovider"
)

const ruledFlags = `
flags:
  layout:
    variants: {classic: classic, wizard: wizard}
    default: classic
    rules: [{when: {plan: pro}, serve: wizard}]
  rows: {variants: {few: 10, half: 0.5}, default: few, rules: [{when: {plan: pro}, serve: half}]}
  limits: {variants: {small: {tags: [a]}}, default: small}
  typed:
    rules:
      - {when: {since: {after: 2025-01-01}}, serve: true}
      - {when: {roles: admin}, serve: true}
      - {when: {user.plan: pro}, serve: true}
      - {when: {id: 9007199254740993}, serve: true}
  paused: {state: DISABLED, variants: {a: a}, defaultVariant: a, metadata: {team: web}}
  broken: {state: ENABLED, variants: {a: a}, targeting: {var: plan}}
`

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func openRuled(t *testing.T) (cfg *config.Config, flags *config.Flags, file string) {
	file = filepath.Join(t.TempDir(), "flags.yaml")
	succeed(t, os.WriteFile(file, []byte(ruledFlags), 0o600))
	cfg, err := config.LoadPaths(context.Background(), []string{file}, config.WithWatch(false))
	succeed(t, err)
	t.Cleanup(func() { _ = cfg.Close() })
	flags, err = cfg.Flags("flags")
	succeed(t, err)
	return cfg, flags, file
}

func TestAttributesMayBeOfGosOwnTypes(t *testing.T) {
	_, flags, _ := openRuled(t)
	type role string
	admin := role("admin")
	user := map[string]any{"plan": "pro", "session": make(chan int)}
	user["self"] = user
	for want, all := range map[bool][]map[string]any{
		true:  {{"since": time.Now()}, {"roles": []role{admin}}, {"roles": &admin}, {"user": user}, {"id": uint64(1<<53 + 1)}},
		false: {nil, {"since": (*time.Time)(nil)}, {"roles": struct{}{}}, {"roles": "\xff"}, {"id": int64(1 << 53)}},
	} {
		for _, attributes := range all {
			got, err := flags.EnabledWith("typed", "c", attributes)
			expect(t, []any{got, err}, []any{want, nil})
		}
	}
}

func TestAValueIsTheCallersOwnAndSetTakesWhatListGives(t *testing.T) {
	_, flags, _ := openRuled(t)
	for range 2 {
		answer, err := flags.EvaluateWith("limits", "", nil)
		succeed(t, err)
		expect(t, answer.Value, config.Tree{"tags": []any{"a"}})
		expect(t, strings.Contains(fmt.Sprintf("%#v", answer), "tags"), false)
		clear(answer.Value.(config.Tree))
	}
	before := flags.List()
	for key, definition := range before {
		succeed(t, flags.Set(key, definition))
	}
	expect(t, flags.List(), before)
}

func TestTheProviderPassesAttributesAndGivesEachType(t *testing.T) {
	cfg, _, _ := openRuled(t)
	provider, err := ofprovider.New(cfg, "flags")
	succeed(t, err)
	ctx, given := context.Background(), openfeature.FlattenedContext{"targetingKey": "c", "plan": "pro", "since": time.Now()}
	layout, paused := provider.StringEvaluation(ctx, "layout", "x", given), provider.StringEvaluation(ctx, "paused", "x", given)
	expect(t, []any{layout.Value, layout.Reason}, []any{"wizard", openfeature.TargetingMatchReason})
	expect(t, layout.FlagMetadata, openfeature.FlagMetadata{"reason": "rule_match", "rule": int64(0), "version": int64(1)})
	expect(t, []any{paused.Value, paused.Reason, paused.Error()}, []any{"x", openfeature.DisabledReason, nil})
	expect(t, provider.BooleanEvaluation(ctx, "typed", false, given).Value, true)
	expect(t, provider.FloatEvaluation(ctx, "rows", 1, nil).Value, 10.0)
	expect(t, provider.IntEvaluation(ctx, "rows", 1, nil).Value, int64(10))
	expect(t, provider.IntEvaluation(ctx, "rows", 1, given).ResolutionDetail().ErrorCode, openfeature.TypeMismatchCode)
	expect(t, provider.ObjectEvaluation(ctx, "limits", nil, given).Value, map[string]any{"tags": []any{"a"}})
	expect(t, provider.StringEvaluation(ctx, "broken", "x", given).ResolutionDetail().ErrorCode, openfeature.GeneralCode)
}

func TestAProviderThatStartsStaleSaysSoAtItsFirstUseAndThenRecovers(t *testing.T) {
	cfg, _, file := openRuled(t)
	ctx := context.Background()
	succeed(t, os.WriteFile(file, []byte("flags: ["), 0o600))
	expect(t, cfg.Reload(ctx) != nil, true)
	provider, err := ofprovider.New(cfg, "flags")
	succeed(t, err)
	succeed(t, provider.Init(openfeature.EvaluationContext{}))
	defer provider.Shutdown()
	expect(t, provider.StringEvaluation(ctx, "layout", "x", nil).Value, "classic")
	stale := <-provider.EventChannel()
	expect(t, []any{stale.EventType, strings.Contains(stale.Message, "parse_error")}, []any{openfeature.ProviderStale, true})
	succeed(t, os.WriteFile(file, []byte(ruledFlags), 0o600))
	succeed(t, cfg.Reload(ctx))
	expect(t, (<-provider.EventChannel()).EventType, openfeature.ProviderReady)
}
