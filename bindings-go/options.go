package config

import (
	"log/slog"
	"os"
)

// Getenv looks a variable up, as [os.LookupEnv] does. A nil Getenv is the process environment.
type Getenv func(key string) (string, bool)

func (g Getenv) or(fallback Getenv) Getenv {
	if g == nil {
		return fallback
	}
	return g
}

// LoadOption adjusts [Load], [LoadPaths] or [LoadFrom].
type LoadOption func(*loadOptions)

type loadOptions struct {
	env         Getenv
	dagstackEnv any // a string, or nil to ask the environment
	logger      *slog.Logger
}

func applyOptions(opts []LoadOption) loadOptions {
	var options loadOptions
	for _, opt := range opts {
		if opt != nil {
			opt(&options)
		}
	}
	options.env = options.env.or(os.LookupEnv)
	if options.logger == nil {
		options.logger = slog.Default()
	}
	return options
}

// WithEnv stands in for the process environment, for DAGSTACK_ENV and for each source that has no
// environment of its own.
func WithEnv(env Getenv) LoadOption { return func(o *loadOptions) { o.env = env } }

// WithDagstackEnv stands in for DAGSTACK_ENV in [Load]: names separated by commas, or "" for none.
func WithDagstackEnv(names string) LoadOption {
	return func(o *loadOptions) { o.dagstackEnv = names }
}

// WithLogger sends warnings to logger instead of [slog.Default].
func WithLogger(logger *slog.Logger) LoadOption { return func(o *loadOptions) { o.logger = logger } }

// SnapshotOption adjusts [Reader.Snapshot].
type SnapshotOption func(*snapshotOptions)

type snapshotOptions struct{ includeSecrets bool }

// WithIncludeSecrets asks a snapshot for the values of secret references. Values under
// secret-looking keys are masked regardless.
func WithIncludeSecrets() SnapshotOption { return func(o *snapshotOptions) { o.includeSecrets = true } }
