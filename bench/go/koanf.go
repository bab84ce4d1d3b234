//go:build koanf

package main

import (
	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/file"
	"github.com/knadh/koanf/v2"
)

type settings = *koanf.Koanf

func load(files []string) settings {
	loaded := koanf.New(".")
	for _, name := range files {
		check(loaded.Load(file.Provider(name), yaml.Parser()))
	}
	return loaded
}

func tree(loaded settings) any { return loaded.Raw() }

func readInt(loaded settings, path string) int64 { return loaded.Int64(path) }

func section(loaded settings, path string, target any) error { return loaded.Unmarshal(path, target) }

func reload(_ settings, files []string) settings { return load(files) }
