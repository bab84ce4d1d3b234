package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func TestEachLayerWinsInTurn(t *testing.T) {
	dir := filepath.Dir(writeFile(t, "base.yaml", "common: {chanNamePrefix: base}"))
	check(t, os.WriteFile(filepath.Join(dir, "user.yaml"), []byte("common: {chanNamePrefix: bar}"), 0o600))
	t.Setenv("TEST_CONFIG_DIR", dir)
	cfg := must(loadFrom(
		config.NewDirectorySource("base.yaml", "absent.yaml", "user.yaml").WithDirEnv("TEST_CONFIG_DIR"),
		config.NewEnvSource("TEST_APP_")))
	const key = "common.chanNamePrefix"
	after := func(err error, value any, sourceID string) {
		t.Helper()
		check(t, err)
		e := must(cfg.Explain(key))
		equal(t, []any{e.Value, e.SourceID, e.Absent, cfg.Has(key)}, []any{value, sourceID, value == nil, value != nil})
	}
	after(nil, "bar", "yaml:"+filepath.Join(dir, "user.yaml"))
	t.Setenv("TEST_APP_COMMON_CHANNAMEPREFIX", "foo")
	after(cfg.Reload(ctx), "foo", "env:TEST_APP_")
	after(cfg.Set(key, "foo"), "foo", "overlay")
	after(cfg.Set(key, "baz"), "baz", "overlay")
	after(cfg.Unset(key), nil, "overlay")
	after(cfg.Reset(key), "foo", "env:TEST_APP_")
}

func TestOverrideGivesARestoreFunction(t *testing.T) {
	cfg := openFile(t, "a: 1")
	check(t, cfg.Set("a", 2))
	restore := must(cfg.Override(config.Tree{"a": 3, "b": config.Tree{"c": 4}, "b.d": time.Second}))
	equal(t, []any{must(cfg.Get("")), cfg.Version()}, []any{config.Tree{"a": 3, "b": config.Tree{"c": 4, "d": "1s"}}, uint64(3)})

	// A section that needs the override cannot refuse its end.
	defer cfg.OnSectionChange("b", new(struct{}), ignore).Unsubscribe()
	check(t, restore())
	equal(t, must(cfg.Get("")), config.Tree{"a": 2})

	check(t, cfg.Set("a", 5))
	check(t, restore())
	equal(t, must(cfg.Get("a")), 5)
}

func TestABadValueIsNamedByItsFullPath(t *testing.T) {
	cfg := openFile(t, "")
	fails(t, cfg.Set("a.b", struct{}{}), config.ReasonTypeMismatch, "a.b")
	fails(t, cfg.Set("a", []any{struct{}{}}), config.ReasonTypeMismatch, "a[0]")
	fails(t, cfg.Set("", config.Tree{"b": struct{}{}}), config.ReasonTypeMismatch, "b")
	fails(t, errorOf(cfg.Override(config.Tree{"a": 1, "b": config.Tree{"c": struct{}{}}})), config.ReasonTypeMismatch, "b.c")
	equal(t, cfg.Version(), uint64(1))
}

func TestFrozenKeysArePending(t *testing.T) {
	cfg := openFile(t, "a: 1\nb: 1", config.WithFrozen("a"), config.WithFrozen("b"))
	save(t, cfg.path, "a: 2")
	check(t, cfg.Reload(ctx))
	a, b := must(cfg.Explain("a")), must(cfg.Explain("b"))
	equal(t, []any{a.Value, a.Pending.Value, b.Value, b.Pending.Absent}, []any{1, 2, 1, true})
	fails(t, cfg.Set("a", 3), config.ReasonReloadRejected, "a")
}

func TestAnEnvSourceNeedsAnEnvironmentThatCanBeListed(t *testing.T) {
	sources := []config.Source{config.NewDictSource(config.Tree{"pool_size": 1}), config.NewEnvSource("APP_")}
	cfg := must(config.LoadFrom(ctx, sources, config.WithEnvMap(map[string]string{"APP_POOLSIZE": "2"}), config.WithLooseKeys()))
	equal(t, must(cfg.GetInt("poolSize")), int64(2))
	fails(t, errorOf(config.LoadFrom(ctx, sources, config.WithEnv(env()))), config.ReasonSourceUnavailable, "", "list")
}
