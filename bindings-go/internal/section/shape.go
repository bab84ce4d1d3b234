package section

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Shape describes, in the core's JSON grammar, what each value must be converted to.
// hasPresets says whether the target is other than zero.
func (p *Plan) Shape(hasPresets bool) string {
	w := shapeWriter{numbers: map[*Plan]int{}, hasPresets: hasPresets}
	w.reference(p)
	return "[" + strings.Join(w.shapes, ",") + "]"
}

// SettingsShape is the shape of a load's schema, with its tags, and with the defaults that presets holds.
func (p *Plan) SettingsShape(presets reflect.Value) string {
	w := shapeWriter{numbers: map[*Plan]int{}, isForLoad: true}
	w.withPresets(p, presets)
	return "[" + strings.Join(w.shapes, ",") + "]"
}

// shapeWriter gives each plan one element of the array, and refers to it by number.
type shapeWriter struct {
	numbers               map[*Plan]int
	shapes                []string
	isForLoad, hasPresets bool
	// enclosing has the structs whose presets are being written, since those may have a cycle.
	enclosing []*Plan
}

// withPresets gives a struct that holds presets an element of its own, as others of its type have other defaults.
func (w *shapeWriter) withPresets(p *Plan, presets reflect.Value) string {
	switch {
	case presets.IsZero() || slices.Contains(w.enclosing, p):
	case p.kind == pointerKind && p.elem.kind == structKind:
		return `{"nullable":` + w.withPresets(p.elem, presets.Elem()) + "}"
	case p.kind == structKind:
		number := len(w.shapes)
		w.shapes, w.enclosing = append(w.shapes, ""), append(w.enclosing, p)
		shape := w.record(p, presets)
		w.shapes[number], w.enclosing = shape, w.enclosing[:len(w.enclosing)-1]
		return fmt.Sprintf(`{"ref":%d}`, number)
	}
	return w.reference(p)
}

func (w *shapeWriter) reference(p *Plan) string {
	number, known := w.numbers[p]
	if !known {
		number = len(w.shapes)
		w.numbers[p] = number
		w.shapes = append(w.shapes, "")
		shape := w.define(p)
		w.shapes[number] = shape
	}
	return fmt.Sprintf(`{"ref":%d}`, number)
}

func (w *shapeWriter) define(p *Plan) string {
	switch p.kind {
	case stringKind:
		return `"string"`
	case boolKind:
		return `"bool"`
	case floatKind:
		return `"number"`
	case durationKind:
		return `"duration"`
	case textKind:
		return `"text"`
	case intKind:
		if p.isByteSize() {
			return `"byte_size"`
		}
		limit := int64(math.MaxInt64) >> (64 - p.typ.Bits())
		return fmt.Sprintf(`{"int_range":[%d,%d]}`, -limit-1, limit)
	case uintKind:
		return fmt.Sprintf(`{"int_range":[0,%d]}`, uint64(math.MaxUint64)>>(64-p.typ.Bits()))
	case pointerKind:
		return `{"nullable":` + w.reference(p.elem) + "}"
	case sliceKind, arrayKind:
		return `{"list":` + w.reference(p.elem) + "}"
	case mapKind:
		return `{"map":` + w.reference(p.elem) + "}"
	case structKind:
		return w.record(p, reflect.Zero(p.typ))
	default:
		return `"any"`
	}
}

// isByteSize goes by the type's name, since package config imports this one.
func (p *Plan) isByteSize() bool {
	return p.typ.Name() == "ByteSize" && p.typ.PkgPath() == "go.dagstack.dev/config"
}

func (w *shapeWriter) record(p *Plan, presets reflect.Value) string {
	var fields, loose []string
	add := func(key, form string, known facts) {
		fields = append(fields, "["+string(toJSON(key))+","+form+","+string(toJSON(known))+"]")
	}
	for _, s := range p.keys.shown {
		if !w.isForLoad {
			add(s.shownKey, w.reference(s.plan), s.sectionFacts(w.hasPresets))
			continue
		}
		preset := p.valueOf(s, presets)
		add(s.shownKey, w.withPresets(s.plan, preset), s.settingsFacts(preset))
		if found, _ := p.keys.find(s.name); found == s && s.name != looseName(s.shownKey) {
			add(s.name, w.reference(s.plan), facts{AliasOf: s.shownKey})
		}
	}
	for name, s := range p.keys.loose {
		loose = append(loose, "["+string(toJSON(name))+","+w.reference(s.plan)+","+string(toJSON(facts{AliasOf: s.shownKey}))+"]")
	}
	record := `{"record":{"fields":[` + strings.Join(fields, ",") + `],"loose":[` + strings.Join(loose, ",") + "]"
	if p.keys.rest != nil {
		record += `,"rest":` + w.reference(p.keys.rest.plan.elem)
	}
	return record + "}}"
}
