package config

import (
	"context"
	"fmt"

	"go.dagstack.dev/config/internal/native"
)

// Source supplies one layer of configuration.
type Source interface {
	// ID names the source in errors and explanations.
	ID() string
	// Load gives the layer: maps with string keys, slices, strings, numbers, booleans and nil.
	// A [time.Duration] or an [encoding.TextMarshaler] counts as its text.
	Load(ctx context.Context) (Tree, error)
	// Interpolate reports whether references such as ${NAME} in the result of Load are to be
	// substituted. Strings that a file source has substituted are never substituted again.
	Interpolate() bool
}

// Closer is a [Source] that holds something for [Config.Close] to release.
type Closer interface {
	// Close releases what the source holds.
	Close() error
}

// fileSource is what the YAML and JSON sources share.
type fileSource struct {
	path     string
	format   any // "yaml", "json", or nil to go by the extension
	env      Getenv
	verbatim bool
}

func (s *fileSource) spec() Tree {
	return Tree{"kind": "file", "path": s.path, "format": s.format, "interpolate": !s.verbatim}
}

// ID gives "yaml:<path>" or "json:<path>".
func (s *fileSource) ID() string {
	reply, err := runOnTree(native.Call{Op: native.SourceID}, s.spec(), false)
	if err != nil {
		return s.path // a name that is not UTF-8, which Load reports
	}
	return reply.Results.Text()
}

// Interpolate is false, because Load does its own substitution.
func (s *fileSource) Interpolate() bool { return false }

// Load reads the file and substitutes its references.
func (s *fileSource) Load(ctx context.Context) (Tree, error) {
	loaded, err := LoadFrom(ctx, []Source{s})
	if err != nil {
		return nil, err
	}
	defer loaded.view().reader.Free()
	tree, err := loaded.Get("")
	if err != nil {
		return nil, err
	}
	if !s.verbatim {
		markSubstituted(tree)
	}
	return tree.(Tree), nil
}

// Format prints the id of the source, whatever the verb.
func (s fileSource) Format(f fmt.State, _ rune) { formatSource(f, s.ID()) }

func formatSource(f fmt.State, id string) { fmt.Fprintf(f, "config.Source(%q)", id) }

// YamlFileSource reads one YAML file.
type YamlFileSource struct{ fileSource }

// NewYamlFileSource gives a source for the YAML file at path.
func NewYamlFileSource(path string) *YamlFileSource { return NewYamlFileSourceWithEnv(path, nil) }

// NewYamlFileSourceWithEnv is [NewYamlFileSource] with variables from env.
func NewYamlFileSourceWithEnv(path string, env Getenv) *YamlFileSource {
	return &YamlFileSource{fileSource{path: path, format: "yaml", env: env}}
}

// WithoutInterpolation leaves the file's references as written, and returns s.
func (s *YamlFileSource) WithoutInterpolation() *YamlFileSource {
	s.verbatim = true
	return s
}

// JsonFileSource reads one JSON file.
type JsonFileSource struct{ fileSource }

// NewJsonFileSource gives a source for the JSON file at path.
func NewJsonFileSource(path string) *JsonFileSource { return NewJsonFileSourceWithEnv(path, nil) }

// NewJsonFileSourceWithEnv is [NewJsonFileSource] with variables from env.
func NewJsonFileSourceWithEnv(path string, env Getenv) *JsonFileSource {
	return &JsonFileSource{fileSource{path: path, format: "json", env: env}}
}

// WithoutInterpolation leaves the file's references as written, and returns s.
func (s *JsonFileSource) WithoutInterpolation() *JsonFileSource {
	s.verbatim = true
	return s
}

// DictSource supplies a tree held in memory.
type DictSource struct {
	tree        func() Tree // a function, because fmt cannot look inside one
	id          string
	interpolate bool
}

// NewDictSource gives a source for tree, with the id "dict:in-memory". Each load copies the tree.
func NewDictSource(tree Tree) *DictSource {
	return &DictSource{tree: func() Tree { return tree }, id: "dict:in-memory"}
}

// WithID sets the id, and returns s.
func (s *DictSource) WithID(id string) *DictSource {
	s.id = id
	return s
}

// WithInterpolation has the references in the tree's strings substituted, and returns s.
func (s *DictSource) WithInterpolation() *DictSource {
	s.interpolate = true
	return s
}

// ID gives the id.
func (s *DictSource) ID() string { return s.id }

// Interpolate reports whether [DictSource.WithInterpolation] was called.
func (s *DictSource) Interpolate() bool { return s.interpolate }

// Load gives a copy of the tree, with its references as written.
func (s *DictSource) Load(context.Context) (Tree, error) {
	reply, err := runOnTree(native.Call{Op: native.Normalize}, s.content(), false)
	if err != nil {
		err.SourceID = s.id
		return nil, err
	}
	tree := reply.Results.Value(asTree)
	inheritMarks(tree, s.content())
	return tree.(Tree), nil
}

func (s *DictSource) content() Tree {
	if s.tree == nil {
		return nil
	}
	return s.tree()
}

// Format prints the id of the source and no value, whatever the verb.
func (s DictSource) Format(f fmt.State, _ rune) { formatSource(f, s.id) }
