package section

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"go.dagstack.dev/config/internal/rules"
)

// check validates the addressable v: first by chain, then what it holds, then, if callValidate is
// set and all of that passed, by its own method. owner is the struct whose field chain belongs to.
// node, which is nil for a preset, says how the keys inside v are spelt.
func (w *walker) check(p *Plan, chain *rules.Chain, node *Node, v, owner reflect.Value, callValidate bool) {
	var items *rules.Chain
	if chain != nil {
		message, proceed := chain.Check(v, owner)
		if message != "" && !w.failedHere() {
			w.report(message, nil)
		}
		if !proceed {
			return
		}
		items = chain.Items
	}
	w.checkContents(p, items, node, v, owner, callValidate)
}

func (w *walker) checkContents(p *Plan, items *rules.Chain, node *Node, v, owner reflect.Value, callValidate bool) {
	if !p.needsCheck && items == nil {
		return
	}
	if p.kind == pointerKind || p.kind == mapKind || p.kind == sliceKind {
		here := reference{p, v.Pointer()}
		if here.address != 0 && slices.Contains(w.visiting, here) {
			return
		}
		w.visiting = append(w.visiting, here)
		defer func() { w.visiting = w.visiting[:len(w.visiting)-1] }()
	}
	switch p.kind {
	case pointerKind:
		if !v.IsNil() {
			w.checkContents(p.elem, items, node, v.Elem(), owner, callValidate)
		}
	case structKind:
		w.checkFields(p, node, v)
	case sliceKind, arrayKind:
		for i := range v.Len() {
			w.enterIndex(i)
			w.check(p.elem, items, node.child(i), v.Index(i), owner, true)
			w.leave()
		}
	case mapKind:
		w.checkEntries(p, items, node, v, owner)
	}
	if p.hasValidate && callValidate && !w.failedHere() {
		if err := p.validate(v); err != nil {
			w.report(err.Error(), err)
		}
	}
}

func (w *walker) checkFields(p *Plan, node *Node, v reflect.Value) {
	for i := range p.fields {
		f := &p.fields[i]
		if f.unchecked || f.rules == nil && !f.plan.needsCheck {
			continue
		}
		// An untagged embedded struct is checked once: under its name if the configuration has that, or else inline.
		child := node.child(i)
		if f.nested && child == nil || i+1 < len(p.fields) && p.fields[i+1].nested && node.child(i+1) != nil {
			continue
		}
		// An embedded type's Validate is promoted to the struct, or overridden by it.
		callValidate := !f.embedded || !p.hasValidate
		if f.inline {
			w.check(f.plan, f.rules, child, f.of(v), v, callValidate)
			continue
		}
		if child != nil {
			w.enterKey(child.key)
		} else {
			w.enterKey(f.spelling)
		}
		w.check(f.plan, f.rules, child, f.of(v), v, callValidate)
		w.leave()
	}
}

func (w *walker) checkEntries(p *Plan, items *rules.Chain, node *Node, v, owner reflect.Value) {
	if items == nil && !p.elem.needsCheck {
		return
	}
	type named struct {
		name string
		key  reflect.Value
	}
	keys := make([]named, 0, v.Len())
	for _, key := range v.MapKeys() {
		keys = append(keys, named{keyText(key), key})
	}
	slices.SortFunc(keys, func(a, b named) int { return strings.Compare(a.name, b.name) })
	var nodes map[string]*Node
	if node != nil && p.elem.needsCheck {
		nodes = make(map[string]*Node, len(node.children))
		for i := range node.children {
			nodes[node.children[i].key] = &node.children[i]
		}
	}
	item := reflect.New(p.elem.typ).Elem()
	for _, k := range keys {
		w.enterKey(k.name)
		if items != nil && items.Keys != nil {
			if message, _ := items.Keys.Check(k.key, owner); message != "" {
				w.report("the key "+message, nil)
			}
		}
		item.Set(v.MapIndex(k.key))
		w.check(p.elem, items, nodes[k.name], item, owner, true)
		w.leave()
	}
}

func keyText(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return key.String()
	}
	return fmt.Sprint(key.Interface())
}

func (p *Plan) validate(v reflect.Value) error {
	if p.embedsNilValidator(v) {
		// Reflection cannot tell whether the method is the struct's own or promoted from the nil pointer.
		defer func() {
			if panicked := recover(); panicked != nil {
				if _, isNilDereference := panicked.(runtime.Error); !isNilDereference {
					panic(panicked)
				}
			}
		}()
	}
	return v.Addr().Interface().(validatable).Validate()
}

func (p *Plan) embedsNilValidator(v reflect.Value) bool {
	for i := range p.fields {
		f := &p.fields[i]
		if f.embedded && f.plan.kind == pointerKind && f.plan.elem.hasValidate && v.Field(f.index).IsNil() {
			return true
		}
	}
	return false
}
