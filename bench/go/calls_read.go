//go:build ours

package main

import (
	"time"

	"go.dagstack.dev/config"
)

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
