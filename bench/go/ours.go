//go:build ours

package main

import (
	"context"
	"fmt"
	"os"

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
	works["view"] = viewWork
	works["notify"] = func(files []string) runner { return saving(load(files), files) }
	works["read-watched"] = func(files []string) runner {
		loaded := load(files)
		saving(loaded, files)(1)
		return readConstants(loaded)
	}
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
