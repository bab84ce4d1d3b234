//go:build ours

package main

import (
	"context"

	"go.dagstack.dev/config"
)

func fill(files []string, section *database) error {
	loaded, err := config.LoadPaths(context.Background(), files)
	if err != nil {
		return err
	}
	return loaded.GetSection("database", section)
}
