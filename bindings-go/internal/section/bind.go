package section

import (
	"slices"
	"strconv"
	"unsafe"

	"go.dagstack.dev/config/internal/native"
)

// Node is a converted value, arranged for one plan. It never changes, so reads can share it.
type Node struct {
	present bool
	tag     native.Tag
	word    uint64
	// text is a string, or the encoding of the value for an `any`.
	text string
	// key is the node's key in a map.
	key string
	// children is the items of a list, the entries of a map, or one node for each field of a struct.
	children []Node
}

// Size estimates the bytes that the node holds, its strings aside.
func (n *Node) Size() int {
	size := int(unsafe.Sizeof(*n))
	for i := range n.children {
		size += n.children[i].Size()
	}
	return size
}

// Bind arranges one encoded value for the plan.
func (p *Plan) Bind(encoded native.Results) Node {
	rest := encoded
	node := Node{present: true, tag: rest.Tag()}
	switch {
	case p.kind == anyKind:
		node.text = string(encoded)
	case node.tag == native.Null:
	case p.kind == pointerKind:
		return p.elem.Bind(encoded)
	case node.tag == native.String:
		node.text = rest.Text()
	case node.tag == native.BigInt:
		node.word, _ = strconv.ParseUint(rest.Text(), 10, 64) // the core has checked the range
	case node.tag == native.Int || node.tag == native.Float || node.tag == native.Duration:
		node.word = rest.Word()
	case node.tag == native.List && (p.kind == sliceKind || p.kind == arrayKind):
		node.children = make([]Node, rest.Count())
		for i := range node.children {
			node.children[i] = p.elem.Bind(rest.Skip())
		}
	case node.tag == native.Map && p.kind == mapKind:
		node.children = p.bindEntries(readEntries(rest))
	case node.tag == native.Map && p.kind == structKind:
		entries := readEntries(rest)
		keyed, inlineMap := p.flatFields()
		var unclaimed []entry
		if inlineMap != nil {
			unclaimed = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
				return slices.ContainsFunc(keyed, func(f field) bool { return f.key == e.key })
			})
		}
		node.children = p.bindFields(entries, unclaimed)
	}
	return node
}

type entry struct {
	key   string
	value native.Results
}

func readEntries(encoded native.Results) []entry {
	entries := make([]entry, encoded.Count())
	for i := range entries {
		entries[i] = entry{encoded.Text(), encoded.Skip()}
	}
	return entries
}

func (p *Plan) bindEntries(entries []entry) []Node {
	nodes := make([]Node, len(entries))
	for i, e := range entries {
		nodes[i] = p.elem.Bind(e.value)
		nodes[i].key = e.key
	}
	return nodes
}

func (p *Plan) bindFields(entries, unclaimed []entry) []Node {
	nodes := make([]Node, len(p.fields))
	for i, f := range p.fields {
		if !f.inline {
			if at := slices.IndexFunc(entries, func(e entry) bool { return e.key == f.key }); at >= 0 {
				nodes[i] = f.plan.Bind(entries[at].value)
			}
			continue
		}
		var children []Node
		if f.plan.kind == mapKind {
			children = f.plan.bindEntries(unclaimed)
		} else {
			children = f.inlined().bindFields(entries, unclaimed)
		}
		present := slices.ContainsFunc(children, func(n Node) bool { return n.present })
		nodes[i] = Node{present: present, tag: native.Map, children: children}
	}
	return nodes
}
