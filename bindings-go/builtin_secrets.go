package config

import (
	"context"
	"fmt"
	"os"

	"go.dagstack.dev/config/internal/native"
)

// EnvSecretSource answers the env scheme from a lookup of its own. Without one, that scheme reads
// the variables of the load.
type EnvSecretSource struct {
	// Lookup is as [os.LookupEnv], which stands in if it is nil.
	Lookup func(string) (string, bool)
}

// NewEnvSecretSource gives a source for the variables of the process.
func NewEnvSecretSource() *EnvSecretSource { return &EnvSecretSource{Lookup: os.LookupEnv} }

// Scheme is "env".
func (*EnvSecretSource) Scheme() string { return "env" }

// ID is "env:os.environ".
func (*EnvSecretSource) ID() string { return "env:os.environ" }

// Resolve gives the variable that path names.
func (s *EnvSecretSource) Resolve(_ context.Context, path string) (SecretValue, error) {
	h := newHost(environment{get: s.Lookup}.or(processEnvironment), nil)
	return h.call().secretFrom(s.ID(), "resolve_variable", s.ID(), path)
}

// Close does nothing.
func (*EnvSecretSource) Close() error { return nil }

// backend is a secret source that the core calls, from a description.
type backend struct {
	description
	// kept is set for one that has logged in, so that every use shares the login.
	kept openBackend
}

type openBackend struct {
	core *native.Object
	id   string
}

// asBackend goes by exact types, as [asBuiltIn] does.
func asBackend(source SecretSource) *backend {
	switch source.(type) {
	case *FileSecretSource, *VaultSource:
	default:
		if !isRemoteSecretSource(source) {
			return nil
		}
	}
	return source.(interface{ base() *backend }).base()
}

func (b *backend) base() *backend { return b }

// open checks the options, and makes no request.
func (b *backend) open() (openBackend, *Error) {
	if b.kept.core != nil {
		return b.kept, nil
	}
	reply, err := run("secret_source", b.spec())
	if err != nil {
		return openBackend{}, err
	}
	_, fields := reply.Record()
	fields.Skip() // the scheme
	return openBackend{id: fields.Str(), core: fields.Object()}, nil
}

// ID names the source, with no credential.
func (b *backend) ID() string {
	opened, err := b.open()
	if err != nil {
		return invalidID
	}
	return opened.id
}

// Resolve gives the secret at path[?query][#field], outside any configuration.
func (b *backend) Resolve(ctx context.Context, path string) (SecretValue, error) {
	opened, err := b.open()
	if err != nil {
		return SecretValue{}, err
	}
	return new(host).callUntil(ctx, requestStopped).secretFrom(opened.id, "resolve_secret", opened.core, path)
}

// Close does nothing: connections belong to the configurations that use the source, and end with them.
func (b *backend) Close() error { return nil }

// Format prints the id of the source, whatever the verb.
func (b backend) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.SecretSource(%q)", b.ID()) }

// FileSecretSource reads the files of a Docker or Kubernetes mount, as ${secret:file:name}.
type FileSecretSource struct{ backend }

// NewFileSecretSource gives a source for the files under root. No reference can reach outside it.
func NewFileSecretSource(root string) *FileSecretSource {
	native.LinkFileSecretSource()
	return &FileSecretSource{backend{description: described(Tree{"kind": "file", "root": root})}}
}

// Scheme is "file".
func (*FileSecretSource) Scheme() string { return "file" }
