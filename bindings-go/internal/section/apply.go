package section

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// Step is a key or an index in a path.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
}

// Issue is one failure, at a path relative to the section.
type Issue struct {
	Path    []Step
	Message string
	// Cause is the error of a user's method, if one failed.
	Cause error
}

// Apply fills and validates a copy of target, and stores it only if the core converted every value
// and there are no issues.
func (p *Plan) Apply(node *Node, target reflect.Value, converted bool) []Issue {
	w := walkers.Get().(*walker)
	draft := reflect.New(p.typ).Elem()
	draft.Set(target)
	w.fill(p, node, draft)
	if p.needsCheck {
		for _, issue := range w.issues {
			w.faults.descend(issue.Path).unfilled = true
		}
		w.check(p, nil, node, draft, reflect.Value{}, true)
	}
	issues := w.issues
	if converted && len(issues) == 0 {
		target.Set(draft)
	}
	w.issues, w.faults = nil, faults{}
	walkers.Put(w)
	return issues
}

// walker is the state of one Apply.
type walker struct {
	path   []Step
	issues []Issue
	faults faults
	// visiting holds the references being validated, since a preset value may have a cycle.
	visiting []reference
}

type reference struct {
	plan    *Plan
	address uintptr
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (w *walker) enterKey(key string)  { w.path = append(w.path, Step{Key: key}) }
func (w *walker) enterIndex(index int) { w.path = append(w.path, Step{Index: index, IsIndex: true}) }
func (w *walker) leave()               { w.path = w.path[:len(w.path)-1] }

func (w *walker) report(message string, cause error) {
	w.issues = append(w.issues, Issue{slices.Clone(w.path), message, cause})
	w.faults.descend(w.path)
}

// faults is the paths of the issues, as a tree.
type faults struct {
	inside   map[Step]*faults
	unfilled bool
}

func (f *faults) descend(path []Step) *faults {
	for _, step := range path {
		if f.inside == nil {
			f.inside = map[Step]*faults{}
		}
		if f.inside[step] == nil {
			f.inside[step] = new(faults)
		}
		f = f.inside[step]
	}
	return f
}

// failedHere reports whether there is an issue at or under the current path, or a value around it
// that could not be filled. Such a place draws no second complaint, and meets no Validate method.
func (w *walker) failedHere() bool {
	f := &w.faults
	for i := 0; f != nil && !f.unfilled && i < len(w.path); i++ {
		f = f.inside[w.path[i]]
	}
	return f != nil && len(w.issues) > 0
}

// of gives the field of an addressable struct, usable even if it embeds an unexported type.
func (f *field) of(owner reflect.Value) reflect.Value {
	v := owner.Field(f.index)
	if f.embedded && !v.CanSet() {
		return reflect.NewAt(f.plan.typ, unsafe.Pointer(v.UnsafeAddr())).Elem()
	}
	return v
}
