// Package section fills and validates Go values, by a plan that is compiled once for each type.
//
// The core converts a section to the [Plan.Shape], [Plan.Bind] arranges the result by field, and
// [Plan.Apply] stores it in a target. Only the last step is repeated on every read.
package section

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.dagstack.dev/config/internal/rules"
)

type kind uint8

const (
	unsupportedKind kind = iota // an error only if the configuration has a value for it
	anyKind
	stringKind
	boolKind
	intKind
	uintKind
	floatKind
	durationKind
	textKind
	pointerKind
	sliceKind
	arrayKind
	mapKind
	structKind
)

// Plan says how to fill and validate one type.
type Plan struct {
	kind   kind
	typ    reflect.Type
	elem   *Plan   // of a pointer, slice, array or map
	key    *Plan   // of a map
	fields []field // of a struct
	keys   keys    // of a struct
	// nameMap gives the maps inside an `any` their type.
	nameMap func(map[string]any) any
	// hasValidate is set if the type has a Validate method, and needsCheck if there is such a
	// method or a rule anywhere inside it.
	hasValidate, needsCheck bool
}

type field struct {
	naming
	goName   string
	index    int
	plan     *Plan
	rules    *rules.Chain
	tag      reflect.StructTag
	embedded bool
	// An untagged embedded struct is a promoted field, which is inline. In a section a nested field
	// follows, which takes a map under the type's name.
	promoted, nested bool
	// unchecked is set by `validate:"-"`.
	unchecked bool
}

type validatable interface{ Validate() error }

// Compile makes the plan for t. It fails if a tag is malformed or two fields share a key.
// In the schema of a load, each field has only one place, which is where its default and its mask apply.
func Compile(t reflect.Type, isForLoad bool) (*Plan, error) {
	c := compiler{map[reflect.Type]*Plan{}, isForLoad}
	plan, err := c.compile(t)
	if err != nil {
		return nil, err
	}
	for _, p := range c.plans {
		if p.kind == structKind {
			if err := p.assignKeys(); err != nil {
				return nil, err
			}
		}
		if rest := p.keys.rest; isForLoad && rest != nil && rest.isSecret {
			return nil, fmt.Errorf("field %s of %s is an inline map, which has no key to be masked by", rest.goName, p.typ)
		}
		p.needsCheck = p.reachesCheck(map[*Plan]bool{})
	}
	return plan, nil
}

type compiler struct {
	// plans holds those begun so far, so that a recursive type ends.
	plans     map[reflect.Type]*Plan
	isForLoad bool
}

func (c compiler) compile(t reflect.Type) (plan *Plan, err error) {
	if known := c.plans[t]; known != nil {
		return known, nil
	}
	plan = &Plan{typ: t, kind: kindOf(t), nameMap: plainMap}
	plan.hasValidate = reflect.PointerTo(t).Implements(reflect.TypeFor[validatable]())
	c.plans[t] = plan
	switch plan.kind {
	case pointerKind, sliceKind, arrayKind:
		plan.elem, err = c.compile(t.Elem())
	case mapKind:
		if plan.key, err = c.compile(t.Key()); err != nil {
			return nil, err
		}
		if plan.elem, err = c.compile(t.Elem()); err != nil {
			return nil, err
		}
		if reflect.TypeFor[map[string]any]().ConvertibleTo(t) {
			// The maps inside a Tree are Trees.
			named := *plan.elem
			named.nameMap = func(m map[string]any) any { return reflect.ValueOf(m).Convert(t).Interface() }
			plan.elem = &named
		}
	case structKind:
		for i := range t.NumField() {
			if err := c.addField(plan, t.Field(i)); err != nil {
				return nil, fmt.Errorf("field %s of %s: %w", t.Field(i).Name, t, err)
			}
		}
	}
	return plan, err
}

func plainMap(m map[string]any) any { return m }

func kindOf(t reflect.Type) kind {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return durationKind
	case takesText(t):
		return textKind
	case decodesYAML(t):
		return unsupportedKind // filling it field by field would silently bypass its own decoder
	case zero.CanInt():
		return intKind
	case zero.CanUint():
		return uintKind
	case zero.CanFloat():
		return floatKind
	}
	switch t.Kind() {
	case reflect.String:
		return stringKind
	case reflect.Bool:
		return boolKind
	case reflect.Pointer:
		return pointerKind
	case reflect.Slice:
		return sliceKind
	case reflect.Array:
		return arrayKind
	case reflect.Map:
		return mapKind
	case reflect.Struct:
		return structKind
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return anyKind
		}
	}
	return unsupportedKind
}

func decodesYAML(t reflect.Type) bool {
	_, has := reflect.PointerTo(t).MethodByName("UnmarshalYAML")
	return has
}

func (c compiler) addField(owner *Plan, declared reflect.StructField) (err error) {
	f := field{naming: namingOf(declared), goName: declared.Name, index: declared.Index[0]}
	f.tag, f.embedded = declared.Tag, declared.Anonymous
	if f.skipped || !declared.IsExported() && !declared.Anonymous {
		return nil
	}
	if f.plan, err = c.compile(declared.Type); err != nil {
		return err
	}
	if f.inline && f.plan.kind != mapKind && f.inlined().kind != structKind {
		return fmt.Errorf("only a struct, a pointer to one or a map can be inline")
	}
	if tag := declared.Tag.Get("validate"); tag == "-" {
		f.unchecked = true
	} else if f.rules, err = rules.Compile(tag, declared.Type); err != nil {
		return err
	}
	inner := declared.Type
	if inner.Kind() == reflect.Pointer {
		inner = inner.Elem()
	}
	if f.embedded && !f.inline && f.origin == fromName && kindOf(inner) == structKind {
		promoted := f
		promoted.inline, promoted.promoted = true, true
		owner.fields = append(owner.fields, promoted)
		if f.nested = true; c.isForLoad {
			return nil
		}
	}
	owner.fields = append(owner.fields, f)
	return nil
}

// inlined gives the plan of the struct or map behind an inline field.
func (f *field) inlined() *Plan {
	if f.plan.kind == pointerKind && f.plan.elem != nil {
		return f.plan.elem
	}
	return f.plan
}

func (p *Plan) reachesCheck(seen map[*Plan]bool) bool {
	if p == nil || seen[p] {
		return false
	}
	seen[p] = true
	return p.hasValidate || p.elem.reachesCheck(seen) || slices.ContainsFunc(p.fields, func(f field) bool {
		return f.rules != nil || f.plan.reachesCheck(seen)
	})
}
