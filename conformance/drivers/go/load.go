package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"go.dagstack.dev/config"
)

type sourceSpec struct {
	Kind, Path, ID string
	Tree           json.RawMessage
	Interpolate    *bool
	Env            map[string]string
	Fail           *string
}

func (d *driver) load(req request) (any, error) {
	*d = driver{}
	log := &warningLog{messages: []string{}}
	opts := []config.LoadOption{config.WithLogger(slog.New(log))}
	if req.Env != nil {
		opts = append(opts, config.WithEnv(getenv(req.Env)))
	}
	var err error
	switch ctx := context.Background(); {
	case req.Path != nil:
		d.config, err = config.Load(ctx, *req.Path, opts...)
	case req.Paths != nil:
		d.config, err = config.LoadPaths(ctx, req.Paths, opts...)
	default:
		for _, spec := range req.Sources {
			d.sources = append(d.sources, spec.source())
		}
		d.config, err = config.LoadFrom(ctx, d.sources, opts...)
	}
	return object{"warnings": log.messages}, err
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

func (s sourceSpec) source() config.Source {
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
	case "memory":
		source := config.NewDictSource(decodeRaw(s.Tree).(config.Tree)).WithID(s.ID)
		if on {
			source.WithInterpolation()
		}
		return source
	case "custom":
		return customSource{s}
	default:
		panic("unknown kind of source: " + s.Kind)
	}
}

type customSource struct{ spec sourceSpec }

func (s customSource) ID() string                 { return s.spec.ID }
func (s customSource) Interpolate() bool          { return *s.spec.Interpolate }
func (s customSource) Format(f fmt.State, _ rune) { fmt.Fprint(f, s.spec.ID) }

func (s customSource) Load(context.Context) (config.Tree, error) {
	if s.spec.Fail != nil {
		return nil, errors.New(*s.spec.Fail)
	}
	return decodeRaw(s.spec.Tree).(config.Tree), nil
}

// warningLog is a slog handler that keeps the messages.
type warningLog struct{ messages []string }

func (l *warningLog) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (l *warningLog) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l *warningLog) WithGroup(string) slog.Handler      { return l }

func (l *warningLog) Handle(_ context.Context, record slog.Record) error {
	l.messages = append(l.messages, record.Message)
	return nil
}
