package config

import (
	"context"
	"fmt"
)

// Source supplies one layer of configuration.
type Source interface {
	// ID names the source in errors and explanations.
	ID() string
	// Load gives the layer: maps with string keys, slices, strings, numbers, booleans and nil.
	// A [time.Duration] or an [encoding.TextMarshaler] counts as its text, and a [SecretRef] as its secret.
	Load(ctx context.Context) (Tree, error)
	// Interpolate reports whether references such as ${NAME} in the result of Load are to be
	// substituted. Strings that a file source has substituted are never substituted again.
	Interpolate() bool
}

// Watcher is a [Source] that reports its own changes.
type Watcher interface {
	// Watch is called once, when watching starts, and must not block. After each change the source
	// calls changed, from any goroutine, with its whole new tree. A nil tree has Load called instead,
	// before changed returns, which is also how a source reports a failure. Load is also called
	// when Watch returns with nothing reported, so that no earlier change is missed. When the
	// configuration closes, ctx ends and unsubscribe, unless it is nil, is called once.
	Watch(ctx context.Context, changed func(Tree)) (unsubscribe func(), err error)
}

// Closer is a [Source] that holds something for [Config.Close] to release.
type Closer interface {
	// Close releases what the source holds.
	Close() error
}

func formatSource(f fmt.State, id string) { fmt.Fprintf(f, "config.Source(%q)", id) }

// DictSource supplies a tree held in memory.
type DictSource struct {
	tree        func() Tree // a function, because fmt cannot look inside one
	id          string
	interpolate bool
}

// NewDictSource gives a source for tree, with the id "dict:in-memory". Each load and reload copies the tree.
func NewDictSource(tree Tree) *DictSource {
	return &DictSource{tree: func() Tree { return tree }, id: "dict:in-memory"}
}

// WithID sets the id, and returns s.
func (s *DictSource) WithID(id string) *DictSource {
	s.id = id
	return s
}

// WithInterpolation has the variables in the tree's strings substituted, and returns s. Secret
// references count either way.
func (s *DictSource) WithInterpolation() *DictSource {
	s.interpolate = true
	return s
}

// ID gives the id.
func (s *DictSource) ID() string { return s.id }

// Interpolate reports whether [DictSource.WithInterpolation] was called.
func (s *DictSource) Interpolate() bool { return s.interpolate }

// Load gives a copy of the tree. If it is to be interpolated, its strings are as written; if not,
// each secret reference is a [SecretRef].
func (s *DictSource) Load(context.Context) (Tree, error) {
	h := newHost(processEnvironment, nil)
	h.addSource(s)
	return h.call().loadTree(false, Tree{"kind": "own", "id": label(s.id), "in_memory": !s.interpolate})
}

func (s *DictSource) content() Tree {
	if s.tree == nil {
		return nil
	}
	return s.tree()
}

// Format prints the id of the source and no value, whatever the verb.
func (s DictSource) Format(f fmt.State, _ rune) { formatSource(f, s.id) }
