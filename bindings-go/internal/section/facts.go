package section

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// facts is what the core's shape says of a field beside its type.
type facts struct {
	Required    *bool           `json:"required,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
	Secret      bool            `json:"secret,omitempty"`
	Formatted   bool            `json:"formatted,omitempty"`
	Variables   []string        `json:"variables,omitempty"`
	AliasOf     string          `json:"alias_of,omitempty"`
	// Filled has the core supply the default. A preset needs no such help, as the target holds it.
	Filled bool `json:"filled,omitempty"`
}

// sectionFacts says only whether the field is secret, and whether it has a default, which lets a
// whole section be absent.
func (f *keyedField) sectionFacts(hasPresets bool) facts {
	known := facts{Secret: f.isSecret}
	if f.hasDefault(hasPresets) {
		known.Required = new(bool)
	}
	return known
}

// hasDefault takes a zero scalar for a default only in a target with presets. Otherwise a misspelt
// path would read as zeros.
func (f *field) hasDefault(hasPresets bool) bool {
	switch {
	case f.rules != nil && f.rules.IsRequired:
		return false
	case f.plan.kind == structKind:
		return !slices.ContainsFunc(f.plan.fields, func(inner field) bool { return !inner.hasDefault(hasPresets) })
	default:
		return hasPresets || slices.Contains([]kind{pointerKind, sliceKind, mapKind, anyKind}, f.plan.kind)
	}
}

// settingsFacts gives all the facts of a field of a load's schema, which holds preset.
func (f *keyedField) settingsFacts(preset reflect.Value) facts {
	known := facts{Description: f.tag.Get("help"), Secret: f.isSecret, Formatted: f.inlined().kind == textKind}
	if name, _, _ := strings.Cut(f.tag.Get("env"), ","); name != "" && name != "-" {
		known.Variables = []string{name}
	}
	isRequired := false
	switch text, hasDefault := f.tag.Lookup("default"); {
	case hasDefault && preset.IsZero():
		known.Default, known.Filled = toJSON(text), true
	case f.plan.kind == structKind:
		isRequired = true // the core then reads an absent one as empty, and its fields have their own facts
	case f.inlined().kind == structKind && !preset.IsZero():
		known.Default, known.Filled = toJSON(struct{}{}), true
	case f.rules != nil && f.rules.IsRequired && preset.IsZero():
		isRequired = true
	default:
		if value, ok := f.plan.written(preset, 0); ok {
			known.Default = toJSON(value)
		}
	}
	known.Required = &isRequired
	return known
}

// toJSON gives nil for a value that JSON cannot hold.
func toJSON(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// deepestPreset ends the walk of a preset that has a cycle.
const deepestPreset = 32

// written gives v as a file would write it, if one could.
func (p *Plan) written(v reflect.Value, depth int) (_ any, ok bool) {
	if depth == deepestPreset {
		return nil, false
	}
	switch p.kind {
	case stringKind:
		return v.String(), true
	case boolKind:
		return v.Bool(), true
	case intKind:
		return v.Int(), true
	case uintKind:
		return v.Uint(), true
	case floatKind:
		if p.typ.Bits() == 32 {
			return float32(v.Float()), true
		}
		return v.Float(), true
	case durationKind:
		return time.Duration(v.Int()).String(), true
	case textKind:
		return textOf(v)
	case anyKind:
		return v.Interface(), true
	case pointerKind:
		if v.IsNil() {
			return nil, true
		}
		return p.elem.written(v.Elem(), depth+1)
	case sliceKind, arrayKind:
		items := make([]any, v.Len())
		for i := range items {
			if items[i], ok = p.elem.written(v.Index(i), depth+1); !ok {
				return nil, false
			}
		}
		return items, true
	case mapKind, structKind:
		return p.writtenEntries(v, depth+1)
	default:
		return nil, false
	}
}

func (p *Plan) writtenEntries(v reflect.Value, depth int) (_ any, ok bool) {
	entries := map[string]any{}
	if p.kind == structKind {
		for _, s := range p.keys.shown {
			if entries[s.shownKey], ok = s.plan.written(p.valueOf(s, v), depth); !ok {
				return nil, false
			}
		}
		return entries, true
	}
	for entry := v.MapRange(); entry.Next(); {
		key, isWritten := p.key.written(entry.Key(), depth)
		value, ok := p.elem.written(entry.Value(), depth)
		if !isWritten || !ok {
			return nil, false
		}
		entries[fmt.Sprint(key)] = value
	}
	return entries, true
}

// textOf gives the text of v only if that reads back as v. A type that holds a secret may print a mask.
func textOf(v reflect.Value) (any, bool) {
	// Not every type can print its zero value.
	defer func() { _ = recover() }()
	copied, again := reflect.New(v.Type()), reflect.New(v.Type())
	copied.Elem().Set(v)
	marshaler, ok := AsText(copied.Interface()).(encoding.TextMarshaler)
	if !ok {
		return nil, false
	}
	text, err := marshaler.MarshalText()
	if err != nil || unmarshalText(string(text), again.Elem()) != nil {
		return nil, false
	}
	return string(text), reflect.DeepEqual(copied.Interface(), again.Interface())
}

// valueOf gives a field of the struct v, which is zero if a pointer on the way to it is nil.
func (p *Plan) valueOf(s *keyedField, v reflect.Value) reflect.Value {
	for _, at := range s.route {
		if v = reflect.Indirect(v); !v.IsValid() {
			return reflect.Zero(s.plan.typ)
		}
		v, p = v.Field(p.fields[at].index), p.fields[at].inlined()
	}
	return v
}
