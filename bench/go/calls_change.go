//go:build ours

package main

import "go.dagstack.dev/config"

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
