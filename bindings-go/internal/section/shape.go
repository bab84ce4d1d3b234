package section

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Shape describes, in the core's JSON grammar, what each value must be converted to.
func (p *Plan) Shape() string {
	w := shapeWriter{numbers: map[*Plan]int{}}
	w.reference(p)
	return "[" + strings.Join(w.shapes, ",") + "]"
}

// shapeWriter gives each plan one element of the array, and refers to it by number.
type shapeWriter struct {
	numbers map[*Plan]int
	shapes  []string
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
		// By its name, since package config imports this one.
		if p.typ.Name() == "ByteSize" && p.typ.PkgPath() == "go.dagstack.dev/config" {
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
		return w.record(p)
	default:
		return `"any"`
	}
}

func (w *shapeWriter) record(p *Plan) string {
	record := `{"record":{"fields":` + w.fields(p.keys.exact) + `,"loose":` + w.fields(p.keys.loose)
	if p.keys.rest != nil {
		record += `,"rest":` + w.reference(p.keys.rest.plan.elem)
	}
	return record + "}}"
}

func (w *shapeWriter) fields(keyedFields map[string]*keyedField) string {
	fields := make([]string, 0, len(keyedFields))
	for key, s := range keyedFields {
		quoted, _ := json.Marshal(key) // a string always encodes
		fields = append(fields, "["+string(quoted)+","+w.reference(s.plan)+"]")
	}
	slices.Sort(fields)
	return "[" + strings.Join(fields, ",") + "]"
}
