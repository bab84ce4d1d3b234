package section

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type keywords = map[string]any

// JSONSchema describes the type, with the defaults that presets holds. The core respells it afterwards.
func (p *Plan) JSONSchema(presets reflect.Value) string {
	var e exporter
	root, definitions := e.value(p, presets, nil), keywords{}
	// Describing one recursive type may find another.
	for i := 0; i < len(e.recursive); i++ {
		definitions[strconv.Itoa(i)] = e.zero(e.recursive[i], nil)
		root["$defs"] = definitions
	}
	return string(toJSON(root))
}

type exporter struct {
	// enclosing has the types that are being described, and recursive those met inside themselves.
	enclosing, recursive []*Plan
}

func (e *exporter) zero(p *Plan, rules []string) keywords {
	return e.value(p, reflect.New(p.typ).Elem(), rules)
}

// value describes a value with these `validate` rules.
func (e *exporter) value(p *Plan, presets reflect.Value, rules []string) keywords {
	if slices.Contains(e.enclosing, p) && p.typ.Name() != "" {
		if !slices.Contains(e.recursive, p) {
			e.recursive = append(e.recursive, p)
		}
		return keywords{"$ref": "#/$defs/" + strconv.Itoa(slices.Index(e.recursive, p))}
	}
	e.enclosing = append(e.enclosing, p)
	defer func() { e.enclosing = e.enclosing[:len(e.enclosing)-1] }()

	own, inner := rules, []string(nil)
	if dive := slices.Index(rules, "dive"); dive >= 0 {
		own, inner = rules[:dive], rules[max(dive, slices.Index(rules, "endkeys"))+1:]
	}
	switch p.kind {
	case pointerKind:
		if presets.IsNil() {
			presets = reflect.New(p.elem.typ)
		}
		// On a pointer these words are about nil, and not about a zero behind it.
		isAboutNil := func(rule string) bool { return rule == "required" || rule == "omitempty" }
		behind := append(slices.DeleteFunc(slices.Clone(own), isAboutNil), rules[len(own):]...)
		schema := e.value(p.elem, presets.Elem(), behind)
		if slices.Contains(own, "required") {
			return schema
		}
		return keywords{"anyOf": []any{schema, keywords{"type": "null"}}}
	case structKind:
		return e.record(p, presets)
	case sliceKind, arrayKind:
		return p.constrain(keywords{"type": "array", "items": e.zero(p.elem, inner)}, own)
	case mapKind:
		return p.constrain(keywords{"type": "object", "additionalProperties": e.zero(p.elem, inner)}, own)
	default:
		return p.constrain(p.scalarSchema(), own)
	}
}

func (e *exporter) record(p *Plan, presets reflect.Value) keywords {
	properties, required := keywords{}, []string{}
	for _, s := range p.keys.shown {
		preset := p.valueOf(s, presets)
		known, schema := s.settingsFacts(preset), e.value(s.plan, preset, strings.Split(s.tag.Get("validate"), ","))
		if *known.Required || !known.Filled && preset.IsZero() && s.refuses(preset, presets) {
			required = append(required, s.shownKey)
		} else if known.Default != nil {
			schema["default"] = known.Default
		}
		if known.Description != "" {
			schema["description"] = known.Description
		}
		if known.Secret {
			schema["writeOnly"] = true
		}
		if known.Variables != nil {
			schema["x-variables"] = known.Variables
		}
		properties[s.shownKey] = schema
	}
	schema := keywords{"type": "object", "properties": properties, "required": required}
	if rest := p.keys.rest; rest != nil {
		schema["additionalProperties"] = e.zero(rest.plan.elem, nil)
	}
	return schema
}

// refuses reports whether the field's own rules refuse v, as "min=1" does a zero.
func (f *field) refuses(v, owner reflect.Value) bool {
	if f.rules == nil {
		return false
	}
	complaint, _ := f.rules.Check(v, owner)
	return complaint != ""
}

