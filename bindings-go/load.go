package config

import (
	"context"
	"reflect"

	"go.dagstack.dev/config/internal/native"
)

// Load reads, lowest priority first, the file at path, then its ".local" layer and the layer of
// each name in DAGSTACK_ENV, where those exist: app.yaml, app.local.yaml, app.production.yaml.
func Load(ctx context.Context, path string, opts ...LoadOption) (*Config, error) {
	return load(ctx, opts, nil, func(l *loader) error {
		spec := Tree{"kind": "layered", "path": path, "interpolate": true, "dagstack_env": l.dagstackEnv}
		return l.addBuiltIn(spec, nil)
	})
}

// LoadPaths reads exactly these files, lowest priority first. A name ending in ".json" is JSON.
func LoadPaths(ctx context.Context, paths []string, opts ...LoadOption) (*Config, error) {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		sources[i] = &fileSource{path: path}
	}
	return LoadFrom(ctx, sources, opts...)
}

// LoadFrom reads exactly these sources, lowest priority first. No sources give an empty tree.
// If it fails, closing the sources is left to the caller.
func LoadFrom(ctx context.Context, sources []Source, opts ...LoadOption) (*Config, error) {
	return load(ctx, opts, sources, func(l *loader) error {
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
	ctx    context.Context
	layers *native.Object
	// abandoned is set while a read that outlasted ctx may still be using layers.
	abandoned bool
}

func load(ctx context.Context, opts []LoadOption, sources []Source, fill func(*loader) error) (*Config, error) {
	if ctx == nil {
		return nil, invalidArgument("the context is nil")
	}
	l := &loader{loadOptions: applyOptions(opts), ctx: ctx, layers: native.Call{Op: native.NewLoader}.Run().Object}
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
	reply, err := run(native.Call{Op: native.FinishLoad, Subject: l.layers})
	if err != nil {
		return nil, err
	}
	for _, warning := range reply.Results.Texts() {
		l.logger.WarnContext(ctx, warning)
	}
	return newConfig(newView(reply.Object), sources), nil
}

func (l *loader) interrupted() error {
	if err := l.ctx.Err(); err != nil {
		return &Error{Reason: ReasonSourceUnavailable, Details: "the load was stopped: " + err.Error(), Wrapped: err}
	}
	return nil
}

func (l *loader) add(source Source) error {
	// Exact types, not an interface: a type that embeds a file source may have its own Load.
	switch file := source.(type) {
	case *fileSource:
		return l.addBuiltIn(file.spec(), file.env)
	case *YamlFileSource:
		return l.add(&file.fileSource)
	case *JsonFileSource:
		return l.add(&file.fileSource)
	}
	if err := l.interrupted(); err != nil {
		return err
	}
	id, interpolate := source.ID(), source.Interpolate()
	tree, cause := contentOf(l.ctx, source)
	if cause != nil {
		return sourceError(id, cause)
	}
	args := native.Args{}.Text(id).Flag(interpolate)
	_, err := runOnTree(native.Call{Op: native.AddTree, Subject: l.layers, Args: args, Env: l.env}, tree, interpolate)
	if err == nil {
		return nil
	}
	if err.SourceID == "" {
		err.SourceID = id
	}
	return err
}

func contentOf(ctx context.Context, source Source) (Tree, error) {
	if dict, ok := source.(*DictSource); ok {
		return dict.content(), nil // the core copies it, so Load's copy would be wasted
	}
	return source.Load(ctx)
}

// addBuiltIn has the core read the source that spec describes.
func (l *loader) addBuiltIn(spec Tree, env Getenv) error {
	call := native.Call{Op: native.AddSource, Subject: l.layers, Env: env.or(l.env)}
	return l.interruptible(func() error {
		if _, err := runOnTree(call, spec, false); err != nil {
			return err
		}
		return nil
	})
}

// interruptible gives up on step when the context ends. A read of a stalled mount cannot be
// cancelled, so it is left to finish on its own goroutine.
func (l *loader) interruptible(step func() error) error {
	if l.ctx.Done() == nil {
		return step()
	}
	if err := l.interrupted(); err != nil {
		return err
	}
	var err error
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
		return err
	case <-l.ctx.Done():
		l.abandoned = true
		return l.interrupted()
	}
}
