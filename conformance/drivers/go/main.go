// The conformance driver for Go. The protocol is in conformance/README.md.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"

	"go.dagstack.dev/config"
)

type object = map[string]any

type request struct {
	Op      string
	Path    *string
	Paths   []string
	Sources []sourceSpec
	Env     map[string]string
	Vars    map[string]*string
	Scope   []string
	Schema  json.RawMessage // a name for a section, a VALUE for a store
	Default json.RawMessage
	Value   json.RawMessage

	Watch      *bool
	LooseKeys  bool     `json:"loose_keys"`
	ExactKeys  []string `json:"exact_keys"`
	MaskedKeys []string `json:"masked_keys"`
	Args       []string
	Frozen     []string

	EnvFile     []string `json:"env_file"`
	EnvPrefix   *string  `json:"env_prefix"`
	StrictKeys  bool     `json:"strict_keys"`
	Interpolate *bool

	Name, From, ID string
	Then           *request
	Tree           json.RawMessage
	Fail           any // a flag for a callback, a message for a source
	Push           bool

	SecretSources  []sourceSpec `json:"secret_sources"`
	IncludeSecrets bool         `json:"include_secrets"`
	Scheme         string
	Answer         *secretAnswer

	Key         string
	CustomerID  string   `json:"customer_id"`
	CustomerIDs []string `json:"customer_ids"`
	Definition  config.FlagDefinition
	Attributes  object
	Otherwise   any
	Killed      *bool
	Records     []object
	Needs       string

	storeRequest
}

func (r request) path() string {
	if r.Path == nil {
		return ""
	}
	return *r.Path
}

func (r request) schema() schema { return schemaFor(decodeRaw(r.Schema).(string)) }

// driver holds the last configuration loaded, and what was made for it or from it.
type driver struct {
	config *config.Config
	// settings reads the type of the load's schema.
	settings func(*config.Reader) (any, error)
	// made is each object that was made for the load, or held since, to be printed.
	made     []any
	secrets  map[string]config.SecretSource
	flags    map[string]flagReader
	custom   map[string]*customSource
	readers  map[string]*config.Reader
	restores map[string]func() error
	// subscribers is a map from names to *subscriber, which callbacks use too.
	subscribers *sync.Map
}

func main() {
	config.EnableSopsKMS()
	var d driver
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	os.Stdout = nil // A load may print its help, which is no reply.
	for {
		var req request
		if err := in.Decode(&req); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := out.Encode(d.reply(req)); err != nil {
			log.Fatal(err)
		}
	}
}

func (d *driver) reply(req request) (reply object) {
	defer func() {
		if panicked := recover(); panicked != nil {
			reply = object{"fault": fmt.Sprint("panic: ", panicked)}
		}
	}()
	result, err := d.handle(req)
	var failure *config.Error
	var storeFailure *config.StoreError
	switch {
	case err == nil:
		return object{"ok": result}
	case errors.As(err, &storeFailure):
		return object{"store_error": encodeStoreError(storeFailure)}
	case !errors.As(err, &failure):
		return object{"fault": err.Error()}
	}
	return object{"error": encodeError(failure)}
}

func encodeError(failure *config.Error) object {
	var chain []any
	for err := error(failure); err != nil; err = errors.Unwrap(err) {
		chain = append(chain, err)
	}
	var cause object
	if inner, ok := failure.Wrapped.(*config.Error); ok {
		cause = encodeError(inner)
	}
	return object{
		"reason": failure.Reason, "path": failure.Path, "details": failure.Details,
		"source_id": orNull(failure.SourceID), "line": orNull(failure.Line), "column": orNull(failure.Column),
		"printed": printed(chain), "cause": cause,
	}
}

