package config

import (
	"cmp"
	"context"
	"reflect"
	"sync"
)

// Load reads, lowest priority first, the file at path, then its ".local" layer and the layer of
// each name in DAGSTACK_ENV, where those exist: app.yaml, app.local.yaml, app.production.yaml.
// With [WithSchema], an empty path stands for no file.
func Load(ctx context.Context, path string, opts ...LoadOption) (*Config, error) {
	options := applyOptions(opts)
	if path == "" && options.hasSchema {
		options.core["files"] = 0
		return load(ctx, nil, options)
	}
	options.core["files"] = 1
	spec := Tree{"kind": "layered", "path": path, "interpolate": true, "dagstack_env": options.dagstackEnv}
	return load(ctx, []Source{&builtIn{description: described(spec)}}, options)
}

// LoadPaths reads exactly these files, lowest priority first. A name ending in ".json" is JSON.
func LoadPaths(ctx context.Context, paths []string, opts ...LoadOption) (*Config, error) {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		file := fileSource(path, nil, nil)
		sources[i] = &file
	}
	options := applyOptions(opts)
	options.core["files"] = len(paths)
	return load(ctx, sources, options)
}

// LoadFrom reads exactly these sources, lowest priority first. No sources give an empty tree.
// If it fails, closing the sources is left to the caller.
func LoadFrom(ctx context.Context, sources []Source, opts ...LoadOption) (*Config, error) {
	return load(ctx, sources, applyOptions(opts))
}

func isNil(source any) bool {
	v := reflect.ValueOf(source)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func load(ctx context.Context, sources []Source, options loadOptions) (*Config, error) {
	h := newHost(options.env, options.logger)
	args := []any{options.core}
	if options.hasSchema {
		shape, err := h.addSchema(options.schema)
		if err != nil {
			return nil, err
		}
		options.core["validator"], args = "converted", append(args, shape)
	}
	for i, source := range options.secretSources {
		item, err := h.addSecretSource(i, source)
		if err != nil {
			return nil, err
		}
		args = append(args, item)
	}
	for _, list := range [][]Source{sources, options.sources} {
		for i, source := range list {
			if isNil(source) {
				return nil, invalidArgument("source %d is nil", i)
			}
			args = append(args, h.addSource(source))
		}
	}
	reply, err := h.callUntil(ctx, loadStopped).run("load", args...)
	if err != nil {
		return nil, answerHelp(err)
	}
	h.config = reply.Object()
	return start(ctx, h)
}

// start begins the watching that is due from the load.
func start(ctx context.Context, h *host) (*Config, error) {
	o := &owner{host: h, close: sync.OnceValue(func() error { return h.close(true) })}
	// This may call a watched source's Load, which must end with the load's context too.
	detach := context.AfterFunc(ctx, h.cancel)
	failure, err := interruptible(h.callUntil(ctx, loadStopped), func() error { return o.change("start") })
	if !detach() {
		err = loadStopped(ctx.Err())
	}
	if err := cmp.Or(err.orNil(), failure); err != nil {
		go h.close(false)
		return nil, err
	}
	return &Config{&Reader{&h.current, whole, &following{owner: o}}, o}, nil
}

// addSource keeps the source for the tasks that name it, and gives it as an item of a load.
func (h *host) addSource(source Source) any {
	if builtIn := asBuiltIn(source); builtIn != nil {
		h.sources = append(h.sources, hostedSource{env: builtIn.env})
		return builtIn.argument()
	}
	id := label(source.ID())
	h.sources = append(h.sources, hostedSource{Source: source, id: id})
	_, watchable := source.(Watcher)
	_, inMemory := source.(*DictSource)
	return Tree{"kind": "own", "id": id, "interpolate": source.Interpolate(), "watchable": watchable, "in_memory": inMemory}
}

// addSecretSource does the same for the secret source at this place in its list.
func (h *host) addSecretSource(place int, source SecretSource) (any, *Error) {
	if isNil(source) {
		return nil, invalidArgument("secret source %d is nil", place)
	} else if builtIn := asBackend(source); builtIn != nil {
		opened, err := builtIn.open()
		return opened.core, err
	}
	if h.secretSources == nil {
		h.secretSources = map[string]SecretSource{}
	}
	scheme := source.Scheme()
	h.secretSources[scheme] = source
	return Tree{"kind": "own_secrets", "scheme": scheme, "id": label(source.ID())}, nil
}

// loadTree gives the tree of the one source that the call's host has, with its secrets left as references.
func (c *call) loadTree(isSubstituted bool, item any) (Tree, error) {
	reply, err := c.run("load_tree", isSubstituted, item)
	if err != nil {
		return nil, err
	}
	return reply.Value(asPlainMap).(map[string]any), nil
}
