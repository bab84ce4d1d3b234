package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/vault"
)

type sourceSpec struct {
	Kind, Path, ID, Prefix string
	Tree                   json.RawMessage
	Interpolate            *bool
	Env                    map[string]string
	Fail                   *string
	Watch                  bool
	Files, Dirs            []string
	DirEnv                 *string `json:"dir_env"`

	Store string
	IDs   []string

	At, Addr     string
	Auth         authSpec
	Root, Scheme string
	Vars         map[string]string
	Answers      map[string]*secretAnswer

	written written
}

func (s *sourceSpec) UnmarshalJSON(data []byte) error {
	type plain sourceSpec
	return errors.Join(json.Unmarshal(data, (*plain)(s)), json.Unmarshal(data, &s.written))
}

func (d *driver) load(req request) (any, error) {
	if d.config != nil {
		if err := d.config.Close(); err != nil {
			return nil, err
		}
	}
	*d = driver{
		custom: map[string]*customSource{}, readers: map[string]*config.Reader{},
		restores: map[string]func() error{}, subscribers: new(sync.Map),
		secrets: map[string]config.SecretSource{}, flags: map[string]flagReader{},
	}
	warnings.take()
	opts := append(options(req), config.WithLogger(slog.New(warnings)))
	d.settings = settingsOf[struct{}]
	if req.Schema != nil {
		s := req.schema()
		d.settings, opts = s.settings, append(opts, config.WithSchema(s.argument(s.target())))
	}
	for _, spec := range req.SecretSources {
		source, err := d.secretSource(spec)
		if err != nil {
			return nil, err
		}
		d.secrets[source.Scheme()], d.made = source, append(d.made, source)
		opts = append(opts, config.WithSecretSources(source))
	}
	var sources []config.Source
	for _, spec := range req.Sources {
		source := d.source(spec)
		sources, d.made = append(sources, source), append(d.made, source)
	}
	var err error
	switch ctx := context.Background(); {
	case req.Path != nil:
		d.config, err = config.Load(ctx, *req.Path, append(opts, config.WithSources(sources...))...)
	case req.Paths != nil:
		d.config, err = config.LoadPaths(ctx, req.Paths, append(opts, config.WithSources(sources...))...)
	default:
		d.config, err = config.LoadFrom(ctx, sources, opts...)
	}
	return object{"warnings": warnings.take()}, err
}

func options(req request) (opts []config.LoadOption) {
	if req.Env != nil {
		opts = append(opts, config.WithEnvMap(req.Env))
	}
	if req.Watch != nil {
		opts = append(opts, config.WithWatch(*req.Watch))
	}
	if req.EnvFile != nil {
		opts = append(opts, config.WithEnvFile(req.EnvFile...))
	}
	if req.EnvPrefix != nil {
		opts = append(opts, config.WithEnvPrefix(*req.EnvPrefix))
	}
	if req.StrictKeys {
		opts = append(opts, config.WithStrictKeys())
	}
	if req.Interpolate != nil && !*req.Interpolate {
		opts = append(opts, config.WithoutInterpolation())
	}
	if req.LooseKeys {
		opts = append(opts, config.WithLooseKeys())
	}
	if req.ExactKeys != nil {
		opts = append(opts, config.WithExactKeys(req.ExactKeys...))
	}
	if req.Args != nil {
		opts = append(opts, config.WithArgs(req.Args))
	}
	if req.MaskedKeys != nil {
		opts = append(opts, config.WithMaskedKeys(req.MaskedKeys...))
	}
	if req.Frozen != nil {
		opts = append(opts, config.WithFrozen(req.Frozen...))
	}
	return opts
}

func getenv(vars map[string]string) config.Getenv {
	if vars == nil {
		return nil
	}
	return func(name string) (string, bool) {
		value, set := vars[name]
		return value, set
	}
}

func (d *driver) source(s sourceSpec) config.Source {
	on, off := s.Interpolate != nil && *s.Interpolate, s.Interpolate != nil && !*s.Interpolate
	switch s.Kind {
	case "yaml":
		source := config.NewYamlFileSourceWithEnv(s.Path, getenv(s.Env))
		if off {
			source.WithoutInterpolation()
		}
		return source
	case "json":
		source := config.NewJsonFileSourceWithEnv(s.Path, getenv(s.Env))
		if off {
			source.WithoutInterpolation()
		}
		return source
	case "toml":
		source := config.NewTomlFileSourceWithEnv(s.Path, getenv(s.Env))
		if off {
			source.WithoutInterpolation()
		}
		return source
	case "memory":
		source := config.NewDictSource(decodeRaw(s.Tree).(config.Tree)).WithID(s.ID)
		if on {
			source.WithInterpolation()
		}
		return source
	case "env":
		return config.NewEnvSource(s.Prefix)
	case "directory":
		source := config.NewDirectorySource(s.Files...)
		if s.DirEnv != nil {
			source.WithDirEnv(*s.DirEnv)
		}
		if s.Dirs != nil {
			source.WithDirs(s.Dirs...)
		}
		return source
	case "store":
		return stores[s.Store].Source(s.IDs...)
	case "custom":
		source := &customSource{id: s.ID, interpolate: on, tree: s.Tree, failure: s.Fail}
		d.custom[s.ID] = source
		if s.Watch {
			return watchedSource{source}
		}
		return source
	case "vault":
		return d.secrets["vault"].(*vault.Source).Layer(s.Path, s.At)
	default:
		return d.remoteSource(s.Kind, s.written)
	}
}

// warningLog is a slog handler that keeps the messages.
type warningLog struct{ journal[string] }

func (l *warningLog) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (l *warningLog) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l *warningLog) WithGroup(string) slog.Handler      { return l }

func (l *warningLog) Handle(_ context.Context, record slog.Record) error {
	l.add(record.Message)
	return nil
}
