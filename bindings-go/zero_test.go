package config_test

import (
	"fmt"
	"testing"

	"go.dagstack.dev/config"
)

func TestAZeroConfigIsEmpty(t *testing.T) {
	var cfg config.Config
	_, err := cfg.Get("a")
	fails(t, err, config.ReasonMissing, "a")
	fails(t, cfg.GetSection("a", new(Limits)), config.ReasonMissing, "a")
	equal(t, must(cfg.GetIntDefault("a", 7)), int64(7))
	equal(t, []bool{cfg.Has("a"), cfg.View().Has("a"), must(cfg.Scope("a")).Has("b"), new(config.Reader).Has("a")}, make([]bool, 4))
	equal(t, cfg.Snapshot(), config.Tree{})
	equal(t, len(cfg.SourceIDs())+len(cfg.Status())+len(cfg.Fingerprint())+len(cfg.Metrics()), 0)
	equal(t, fmt.Sprint(cfg), "config.Config[]")
	check(t, cfg.Reload(ctx))
	check(t, cfg.RefreshSecrets(ctx))
	check(t, cfg.Close())
}

func TestAZeroConfigRefusesChanges(t *testing.T) {
	var cfg config.Config
	fails(t, cfg.Set("a", 1), config.ReasonReloadRejected, "", "zero Config")
	_, err := cfg.Flags("flags")
	fails(t, err, config.ReasonReloadRejected, "", "zero Config")
	subscription := cfg.OnChange("a", func(config.ChangeEvent) {})
	equal(t, subscription.Active, false)
	subscription.Unsubscribe()
}