func (d *driver) handle(req request) (any, error) {
	switch {
	case req.Op == "set_env":
		return nil, setEnv(req.Vars)
	case req.Op == "chdir":
		return nil, os.Chdir(req.path())
	case req.Op == "load":
		return d.load(req)
	case req.Op == "canonical_json" && req.Path == nil:
		return canonical(decodeRaw(req.Value))
	case req.Op == "check_rollback":
		return checkRollback(req), nil
	case req.Op == "warnings":
		return warnings.all(), nil
	case strings.HasPrefix(req.Op, "store_"):
		return d.storeRequest(req)
	case d.config == nil:
		return nil, errors.New("no configuration is loaded")
	}
	return d.live(req)
}

// reading handles the requests that are made on a reader.
func (d *driver) reading(req request) (any, error) {
	reader := d.config.Reader
	if req.From != "" {
		reader = d.readers[req.From]
	}
	for _, path := range req.Scope {
		var err error
		if reader, err = reader.Scope(path); err != nil {
			return nil, err
		}
	}
	switch req.Op {
	case "printed":
		return printed(append([]any{d.config, *d.config, reader}, d.made...)), nil
	case "settings":
		return d.settings(reader)
	case "view":
		d.readers[req.Name] = reader.View()
		return nil, nil
	case "hold_scope":
		scope, err := reader.Scope(req.path())
		d.readers[req.Name] = scope
		return nil, err
	default:
		return read(reader, req)
	}
}

func read(r *config.Reader, req request) (any, error) {
	path := req.path()
	switch req.Op {
	case "has":
		return r.Has(path), nil
	case "get":
		return getTyped(path, req.Default, r.Get, r.GetDefault)
	case "get_list":
		return getTyped(path, req.Default, r.GetList, r.GetListDefault)
	case "get_string":
		return getTyped(path, req.Default, r.GetString, r.GetStringDefault)
	case "get_int":
		return getTyped(path, req.Default, r.GetInt, r.GetIntDefault)
	case "get_number":
		return getTyped(path, req.Default, r.GetNumber, r.GetNumberDefault)
	case "get_bool":
		return getTyped(path, req.Default, r.GetBool, r.GetBoolDefault)
	case "get_duration":
		return getTyped(path, req.Default, r.GetDuration, r.GetDurationDefault)
	case "get_bytes":
		return getTyped(path, req.Default, r.GetBytes, r.GetBytesDefault)
	case "get_section":
		s := req.schema()
		target := s.target()
		return encoded(target, r.GetSection(path, s.argument(target)))
	case "snapshot":
		var opts []config.SnapshotOption
		if req.IncludeSecrets {
			opts = append(opts, config.WithIncludeSecrets())
		}
		if tree := r.Snapshot(opts...); tree != nil {
			return encode(tree), nil
		}
		// Snapshot gives maps only, and refers its callers to Explain for any other scope.
		explanation, err := r.Explain("")
		return encoded(explanation.Value, err)
	case "explain":
		explanation, err := r.Explain(path)
		return encodeExplanation(explanation), err
	case "version":
		return encode(int64(r.Version())), nil
	case "source_ids":
		return r.SourceIDs(), nil
	case "canonical_json":
		value, err := r.Get(path)
		if err != nil {
			return nil, err
		}
		return canonical(value)
	default:
		return nil, fmt.Errorf("unknown op %q", req.Op)
	}
}

func getTyped[T any](path string, fallback json.RawMessage, get func(string) (T, error), getOr func(string, T) (T, error)) (any, error) {
	if fallback == nil {
		return encoded(get(path))
	}
	return encoded(getOr(path, convert[T](decodeRaw(fallback))))
}

func canonical(value any) (any, error) {
	text, err := config.CanonicalJSON(value)
	return string(text), err
}

func setEnv(vars map[string]*string) (err error) {
	for name, value := range vars {
		if value == nil {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, *value))
		}
	}
	return err
}

func printed(things []any) string {
	var text strings.Builder
	for _, thing := range things {
		fmt.Fprintf(&text, "%v\n%+v\n%#v\n", thing, thing, thing)
	}
	return text.String()
}
