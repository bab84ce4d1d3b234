package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// JSONSchema is a JSON Schema of draft 4 to 2020-12. The core checks a value against it, so the
// errors are those that every other language gives.
type JSONSchema struct {
	text string
	// byTarget maps the *schema of a target's type to the one that also has these checks.
	byTarget sync.Map
}

// NewJSONSchema compiles the JSON text of a schema.
func NewJSONSchema(text []byte) (*JSONSchema, error) {
	native.LinkJSONSchema()
	return compileJSONSchema(string(text), "")
}

// JSONSchemaFromFile reads a schema from a JSON or YAML file.
func JSONSchemaFromFile(path string) (*JSONSchema, error) {
	native.LinkJSONSchema()
	reply, err := run("jsonschema_read", path)
	if err != nil {
		return nil, err
	}
	return compileJSONSchema(reply.Str(), path)
}

func compileJSONSchema(text, file string) (*JSONSchema, error) {
	if _, err := run("jsonschema_compile", text, orNil(file)); err != nil {
		return nil, err
	}
	return &JSONSchema{text: text}, nil
}

// Into gives what to pass in the place of target, to [Reader.GetSection], [Config.OnSectionChange]
// or [WithSchema]. The value is checked against the schema and given its defaults, and then fills
// target as usual. Where the target has an `any`, a duration is its text.
func (j *JSONSchema) Into(target any) any { return checkedTarget{j, target} }

type checkedTarget struct {
	schema *JSONSchema
	target any
}

// around adds the checks to the schema of a target's type.
func (j *JSONSchema) around(own *schema) (*schema, *Error) {
	if j == nil {
		return nil, invalidArgument("the JSON Schema is nil")
	}
	if known, ok := j.byTarget.Load(own); ok {
		return known.(*schema), nil
	}
	reply, err := run("jsonschema_compile", j.text, nil, own.shape)
	if err != nil {
		return nil, err
	}
	known, _ := j.byTarget.LoadOrStore(own, &schema{own.plan, reply.Object(), newQuestion()})
	return known.(*schema), nil
}

// ExportSchema gives the JSON Schema of a struct, in the spelling that every language reads alike.
// defaults is what [WithSchema] takes. The schema has each `validate` rule that JSON Schema can
// express, and not the default of a secret.
func ExportSchema(defaults any) ([]byte, error) {
	native.LinkJSONSchema()
	value := reflect.Indirect(reflect.ValueOf(defaults))
	if value.Kind() != reflect.Struct {
		return nil, invalidArgument("the schema must be a struct or a pointer to one, not %s", describe(value))
	}
	plan, problem := section.Compile(value.Type(), true)
	if problem != nil {
		return nil, invalidArgument("%v", problem)
	}
	reply, err := run("jsonschema_export", plan.JSONSchema(pointerToCopy(value).Elem()))
	if err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	problem = json.Indent(&indented, []byte(reply.Str()+"\n"), "", "  ")
	return indented.Bytes(), problem
}
