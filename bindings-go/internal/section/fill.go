package section

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"go.dagstack.dev/config/internal/native"
)

// fill stores node in v. It never writes through a pointer, map or slice that v held, since the
// caller's target shares those: it stores changed copies.
func (w *walker) fill(p *Plan, node *Node, v reflect.Value) {
	switch tag := node.tag; {
	case p.kind == stringKind && tag == native.String:
		v.SetString(node.text)
	case p.kind == intKind && tag == native.Int && !v.OverflowInt(int64(node.word)),
		p.kind == durationKind && tag == native.Duration:
		v.SetInt(int64(node.word))
	case p.kind == uintKind && tag == native.Int && int64(node.word) >= 0 && !v.OverflowUint(node.word),
		p.kind == uintKind && tag == native.BigInt:
		v.SetUint(node.word)
	case p.kind == boolKind && (tag == native.True || tag == native.False):
		v.SetBool(tag == native.True)
	case p.kind == floatKind && tag == native.Int:
		v.SetFloat(float64(int64(node.word)))
	case p.kind == floatKind && tag == native.Float && !v.OverflowFloat(math.Float64frombits(node.word)):
		v.SetFloat(math.Float64frombits(node.word))
	case p.kind == structKind && tag == native.Map:
		w.fillStruct(p, node, v)
	case (p.kind == pointerKind || p.kind == anyKind) && tag == native.Null:
		v.SetZero()
	case p.kind == pointerKind:
		fresh := reflect.New(p.elem.typ)
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		w.fill(p.elem, node, fresh.Elem())
		v.Set(fresh)
	case p.kind == anyKind:
		encoded := native.Results(node.text)
		v.Set(reflect.ValueOf(encoded.Value(p.nameMap)))
	case p.kind == textKind && tag == native.String:
		if err := unmarshalText(node.text, v); err != nil {
			w.report(err.Error(), err)
		}
	case p.kind == sliceKind && tag == native.List,
		p.kind == arrayKind && tag == native.List && len(node.children) == v.Len():
		w.fillList(p, node, v)
	case p.kind == mapKind && tag == native.Map:
		w.fillMap(p, node, v)
	default:
		w.report(p.misfit(), nil)
	}
}

// misfit words a failure to store a value. Where the core has refused it too, the core's words win.
func (p *Plan) misfit() string {
	switch {
	case p.kind == arrayKind:
		return fmt.Sprintf("expected a list of %d items", p.typ.Len())
	case p.kind != unsupportedKind:
		return "does not fit " + p.typ.String()
	case decodesYAML(p.typ):
		return p.typ.String() + " has an UnmarshalYAML method, which cannot be called; give it UnmarshalText instead"
	default:
		return "configuration cannot fill a field of type " + p.typ.String()
	}
}

func unmarshalText(text string, v reflect.Value) error {
	v.SetZero() // the method might otherwise reuse memory that the caller's target shares
	return AsText(v.Addr().Interface()).(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
}

func (w *walker) fillStruct(p *Plan, node *Node, v reflect.Value) {
	for i := range p.fields {
		switch f, child := &p.fields[i], &node.children[i]; {
		case !child.present && f.inline && f.plan.kind == mapKind:
			f.of(v).SetZero() // no keys remain
		case !child.present:
		case f.inline:
			w.fill(f.plan, child, f.of(v))
		default:
			w.enterKey(child.key)
			if child.rival != "" {
				w.report(fmt.Sprintf("the key '%s' fills the field %s too; keep one of them", child.rival, f.goName), nil)
			}
			w.fill(f.plan, child, f.of(v))
			w.leave()
		}
	}
}

func (w *walker) fillList(p *Plan, node *Node, v reflect.Value) {
	v.SetZero()
	if count := len(node.children); p.kind == sliceKind && count == 0 {
		v.Set(reflect.MakeSlice(p.typ, 0, 0))
	} else if p.kind == sliceKind {
		v.Grow(count) // one allocation, where MakeSlice takes two
		v.SetLen(count)
	}
	for i := range node.children {
		w.enterIndex(i)
		w.fill(p.elem, &node.children[i], v.Index(i))
		w.leave()
	}
}

// fillMap leaves only the node's keys: any other may be from an earlier read, and removed since.
func (w *walker) fillMap(p *Plan, node *Node, v reflect.Value) {
	filled := reflect.MakeMapWithSize(p.typ, len(node.children))
	key, item := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
	for i := range node.children {
		child := &node.children[i]
		w.enterKey(child.key)
		if p.key.parseKey(child.key, key) {
			item.SetZero()
			if preset := v.MapIndex(key); preset.IsValid() {
				item.Set(preset)
			}
			w.fill(p.elem, child, item)
			filled.SetMapIndex(key, item)
		} else {
			w.report("the key does not fit "+p.key.typ.String(), nil)
		}
		w.leave()
	}
	v.Set(filled)
}

// parseKey stores a map's key, which is always text in the configuration, in v.
func (p *Plan) parseKey(text string, v reflect.Value) bool {
	switch p.kind {
	case stringKind:
		v.SetString(text)
		return true
	case anyKind:
		v.Set(reflect.ValueOf(text))
		return true
	case textKind:
		return unmarshalText(text, v) == nil
	case intKind:
		number, err := strconv.ParseInt(text, 10, p.typ.Bits())
		v.SetInt(number)
		return err == nil
	case uintKind:
		number, err := strconv.ParseUint(text, 10, p.typ.Bits())
		v.SetUint(number)
		return err == nil
	default:
		return false
	}
}
