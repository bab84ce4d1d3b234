// Package bridge lets package vault make a source that only package config can build.
package bridge

// NewVault gives a *config.VaultSource that has logged in. Package config sets it.
var NewVault func(spec map[string]any, tls any) (any, error)
