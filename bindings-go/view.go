package config

import (
	"sync/atomic"

	"go.dagstack.dev/config/internal/memo"
	"go.dagstack.dev/config/internal/native"
)

// view is one unchanging configuration, or one scope of it.
type view struct {
	reader *native.Object
	shared *memory
	// scope tells this view's answers from those of the others that share its memory.
	scope uint64
}

// memory holds the answers given so far by a configuration and its scopes, under one budget.
type memory struct {
	answers memo.Table[answer]
	scopes  atomic.Uint64
}

func newView(reader *native.Object) *view { return &view{reader: reader, shared: new(memory)} }

func (v *view) scoped(reader *native.Object) *view {
	return &view{reader, v.shared, v.shared.scopes.Add(1) << questionBits}
}

func (v *view) recall(q question, path string) *answer {
	return v.shared.answers.Get(v.scope|uint64(q), path)
}

func (v *view) remember(q question, path string, a answer, size int) *answer {
	return v.shared.answers.Put(v.scope|uint64(q), path, a, size)
}

// question is what is asked about a path: an operation, perhaps with the optional bit, or a
// section type's number from firstSection up.
type question uint32

const (
	// optional makes a missing value an answer, not an error.
	optional     question = 1 << 8
	firstSection question = 1 << 9
	questionBits          = 24
)

// answer is a decoded reply of the core. It is shared, so nothing mutable may leave it uncopied.
type answer struct {
	word uint64 // a number, a duration or a boolean
	text string // a string, or the encoding of a list or a map
	// other is an *Error if the state is failed; else a boxed scalar, a scope or a bound section.
	other any
	state state
}

type state uint8

const (
	found state = iota
	absent
	failed
)

// err gives the caller's own copy of the error.
func (a *answer) err() error {
	if a.state != failed {
		return nil
	}
	copied := *a.other.(*Error)
	return &copied
}

func (v *view) ask(q question, path string) *answer {
	if known := v.recall(q, path); known != nil {
		return known
	}
	return v.askCore(q, path)
}

func (v *view) askCore(q question, path string) *answer {
	op := native.Op(q &^ optional)
	args := make(native.Args, 0, len(path)+4).Text(path).Flag(q&optional != 0)
	reply, err := run(native.Call{Op: op, Subject: v.reader, Args: args})
	size := len(reply.Results)
	var a answer
	switch {
	case err != nil:
		a = answer{state: failed, other: err}
	case op == native.Scope:
		const scopeSize = 512 // roughly, on both sides
		a, size = answer{other: newReader(v.scoped(reply.Object))}, scopeSize+2*len(path)
	case reply.Results == "":
		a.state = absent
	default:
		a = decodeAnswer(reply.Results, op == native.Get)
	}
	return v.remember(q, path, a, size)
}

func decodeAnswer(encoded native.Results, boxed bool) (a answer) {
	rest := encoded
	switch tag := rest.Tag(); {
	case tag == native.List || tag == native.Map:
		a.text = string(encoded)
	case boxed:
		a.other = encoded.Value(asTree)
	case tag == native.String:
		a.text = rest.Text()
	case tag == native.True:
		a.word = 1
	case tag != native.False:
		a.word = rest.Word()
	}
	return a
}

// value gives the result of Get or GetList, with new lists and maps.
func (a *answer) value() any {
	if encoded := native.Results(a.text); encoded != "" {
		return encoded.Value(asTree)
	}
	return a.other
}
