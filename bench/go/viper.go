//go:build viper

package main

import "github.com/spf13/viper"

type settings = *viper.Viper

func load(files []string) settings {
	loaded := viper.New()
	loaded.SetConfigFile(files[0])
	check(loaded.ReadInConfig())
	for _, name := range files[1:] {
		loaded.SetConfigFile(name)
		check(loaded.MergeInConfig())
	}
	return loaded
}

func tree(loaded settings) any { return loaded.AllSettings() }

func readInt(loaded settings, path string) int64 { return loaded.GetInt64(path) }

func section(loaded settings, path string, target any) error {
	return loaded.UnmarshalKey(path, target)
}

func reload(_ settings, files []string) settings { return load(files) }
