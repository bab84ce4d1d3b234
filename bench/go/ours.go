//go:build ours

package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"go.dagstack.dev/config"
)

type settings = *config.Config

func load(files []string) settings { return must(config.LoadPaths(context.Background(), files)) }

func tree(loaded settings) any { return must(loaded.Get("")) }

func readInt(loaded settings, path string) int64 { return must(loaded.GetInt(path)) }

func section(loaded settings, path string, target any) error { return loaded.GetSection(path, target) }

func reload(loaded settings, _ []string) settings {
	check(loaded.Reload(context.Background()))
	return loaded
}

func init() {
	works["settings"] = func([]string) runner {
		return settingsWork(func() thirtyFields { return must(config.Settings[thirtyFields](loadSettings())) })
	}
	works["settings-repeat"] = func([]string) runner {
		loaded := loadSettings()
		return settingsWork(func() thirtyFields { return must(config.Settings[thirtyFields](loaded)) })
	}
	works["view"] = viewWork
	works["read-string"] = readString
	works["enabled"] = enabledWork
	works["targeted"] = targetedWork
	works["snapshot"] = snapshotWork
	works["etcd-load"] = etcdLoad
	works["etcd-watch"] = etcdWatch
	works["notify"] = func(files []string) runner { return saving(load(files), files) }
	works["read-watched"] = func(files []string) runner {
		loaded := load(files)
		saving(loaded, files)(1)
		return readConstants(loaded)
	}
}

func loadSettings() *config.Config {
	return must(config.Load(context.Background(), "",
		config.WithSchema(thirtyFields{}), config.WithEnvPrefix(""), config.WithEnvFile(".env")))
}

func viewWork(files []string) runner {
	loaded := load(files)
	// On the heap, so that the compiler cannot drop the calls.
	views := new([4]*config.Reader)
	return func(steps int) answer {
		for range steps {
			views[0], views[1], views[2], views[3] = loaded.View(), loaded.View(), loaded.View(), loaded.View()
		}
		return func() any { return must(views[0].GetInt("database.pool_size")) }
	}
}

func saving(loaded settings, files []string) runner {
	heard := make(chan any, 1)
	loaded.OnChange(changedPath, func(event config.ChangeEvent) { heard <- event.NewValue })
	head := beforeRevision(files)
	return func(steps int) answer {
		seen := true
		for range steps {
			revision++
			check(os.WriteFile(files[len(files)-1], fmt.Appendf(nil, "%s%d\n", head, revision), 0o600))
			seen = <-heard == int(revision) && readInt(loaded, changedPath) == revision && seen
		}
		return is(seen)
	}
}

func readString(files []string) runner {
	loaded := load(files)
	return func(steps int) answer {
		var last string
		for range steps {
			last = must(loaded.GetString("database.user"))
		}
		return is(last)
	}
}

func enabledWork(files []string) runner {
	flags := must(load(files).Flags("flags"))
	return counting(lines("customers.txt"), func(id string) bool { return must(flags.Enabled(flagKey, id)) })
}

func targetedWork(files []string) runner {
	flags := must(load(files).Flags("flags"))
	return counting(readCustomers(), func(c customer) bool { return must(flags.EnabledWith(flagKey, c.id, c.attributes)) })
}

func snapshotWork(files []string) runner {
	flags := must(load(files).Flags("flags"))
	return func(steps int) answer {
		var last *config.FlagSnapshot
		for range steps {
			last = flags.Snapshot()
		}
		return func() any { return len(last.List()) }
	}
}

func fromEtcd() settings {
	source := config.NewEtcdSource([]string{os.Getenv("ADDRESS")}, os.Getenv("PREFIX"))
	return must(config.LoadFrom(context.Background(), []config.Source{source}))
}

func etcdLoad([]string) runner {
	return func(steps int) answer {
		var last settings
		for range steps {
			last = fromEtcd()
			check(last.Close())
		}
		return func() any { return tree(last) }
	}
}

func etcdWatch([]string) runner {
	loaded, events := fromEtcd(), make(chan any, 1)
	loaded.OnChange(os.Getenv("CHANGED"), func(event config.ChangeEvent) { events <- heard(event.NewValue) })
	return func(int) answer {
		defer runtime.KeepAlive(loaded)
		return is(<-events)
	}
}
