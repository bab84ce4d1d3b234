package config

import "log/slog"

// LoadOption adjusts [Load], [LoadPaths] or [LoadFrom].
type LoadOption func(*loadOptions)

type loadOptions struct {
	env           environment
	dagstackEnv   any          // a string, or nil to ask the environment
	logger        *slog.Logger // nil for the default
	sources       []Source
	secretSources []SecretSource
	schema        any
	hasSchema     bool
	// core holds the options that the core acts on, under its names for them.
	core Tree
}

func applyOptions(opts []LoadOption) loadOptions {
	options := loadOptions{core: Tree{}}
	for _, opt := range opts {
		if opt != nil {
			opt(&options)
		}
	}
	options.env = options.env.or(processEnvironment)
	return options
}

// WithEnv stands in for the process environment, for DAGSTACK_ENV, the env scheme and each source
// that has no environment of its own. A function cannot list its variables, so an [EnvSource]
// needs [WithEnvMap].
func WithEnv(env Getenv) LoadOption { return func(o *loadOptions) { o.env = environment{get: env} } }

// WithEnvMap is [WithEnv] with a copy of vars.
func WithEnvMap(vars map[string]string) LoadOption {
	env := mapEnvironment(vars)
	return func(o *loadOptions) { o.env = env }
}

// WithEnvFile reads .env files, which give the variables that the process lacks. A later one wins, and any may be
// missing. The process's own environment does not change.
func WithEnvFile(paths ...string) LoadOption { return withPaths("env_file", paths) }

// WithDagstackEnv stands in for DAGSTACK_ENV in [Load]: names separated by commas, or "" for none.
func WithDagstackEnv(names string) LoadOption {
	return func(o *loadOptions) { o.dagstackEnv = names }
}

// WithSources adds layers above the others, lowest priority first, such as etcd above the files of [Load].
func WithSources(sources ...Source) LoadOption {
	return func(o *loadOptions) { o.sources = append(o.sources, sources...) }
}

// WithSecretSources adds the sources of secret references, one for each scheme. The env scheme needs none.
func WithSecretSources(sources ...SecretSource) LoadOption {
	return func(o *loadOptions) { o.secretSources = append(o.secretSources, sources...) }
}

// WithLogger sends warnings to logger instead of [slog.Default].
func WithLogger(logger *slog.Logger) LoadOption { return func(o *loadOptions) { o.logger = logger } }

// WithWatch watches the sources from the load, or never. Without it, watching starts with the first
// subscription.
func WithWatch(watch bool) LoadOption { return func(o *loadOptions) { o.core["watch"] = watch } }

// WithLooseKeys lets a path that is missing match a key by its loose name: lower case, without
// "_", ".", "/" and "-".
func WithLooseKeys() LoadOption { return func(o *loadOptions) { o.core["loose_keys"] = true } }

// WithExactKeys exempts the subtrees at paths from all loose matching.
func WithExactKeys(paths ...string) LoadOption { return withPaths("exact_keys", paths) }

// WithFrozen makes the keys at paths keep their start-up values.
func WithFrozen(paths ...string) LoadOption { return withPaths("frozen", paths) }

// WithMaskedKeys masks these keys too. Each is a name or a dotted path, and "*" is any one key.
func WithMaskedKeys(keys ...string) LoadOption { return withPaths("masked_keys", keys) }

func withPaths(option string, paths []string) LoadOption {
	return func(o *loadOptions) {
		earlier, _ := o.core[option].([]string)
		o.core[option] = append(earlier, paths...)
	}
}

// SnapshotOption adjusts [Reader.Snapshot].
type SnapshotOption func(*snapshotOptions)

type snapshotOptions struct{ includeSecrets bool }

// WithIncludeSecrets asks a snapshot for the values of secret references. Values under
// secret-looking keys are masked regardless.
func WithIncludeSecrets() SnapshotOption { return func(o *snapshotOptions) { o.includeSecrets = true } }
