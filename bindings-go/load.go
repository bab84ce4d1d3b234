package config

import (
	"context"
	"reflect"

	"go.dagstack.dev/config/internal/native"
)

// Load reads, lowest priority first, the file at path, then its ".local" layer and the layer of
// each name in DAGSTACK_ENV, where those exist: app.yaml, app.local.yaml, app.production.yaml.
func Load(ctx context.Context, path string, opts ...LoadOption) (*Config, error) {
	return load(ctx, opts, func(l *loader) *Error {
		spec := Tree{"kind": "layered", "path": path, "interpolate": true, "dagstack_env": l.dagstackEnv}
		return l.addBuiltIn(spec, nil)
	})
}

// LoadPaths reads exactly these files, lowest priority first. A name ending in ".json" is JSON.
func LoadPaths(ctx context.Context, paths []string, opts ...LoadOption) (*Config, error) {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		file := fileSource(path, nil, nil)
		sources[i] = &file
	}
	return LoadFrom(ctx, sources, opts...)
}

// LoadFrom reads exactly these sources, lowest priority first. No sources give an empty tree.
// If it fails, closing the sources is left to the caller.
func LoadFrom(ctx context.Context, sources []Source, opts ...LoadOption) (*Config, error) {
	return load(ctx, opts, func(l *loader) *Error {
		for i, source := range sources {
			if v := reflect.ValueOf(source); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
				return invalidArgument("source %d is nil", i)
			}
			if err := l.add(source); err != nil {
				return err
			}
		}
		return nil
	})
}

// loader is one load under way.
type loader struct {
	loadOptions
	ctx          context.Context
	layers       *native.Object
	environments environments
	ownSources   []ownSource
	// abandoned is set while a read that outlasted ctx may still be using layers.
	abandoned bool
}

func load(ctx context.Context, opts []LoadOption, fill func(*loader) *Error) (*Config, error) {
	if ctx == nil {
		return nil, invalidArgument("the context is nil")
	}
	l := &loader{loadOptions: applyOptions(opts), ctx: ctx}
	reply, err := runOnTree(native.Call{Op: native.NewLoader}, l.core, false)
	if err != nil {
		return nil, err
	}
	l.layers = reply.Object
	defer func() {
		if !l.abandoned {
			l.layers.Free()
		}
	}()
	if err := fill(l); err != nil {
		return nil, err
	}
	if err := l.interrupted(); err != nil {
		return nil, err
	}
	reply, err = run(native.Call{Op: native.FinishLoad, Subject: l.layers, Args: native.Args{}.Count(len(l.environments))})
	if err != nil {
		return nil, err
	}
	for _, warning := range reply.Results.Texts() {
		orDefaultLogger(l.logger).WarnContext(ctx, warning)
	}
	return newConfig(newEngine(reply.Object, l))
}

func (l *loader) interrupted() *Error {
	if err := l.ctx.Err(); err != nil {
		return &Error{Reason: ReasonSourceUnavailable, Details: "the load was stopped: " + err.Error(), Wrapped: err}
	}
	return nil
}

// nextSource gives the call that adds a source with these variables.
func (l *loader) nextSource(op native.Op, env Getenv) native.Call {
	args := native.Args{}.Count(len(l.environments))
	l.environments = append(l.environments, environment{get: env}.or(l.env))
	return native.Call{Op: op, Subject: l.layers, Args: args, Host: l.environments.answer}
}

func (l *loader) add(source Source) *Error {
	if described := asBuiltIn(source); described != nil {
		return l.addBuiltIn(described.spec(), described.env)
	}
	if err := l.interrupted(); err != nil {
		return err
	}
	own := ownSource{source, len(l.environments), source.ID(), source.Interpolate()}
	l.ownSources = append(l.ownSources, own)
	tree, err := own.load(l.ctx)
	if err != nil {
		return err
	}
	_, watchable := source.(Watcher)
	call := l.nextSource(native.AddTree, nil)
	call.Args = call.Args.Text(own.id).Flag(own.interpolate).Flag(watchable)
	if _, err := runOnTree(call, tree, own.interpolate); err != nil {
		return err.from(own.id)
	}
	return nil
}

// addBuiltIn has the core read the source that spec describes.
func (l *loader) addBuiltIn(spec Tree, env Getenv) *Error {
	call := l.nextSource(native.AddSource, env)
	finished, err := interruptible(l.ctx, func() *Error {
		_, err := runOnTree(call, spec, false)
		return err
	})
	if !finished {
		l.abandoned = true
		return l.interrupted()
	}
	return err
}

// interruptible gives up on step when ctx ends. A read of a stalled mount cannot be cancelled, so it
// is left to finish on its own goroutine.
func interruptible(ctx context.Context, step func() *Error) (finished bool, _ *Error) {
	if ctx.Done() == nil {
		return true, step()
	}
	if ctx.Err() != nil {
		return false, nil
	}
	var err *Error
	done := make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		err = step()
	}()
	select {
	case panicked := <-done:
		if panicked != nil {
			panic(panicked)
		}
		return true, err
	case <-ctx.Done():
		return false, nil
	}
}