func (p *Plan) scalarSchema() keywords {
	switch p.kind {
	case stringKind, textKind:
		return keywords{"type": "string"}
	case boolKind:
		return keywords{"type": "boolean"}
	case floatKind:
		return keywords{"type": "number"}
	case durationKind:
		return keywords{"type": "string", "format": "duration"}
	case intKind:
		if p.isByteSize() {
			return keywords{"type": "integer", "format": "byte-size"}
		}
		limit := int64(math.MaxInt64) >> (64 - p.typ.Bits())
		return keywords{"type": "integer", "minimum": -limit - 1, "maximum": limit}
	case uintKind:
		return keywords{"type": "integer", "minimum": 0, "maximum": uint64(math.MaxUint64) >> (64 - p.typ.Bits())}
	default:
		return keywords{}
	}
}

// constrain adds the rules that JSON Schema can express.
func (p *Plan) constrain(schema keywords, rules []string) keywords {
	formats := map[string]string{"url": "uri", "email": "email", "ipv4": "ipv4", "ipv6": "ipv6"}
	units := map[kind]string{stringKind: "Length", sliceKind: "Items", arrayKind: "Items", mapKind: "Properties"}
	unit, isSized := units[p.kind]
	isNumber := slices.Contains([]kind{intKind, uintKind, floatKind, durationKind}, p.kind)
	// bound sets one limit. A length has no exclusive keyword, so step moves it by one.
	bound := func(side, param string, step int) {
		if length, err := strconv.Atoi(param); isSized && err == nil {
			schema[side+unit] = max(length+step, 0)
		} else if number := p.parameter(param); isNumber && number != nil && step == 0 {
			schema[side+"imum"] = number
		} else if isNumber && number != nil {
			schema["exclusiveM"+side[1:]+"imum"] = number
		}
	}
	refusesZero := false
	for _, rule := range rules {
		name, param, _ := strings.Cut(rule, "=")
		switch {
		case strings.Contains(rule, "|"):
		case name == "min" || name == "gte":
			bound("min", param, 0)
			refusesZero = refusesZero || !strings.HasPrefix(param, "-") && strings.ContainsAny(param, "123456789")
		case name == "gt":
			bound("min", param, 1)
			refusesZero = refusesZero || !strings.HasPrefix(param, "-")
		case name == "max" || name == "lte":
			bound("max", param, 0)
		case name == "lt":
			bound("max", param, -1)
		case name == "len":
			bound("min", param, 0)
			bound("max", param, 0)
			refusesZero = param != "0"
		case name == "oneof" && (isNumber || p.kind == stringKind):
			var values []any
			for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(param, -1) {
				values = append(values, p.parameter(strings.Trim(word, "'")))
			}
			schema["enum"], refusesZero = values, true
		case rule == "unique" && unit == "Items":
			schema["uniqueItems"] = true
		case formats[rule] != "" && p.kind == stringKind:
			schema["format"], refusesZero = formats[rule], true
		}
	}
	var zero any = ""
	if isNumber {
		zero = 0
	}
	switch {
	case !isNumber && p.kind != stringKind:
	case slices.Contains(rules, "omitempty") && refusesZero && p.kind == durationKind:
		return keywords{"anyOf": []any{schema, keywords{"const": "0s"}}}
	case slices.Contains(rules, "omitempty") && refusesZero:
		return keywords{"anyOf": []any{schema, keywords{"const": zero}}}
	case !slices.Contains(rules, "required") || refusesZero:
	case p.kind == stringKind:
		schema["minLength"] = 1
	default:
		schema["not"] = keywords{"const": zero}
	}
	return schema
}

// parameter reads a rule's parameter as a value of the type, with a duration in milliseconds. It gives nil if it is none.
func (p *Plan) parameter(text string) any {
	if p.kind == stringKind {
		return text
	}
	whole, notWhole := strconv.ParseInt(text, 0, 64)
	if span, err := time.ParseDuration(text); p.kind == durationKind && (err == nil || notWhole == nil) {
		return float64(span+time.Duration(whole)) / float64(time.Millisecond)
	} else if notWhole == nil {
		return whole
	} else if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
		return number
	}
	return nil
}
