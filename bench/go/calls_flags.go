//go:build ours

package main

import "go.dagstack.dev/config"

func openFlags() *config.Flags { return must(keep(load([]string{"flags.yaml"})).Flags("flags")) }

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
