package config

import (
	"reflect"
	"sync"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// GetSection fills target, a pointer to a struct or to any other type, from the value at path.
//
// A field's key is named by the first of its `yaml`, `mapstructure`, `koanf` and `json` tags. Unless
// `yaml` names it, the field also takes its own name in any case and with any separators, so PoolSize
// reads pool_size. The fields of an untagged embedded struct join those of the outer one.
//
// Strings convert to the field's type as in the getters, at any depth. A field may be a
// [time.Duration], a [net/url.URL], a [time.Location] or an [encoding.TextUnmarshaler];
// only a pointer or an `any` takes null. Unknown
// keys are ignored, and where a field's key is absent the target's value stays, as a default. A map
// that the configuration has keeps only the configuration's keys. An absent section is [ReasonMissing],
// unless target is a struct that holds a default, and none of its fields has the rule "required".
//
// Then `validate` tags are enforced and `Validate() error` methods called, innermost first. The error
// lists every failing field, and on failure target is unchanged.
func (r *Reader) GetSection(path string, target any) error {
	s, value, err := schemaOfTarget(target)
	if err != nil {
		return err
	}
	v := r.view()
	if issues, ok := s.fill(v, path, value); !ok {
		return s.failure(v, path, issues)
	}
	return nil
}

// schemaOfTarget also gives what target points to.
func schemaOfTarget(target any) (*schema, reflect.Value, *Error) {
	if checked, ok := target.(checkedTarget); ok {
		s, value, err := schemaOfTarget(checked.target)
		if err == nil {
			s, err = checked.schema.around(s)
		}
		return s, value, err
	}
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, pointer, invalidArgument("the target of a section must be a non-nil pointer, not %s", describe(pointer))
	}
	s, err := schemaOf(pointer.Elem())
	return s, pointer.Elem(), err
}

func describe(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Invalid, reflect.Pointer:
		return "nil"
	default:
		return v.Type().String()
	}
}

// schema is what is worked out once for each type of target.
type schema struct {
	plan     *section.Plan
	shape    *native.Object
	question question
}

var (
	// These map a reflect.Type to its *schema.
	zeroSchemas, presetSchemas sync.Map
	schemaCount                atomic.Uint32
)

func newQuestion() question { return firstSection + question(schemaCount.Add(1)) }

func schemaOf(target reflect.Value) (*schema, *Error) {
	t, schemas, hasPresets := target.Type(), &zeroSchemas, !target.IsZero()
	if hasPresets {
		schemas = &presetSchemas
	}
	if known, ok := schemas.Load(t); ok {
		return known.(*schema), nil
	}
	plan, problem := section.Compile(t, false)
	if problem != nil {
		return nil, invalidArgument("%v", problem)
	}
	reply, err := run("shape", plan.Shape(hasPresets))
	if err != nil {
		return nil, err
	}
	known, _ := schemas.LoadOrStore(t, &schema{plan, reply.Object(), newQuestion()})
	return known.(*schema), nil
}

// fill leaves target unchanged unless it succeeds. The issues are only those that Go found.
func (s *schema) fill(v view, path string, target reflect.Value) (_ []section.Issue, ok bool) {
	a := s.ask(v, path)
	if a.state == failed {
		return nil, false
	}
	converted := a.word != 0
	issues := s.plan.Apply(a.other.(*section.Node), target, converted)
	return issues, converted && len(issues) == 0
}

func (s *schema) ask(v view, path string) *answer {
	if known := v.recall(s.question, path); known != nil {
		return known
	}
	return s.askCore(v, path)
}

func (s *schema) askCore(v view, path string) *answer {
	reply, err := read(native.Section, v.coreReader(), s.shape, path, 0)
	if err != nil {
		return v.remember(s.question, path, answer{state: failed, other: err}, len(reply.Results))
	}
	var a answer
	if reply.Bool() {
		a.word = 1
	}
	node := s.plan.Bind(reply.Results)
	a.other = &node
	return v.remember(s.question, path, a, len(reply.Results)+node.Size())
}

// failure has the core merge Go's issues with its own, place them and mask them.
func (s *schema) failure(v view, path string, issues []section.Issue) *Error {
	if a := s.ask(v, path); a.state == failed {
		return a.err().(*Error)
	}
	var c call
	_, err := run("refuse_section", v.coreReader(), path, s.shape, c.reported(issues))
	return c.restoreCause(err)
}

// reported gives the issues as the core takes them, and keeps their causes.
func (c *call) reported(issues []section.Issue) (list []any) {
	for _, issue := range issues {
		var steps []any
		for _, step := range issue.Path {
			if step.IsIndex {
				steps = append(steps, step.Index)
			} else {
				steps = append(steps, label(step.Key))
			}
		}
		list, c.causes = append(list, []any{steps, label(issue.Message)}), append(c.causes, issue.Cause)
	}
	return list
}
