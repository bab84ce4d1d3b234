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
	Schema  string
	Default json.RawMessage
	Value   json.RawMessage
}

// driver holds the last configuration loaded, and the sources it was given.
type driver struct {
	config  *config.Config
	sources []config.Source
}

func main() {
	var d driver
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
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
	switch {
	case err == nil:
		return object{"ok": result}
	case !errors.As(err, &failure):
		return object{"fault": err.Error()}
	}
	var chain []any
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		chain = append(chain, cause)
	}
	return object{"error": object{
		"reason": failure.Reason, "path": failure.Path, "details": failure.Details,
		"source_id": orNull(failure.SourceID), "line": orNull(failure.Line), "column": orNull(failure.Column),
		"printed": printed(chain),
	}}
}

func (d *driver) handle(req request) (any, error) {
	switch {
	case req.Op == "set_env":
		return nil, setEnv(req.Vars)
	case req.Op == "load":
		return d.load(req)
	case req.Op == "canonical_json" && req.Path == nil:
		return canonical(decodeRaw(req.Value))
	case d.config == nil:
		return nil, errors.New("no configuration is loaded")
	}
	reader := d.config.Reader
	for _, path := range req.Scope {
		var err error
		if reader, err = reader.Scope(path); err != nil {
			return nil, err
		}
	}
	if req.Op == "printed" {
		things := []any{d.config, *d.config, reader}
		for _, source := range d.sources {
			things = append(things, source)
		}
		return printed(things), nil
	}
	return read(reader, req)
}

func read(r *config.Reader, req request) (any, error) {
	var path string
	if req.Path != nil {
		path = *req.Path
	}
	switch req.Op {
	case "has":
		return r.Has(path), nil
	case "get":
		return encoded(r.Get(path))
	case "get_list":
		return encoded(r.GetList(path))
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
	case "get_section":
		target := schemas[req.Schema]()
		return encoded(target, r.GetSection(path, target))
	case "snapshot":
		if tree := r.Snapshot(); tree != nil {
			return encode(tree), nil
		}
		// Snapshot gives maps only, and refers its callers to Explain for any other scope.
		explanation, err := r.Explain("")
		return encoded(explanation.Value, err)
	case "explain":
		explanation, err := r.Explain(path)
		return encodeExplanation(explanation), err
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
