package section

import (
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
	// rival is a second key for the same field, which differs in spelling alone.
	rival string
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
		node.children = p.bindFields(readEntries(rest))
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

func (p *Plan) bindFields(entries []entry) []Node {
	root := Node{children: make([]Node, len(p.fields))}
	for _, e := range entries {
		s, isExact := p.keys.find(e.key)
		if s == nil && p.keys.rest != nil {
			rest := p.nodeOf(p.keys.rest, &root)
			rest.present, rest.tag = true, native.Map
			rest.children = append(rest.children, p.keys.rest.plan.bindEntries([]entry{e})...)
		}
		if s == nil {
			continue
		}
		switch node := p.nodeOf(s, &root); {
		case node.present && looseName(node.key) == looseName(e.key):
			node.rival = e.key
		case !node.present || isExact:
			*node = s.plan.Bind(e.value)
			node.key = e.key
		}
	}
	return root.children
}

// nodeOf gives the field's node under root, and makes the inline structs on the way to it present.
func (p *Plan) nodeOf(s *keyedField, root *Node) *Node {
	node := &root.children[s.route[0]]
	for i, at := range s.route[1:] {
		p = p.fields[s.route[i]].inlined()
		if !node.present {
			*node = Node{present: true, tag: native.Map, children: make([]Node, len(p.fields))}
		}
		node = &node.children[at]
	}
	return node
}

// child gives an item, an entry or a field of the node, or nil if the configuration lacks it.
func (n *Node) child(at int) *Node {
	if n == nil || at >= len(n.children) || !n.children[at].present {
		return nil
	}
	return &n.children[at]
}
