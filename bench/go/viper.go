//go:build viper

package main

import (
	"fmt"

	"github.com/spf13/viper"
)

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

func init() {
	works["settings"] = func([]string) runner {
		defaults := map[string]any{}
		for i := range 10 {
			defaults[fmt.Sprint("text_", i)], defaults[fmt.Sprint("count_", i)] = "default", 1
			defaults[fmt.Sprint("ratio_", i/2)], defaults[fmt.Sprint("flag_", i/2)] = 0.5, false
		}
		return settingsWork(func() (filled thirtyFields) {
			loaded := viper.New()
			for key, value := range defaults {
				loaded.SetDefault(key, value)
			}
			loaded.AutomaticEnv()
			loaded.SetConfigFile(".env")
			check(loaded.ReadInConfig())
			check(loaded.Unmarshal(&filled))
			return filled
		})
	}
}
