//go:build ours

package main

import (
	"fmt"
	"os"
	"strings"

	"go.dagstack.dev/config"
)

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
	case "TomlFileSource":
		return loading("", func() settings { return from(config.NewTomlFileSource("app.toml")) })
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
	case "Config.fingerprint":
		return one(loaded().Fingerprint, func(text string) int { return len(text) })
	case "Config.metrics":
		return one(loaded().Metrics, func(text string) bool { return strings.Contains(text, "healthy") })
	}
	return nil
}
