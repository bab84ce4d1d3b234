//go:build viper

package main

import (
	"github.com/go-playground/validator/v10"
	"github.com/spf13/viper"
)

func fill(files []string, section *database) error {
	loaded := viper.New()
	for _, name := range files {
		loaded.SetConfigFile(name)
		if err := loaded.MergeInConfig(); err != nil {
			return err
		}
	}
	if err := loaded.UnmarshalKey("database", section); err != nil {
		return err
	}
	return validator.New().Struct(section)
}
