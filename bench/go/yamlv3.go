//go:build yamlv3

package main

import (
	"errors"
	"os"
	"strings"

	"gopkg.in/yaml.v3"
)

type settings = map[string]any

func load(files []string) settings {
	loaded := settings{}
	for _, name := range files {
		var layer settings
		check(yaml.Unmarshal(must(os.ReadFile(name)), &layer))
		merge(loaded, layer)
	}
	return loaded
}

func merge(lower, upper settings) {
	for key, value := range upper {
		below, isBelowMap := lower[key].(settings)
		if above, isMap := value.(settings); isMap && isBelowMap {
			merge(below, above)
		} else {
			lower[key] = value
		}
	}
}

func tree(loaded settings) any { return loaded }

func readInt(loaded settings, path string) int64 {
	for {
		key, rest, more := strings.Cut(path, ".")
		if !more {
			return int64(loaded[key].(int))
		}
		loaded, path = loaded[key].(settings), rest
	}
}

func section(settings, string, any) error { return errors.ErrUnsupported }

func reload(_ settings, files []string) settings { return load(files) }
