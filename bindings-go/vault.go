package config

import (
	"go.dagstack.dev/config/internal/bridge"
)

// VaultSource reads Vault's KV engine, as ${secret:vault:mount/path[?version=N][#field]}.
// NewSource, in package go.dagstack.dev/config/vault, makes one.
type VaultSource struct{ backend }

func init() { bridge.NewVault = newVault }

func newVault(spec map[string]any, tls any) (any, error) {
	spec["tls"] = tls.(TLS).spec()
	opened, err := (&backend{description: described(spec)}).open()
	if err == nil {
		_, err = run("log_in", opened.core)
	}
	if err != nil {
		return nil, err
	}
	return &VaultSource{backend{kept: opened}}, nil
}

// Scheme is "vault".
func (*VaultSource) Scheme() string { return "vault" }

// VaultLayer is the fields of one Vault secret as a layer, all masked. It is polled, and never cached.
type VaultLayer struct{ builtIn }

// Layer gives the fields of the secret at path as a [Source] that shares this login. They go under
// the path at, or at the top if that is empty.
func (s *VaultSource) Layer(path, at string) *VaultLayer {
	return &VaultLayer{layerOf(run("vault_source", s.kept.core, path, at))}
}
