package config

import (
	"context"
	"fmt"

	"go.dagstack.dev/config/internal/native"
)

// builtIn is a source that the core reads, from a description.
type builtIn struct {
	// describe gives a new copy of the description. It is a function, because fmt cannot look inside one.
	describe func() Tree
	env      Getenv
}

// asBuiltIn goes by exact types, not by an interface: a type that embeds one may have its own Load.
func asBuiltIn(source Source) *builtIn {
	switch source.(type) {
	case *builtIn, *YamlFileSource, *JsonFileSource, *DirectorySource, *EnvSource:
		return source.(interface{ base() *builtIn }).base()
	default:
		return nil
	}
}

func (s *builtIn) base() *builtIn { return s }

func (s *builtIn) spec() Tree {
	if s.describe == nil {
		return Tree{}
	}
	return s.describe()
}

func (s *builtIn) set(key string, value any) {
	earlier := *s
	s.describe = func() Tree {
		spec := earlier.spec()
		spec[key] = value
		return spec
	}
}

// ID names the source, as in "yaml:app.yaml" or "env:APP_".
func (s *builtIn) ID() string {
	reply, err := runOnTree(native.Call{Op: native.SourceID}, s.spec(), false)
	if err != nil {
		return "invalid" // a name that is not UTF-8, which Load reports
	}
	return reply.Results.Text()
}

// Interpolate is false, because Load does its own substitution.
func (s *builtIn) Interpolate() bool { return false }

// Load reads the source, with no layer below it.
func (s *builtIn) Load(ctx context.Context) (Tree, error) {
	loaded, err := LoadFrom(ctx, []Source{s}, WithWatch(false))
	if err != nil {
		return nil, err
	}
	defer loaded.owner.engine.core.Free()
	defer loaded.view().root.Free()
	tree, err := loaded.Get("")
	if err != nil {
		return nil, err
	}
	if s.spec()["interpolate"] != false {
		markSubstituted(tree)
	}
	return tree.(Tree), nil
}

// Format prints the id of the source, whatever the verb.
func (s builtIn) Format(f fmt.State, _ rune) { formatSource(f, s.ID()) }

// fileSource takes the format "yaml", "json", or nil to go by the extension.
func fileSource(path string, format any, env Getenv) builtIn {
	return builtIn{func() Tree { return Tree{"kind": "file", "path": path, "format": format, "interpolate": true} }, env}
}

// YamlFileSource reads one YAML file.
type YamlFileSource struct{ builtIn }

// NewYamlFileSource gives a source for the YAML file at path.
func NewYamlFileSource(path string) *YamlFileSource { return NewYamlFileSourceWithEnv(path, nil) }

// NewYamlFileSourceWithEnv is [NewYamlFileSource] with variables from env.
func NewYamlFileSourceWithEnv(path string, env Getenv) *YamlFileSource {
	return &YamlFileSource{fileSource(path, "yaml", env)}
}

// WithoutInterpolation leaves the file's references as written, and returns s.
func (s *YamlFileSource) WithoutInterpolation() *YamlFileSource {
	s.set("interpolate", false)
	return s
}

// JsonFileSource reads one JSON file.
type JsonFileSource struct{ builtIn }

// NewJsonFileSource gives a source for the JSON file at path.
func NewJsonFileSource(path string) *JsonFileSource { return NewJsonFileSourceWithEnv(path, nil) }

// NewJsonFileSourceWithEnv is [NewJsonFileSource] with variables from env.
func NewJsonFileSourceWithEnv(path string, env Getenv) *JsonFileSource {
	return &JsonFileSource{fileSource(path, "json", env)}
}

// WithoutInterpolation leaves the file's references as written, and returns s.
func (s *JsonFileSource) WithoutInterpolation() *JsonFileSource {
	s.set("interpolate", false)
	return s
}

// DirectorySource reads files from one directory, which is chosen at the load.
type DirectorySource struct{ builtIn }

// NewDirectorySource gives a source that layers those of files that exist in "configs", lowest
// priority first. At least one must.
func NewDirectorySource(files ...string) *DirectorySource {
	return &DirectorySource{builtIn{describe: func() Tree {
		return Tree{"kind": "directory", "files": files, "interpolate": true}
	}}}
}

// WithDirEnv takes the directory from the variable name, if that is set, and returns s.
func (s *DirectorySource) WithDirEnv(name string) *DirectorySource {
	s.set("dir_env", name)
	return s
}

// WithDirs takes the first of dirs that exists in place of "configs", and returns s.
func (s *DirectorySource) WithDirs(dirs ...string) *DirectorySource {
	s.set("dirs", dirs)
	return s
}

// WithoutInterpolation leaves the files' references as written, and returns s.
func (s *DirectorySource) WithoutInterpolation() *DirectorySource {
	s.set("interpolate", false)
	return s
}

// EnvSource is environment variables as a layer: with the prefix "APP_", APP_DB_POOLSIZE overrides
// the lower layers' db.pool_size.
type EnvSource struct{ builtIn }

// NewEnvSource gives a source for the variables whose names start with prefix.
func NewEnvSource(prefix string) *EnvSource {
	return &EnvSource{builtIn{describe: func() Tree { return Tree{"kind": "env", "prefix": prefix} }}}
}
