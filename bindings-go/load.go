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
		return l.add(&builtIn{description: described(spec)})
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
	return load(ctx, opts, func(l *loader) *Error { return l.addAll(sources) })
}

func isNil(source any) bool {
	v := reflect.ValueOf(source)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// loader is one load under way.
type loader struct {
	loadOptions
	ctx          context.Context
	layers       *native.Object
	environments environments
	ownSources   []ownSource
	ownSecrets   ownSecrets
}

func newLoader(ctx context.Context, options loadOptions) (*loader, *Error) {
	reply, err := runOnTree(native.Call{Op: native.NewLoader}, options.core)
	return &loader{loadOptions: options, ctx: ctx, layers: reply.Object}, err
}

func load(ctx context.Context, opts []LoadOption, fill func(*loader) *Error) (*Config, error) {
	options := applyOptions(opts)
	loaded, err := interruptible(ctx, loadStopped, func() (*Config, *Error) {
		l, err := newLoader(ctx, options)
		if err != nil {
			return nil, err
		}
		defer l.layers.Free()
		if err := l.addSecretSources(); err != nil {
			return nil, err
		}
		if err := fill(l); err != nil {
			return nil, err
		}
		if err := l.addAll(l.sources); err != nil {
			return nil, err
		}
		return l.finish()
	}, func(late *Config) { late.owner.engine.stop() })
	return loaded, err.orNil()
}

// loadAlone gives the tree of the source that fill adds, with its secrets left as references.
// adjust sees the tree while those are still text.
func loadAlone(ctx context.Context, fill func(*loader) *Error, adjust func(map[string]any)) (Tree, *Error) {
	l, err := newLoader(ctx, applyOptions(nil))
	if err != nil {
		return nil, err
	}
	defer l.layers.Free()
	if err := fill(l); err != nil {
		return nil, err
	}
	reply, err := run(native.Call{Op: native.Unresolved, Subject: l.layers})
	if err != nil {
		return nil, err
	}
	tree := reply.Results.Value(func(entries map[string]any) any { return entries }).(map[string]any)
	adjust(tree)
	placeReferences(tree, reply.Results)
	return tree, nil
}

// finish merges the layers, fetches their secrets and starts the engine.
func (l *loader) finish() (*Config, *Error) {
	if err := l.interrupted(); err != nil {
		return nil, err
	}
	args := native.Args{}.Count(len(l.environments))
	l.environments = append(l.environments, l.env)
	reply, err := run(native.Call{Op: native.FinishLoad, Subject: l.layers, Args: args, Host: l.answer})
	if err != nil {
		return nil, err
	}
	if err := l.interrupted(); err != nil {
		reply.Object.Free()
		return nil, err
	}
	for _, warning := range reply.Results.Texts() {
		orDefaultLogger(l.logger).WarnContext(l.ctx, warning)
	}
	e := newEngine(reply.Object, l)
	// Starting may call a watched source's Load, which must end with the load's context too.
	detach := context.AfterFunc(l.ctx, e.cancel)
	loaded, err := newConfig(e)
	if !detach() {
		err = l.interrupted()
	}
	if err != nil {
		e.stop()
		return nil, err
	}
	return loaded, nil
}

func (l *loader) answer(request native.Request, subject *native.Object, args native.Results) (native.Args, *native.Object) {
	if request == native.Resolve {
		return l.ownSecrets.answer(l.ctx, l.ctx, args), nil
	}
	return l.environments.answer(request, subject, args)
}

func (l *loader) interrupted() *Error {
	if err := l.ctx.Err(); err != nil {
		return loadStopped(err)
	}
	return nil
}

// nextSource gives the call that adds a source with these variables.
func (l *loader) nextSource(op native.Op, env Getenv) native.Call {
	args := native.Args{}.Count(len(l.environments))
	l.environments = append(l.environments, environment{get: env}.or(l.env))
	return native.Call{Op: op, Subject: l.layers, Args: args, Host: l.answer}
}

func (l *loader) addAll(sources []Source) *Error {
	for i, source := range sources {
		if isNil(source) {
			return invalidArgument("source %d is nil", i)
		}
		if err := l.add(source); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) add(source Source) *Error {
	if err := l.interrupted(); err != nil {
		return err
	}
	if builtIn := asBuiltIn(source); builtIn != nil {
		_, err := builtIn.run(l.nextSource(native.AddSource, builtIn.env))
		return err
	}
	own := ownSource{source, len(l.environments), source.ID(), source.Interpolate()}
	l.ownSources = append(l.ownSources, own)
	tree, err := own.load(l.ctx)
	if err != nil {
		return err
	}
	_, inMemory := source.(*DictSource)
	return l.addTree(own, tree, inMemory)
}

// addTree takes inMemory for a tree whose secret references count even if its variables do not.
func (l *loader) addTree(own ownSource, tree Tree, inMemory bool) *Error {
	_, watchable := own.source.(Watcher)
	call := l.nextSource(native.AddTree, nil)
	call.Args = call.Args.Text(own.id).Flag(own.interpolate).Flag(watchable).Flag(inMemory)
	if _, err := runOnTree(call, tree); err != nil {
		return err.from(own.id)
	}
	return nil
}
