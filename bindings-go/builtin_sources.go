package config

import (
	"context"
	"fmt"
	"maps"

	"go.dagstack.dev/config/internal/native"
)

// description gives the options of something that the core builds. It is a function, because fmt
// cannot look inside one, and the options may hold a credential.
type description func() Tree

func described(spec Tree) description { return func() Tree { return spec } }

// spec gives the options, which must not be changed.
func (d description) spec() Tree {
	if d == nil {
		return Tree{}
	}
	return d()
}

func (d *description) set(key string, value any) {
	spec := maps.Clone(d.spec())
	spec[key] = value
	*d = described(spec)
}

// setEntry adds one entry to the map under key.
func (d *description) setEntry(key, name, value string) {
	entries := Tree{}
	earlier, _ := d.spec()[key].(Tree)
	maps.Copy(entries, earlier)
	entries[name] = value
	d.set(key, entries)
}

// invalidID is the id of a source whose options a load would refuse.
const invalidID = "invalid"

// builtIn is a source that the core reads.
type builtIn struct {
	description
	env Getenv
	// made is set for a layer of Vault or of a store, in place of a description: its handle, or else its *Error.
	made any
}

// asBuiltIn goes by exact types, not by an interface: a type that embeds one may have its own Load.
func asBuiltIn(source Source) *builtIn {
	switch source.(type) {
	case *builtIn, *YamlFileSource, *JsonFileSource, *TomlFileSource, *DirectorySource, *EnvSource, *VaultLayer, *StoreSource:
	default:
		if !isRemoteSource(source) {
			return nil
		}
	}
	return source.(interface{ base() *builtIn }).base()
}

func (s *builtIn) base() *builtIn { return s }

// layerOf gives the source that a command made.
func layerOf(reply native.Reply, err *Error) builtIn {
	if err != nil {
		return builtIn{made: err}
	}
	return builtIn{made: reply.Object()}
}

// argument gives the source as the core takes it.
func (s *builtIn) argument() any {
	if s.made != nil {
		return s.made
	}
	return s.spec()
}

// ID names the source, as in "yaml:app.yaml" or "env:APP_". It holds no credential.
func (s *builtIn) ID() string {
	reply, err := run("source_id", s.argument())
	if err != nil {
		return invalidID
	}
	return reply.Str()
}

// Interpolate is false, because Load does its own substitution.
func (s *builtIn) Interpolate() bool { return false }

// Load reads the source, with no layer below it. Each secret reference is a [SecretRef].
func (s *builtIn) Load(ctx context.Context) (Tree, error) {
	h := newHost(processEnvironment, nil)
	return h.callUntil(ctx, loadStopped).loadTree(s.spec()["interpolate"] != false, h.addSource(s))
}

// Format prints the id of the source, whatever the verb.
func (s builtIn) Format(f fmt.State, _ rune) { formatSource(f, s.ID()) }

// fileSource takes the format "yaml", "json", "toml", or nil to go by the extension.
func fileSource(path string, format any, env Getenv) builtIn {
	return builtIn{description: described(Tree{"kind": "file", "path": path, "format": format, "interpolate": true}), env: env}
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

// TomlFileSource reads one TOML file.
type TomlFileSource struct{ builtIn }

// NewTomlFileSource gives a source for the TOML file at path.
func NewTomlFileSource(path string) *TomlFileSource { return NewTomlFileSourceWithEnv(path, nil) }

// NewTomlFileSourceWithEnv is [NewTomlFileSource] with variables from env.
func NewTomlFileSourceWithEnv(path string, env Getenv) *TomlFileSource {
	return &TomlFileSource{fileSource(path, "toml", env)}
}

// WithoutInterpolation leaves the file's references as written, and returns s.
func (s *TomlFileSource) WithoutInterpolation() *TomlFileSource {
	s.set("interpolate", false)
	return s
}

// DirectorySource reads files from one directory, which is chosen at the load.
type DirectorySource struct{ builtIn }

// NewDirectorySource gives a source that layers those of files that exist in "configs", lowest
// priority first. At least one must.
func NewDirectorySource(files ...string) *DirectorySource {
	return &DirectorySource{builtIn{description: described(Tree{"kind": "directory", "files": files, "interpolate": true})}}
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
	return &EnvSource{builtIn{description: described(Tree{"kind": "env", "prefix": prefix})}}
}
