package config

import (
	"fmt"
	"log/slog"
	"maps"
	"time"
)

// StoreOptions adjusts [OpenStore]. A zero field is the default. fmt and slog show none of them.
type StoreOptions struct {
	// Bootstrap is a file whose workers seed their entries.
	Bootstrap string
	// Variables are those that templates may read, besides the ones in this reader's own seeds. "APP_*" allows a prefix.
	Variables []string
	// Env, unless it is nil, stands in for the process environment.
	Env map[string]string
	// Secrets lets templates hold secret references. The env scheme reaches only the allowed variables.
	Secrets bool
	// SecretSources implies Secrets. It takes the file, Vault and Kubernetes sources.
	SecretSources []SecretSource
	// TTL deletes an entry that long after its last subscriber left, while this store is open.
	TTL time.Duration
	// Token is for a server.
	Token string
	// Username and Password are for etcd.
	Username, Password string
	// TLS is for a server or etcd.
	TLS TLS
	// Timeout is how long a request may take; 30 s for a server and 5 s for etcd by default.
	Timeout time.Duration
	// Author is the name for the history; by default the user's. A server goes by the token's name.
	Author string
	// MaskedKeys are masked in the history too, as by [WithMaskedKeys].
	MaskedKeys []string
	// InstanceName is this process's name among the [Store.Instances]; by default its host and process id.
	InstanceName string
	// Labels describe this process there, such as by its zone.
	Labels map[string]string
	// NoReport keeps this process from reporting and from being an instance, as suits a script or a test.
	NoReport bool
	// Logger gets the warnings instead of [slog.Default].
	Logger *slog.Logger
}

// Format prints only the type, whatever the verb.
func (StoreOptions) Format(f fmt.State, _ rune) { fmt.Fprint(f, "config.StoreOptions") }

// LogValue gives slog the printed form.
func (o StoreOptions) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(o)) }

// arguments gives those of the command that opens the store.
func (o StoreOptions) arguments(location string, env environment) ([]any, *Error) {
	spec := Tree{
		"location": location, "bootstrap": o.Bootstrap, "secrets": o.Secrets, "ttl_seconds": o.TTL.Seconds(),
		"token": o.Token, "username": o.Username, "password": o.Password, "timeout": o.Timeout.Seconds(),
		"author": o.Author, "variables": o.Variables, "tls": o.TLS.spec(),
		"masked_keys": o.MaskedKeys, "instance_name": o.InstanceName, "report": !o.NoReport,
	}
	if len(o.Labels) > 0 {
		spec["labels"] = o.Labels
	}
	maps.DeleteFunc(spec, func(_ string, value any) bool { return value == "" || value == 0.0 })
	args := []any{spec, env}
	for i, source := range o.SecretSources {
		if isNil(source) || asBackend(source) == nil {
			return nil, invalidArgument("secret source %d is a %T, and a store takes only the file, Vault and Kubernetes sources", i, source)
		}
		opened, err := asBackend(source).open()
		if err != nil {
			return nil, err
		}
		args = append(args, opened.core)
	}
	return args, nil
}

func (o StoreOptions) environment() environment {
	if o.Env == nil {
		return processEnvironment
	}
	return mapEnvironment(o.Env)
}
