// Package vault reads secrets from the KV engine of HashiCorp Vault. It does not use HashiCorp's
// client, and reads none of its VAULT_ variables.
package vault

import (
	"go.dagstack.dev/config"
	"go.dagstack.dev/config/internal/bridge"
	"go.dagstack.dev/config/internal/native"
)

// Source answers ${secret:vault:mount/path[?version=N][#field]}. Give it to [config.WithSecretSources].
// Its token is renewed while a configuration uses it, and the login is repeated when it cannot be.
type Source = config.VaultSource

// Option adjusts [NewSource].
type Option func(*options)

type options struct {
	// spec holds the options that the core acts on, under its names for them.
	spec map[string]any
	tls  any
}

// NewSource logs in at addr, the server's URL. A [TokenAuth] needs no request.
func NewSource(addr string, auth Auth, opts ...Option) (*Source, error) {
	if auth == nil {
		return nil, invalid("Vault needs a way to log in, and auth is nil")
	}
	o := options{spec: map[string]any{"kind": "vault", "addr": addr, "auth": auth.spec()}}
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	tls, err := convertTLS(o.tls)
	if err != nil {
		return nil, err
	}
	// This is not in the bridge's function, which every program holds.
	native.LinkVaultSource()
	source, err := bridge.NewVault(o.spec, tls)
	if err != nil {
		return nil, err
	}
	return source.(*Source), nil
}

// WithTLSConfig sets the certificates, from a [config.TLS] or from the *api.TLSConfig of HashiCorp's
// client. [NewSource] refuses any other type. A TLSServerName is the name that the server's certificate
// must have, in place of the address's host.
func WithTLSConfig(tls any) Option { return func(o *options) { o.tls = tls } }

func invalid(details string) error {
	return &config.Error{Reason: config.ReasonValidationFailed, Details: details}
}
