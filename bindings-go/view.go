package config

import (
	"strings"
	"sync/atomic"

	"go.dagstack.dev/config/internal/memo"
	"go.dagstack.dev/config/internal/native"
)

// version is one unchanging configuration, with the answers given so far by all of its scopes.
type version struct {
	root   *native.Object
	number uint64
	// serial rises with each one that a host publishes, even if the number does not.
	serial  uint64
	answers memo.Table[answer]
	// readSettings is set if the load had a schema.
	readSettings sectionReader
	// reader is the view of the whole. It and its scopes read through self, which never moves on.
	reader Reader
	self   atomic.Pointer[version]
}

func newVersion(root *native.Object, number uint64) *version {
	v := &version{root: root, number: number}
	v.self.Store(v)
	v.reader = Reader{current: &v.self, scope: whole}
	return v
}

// scope is the part that a reader sees, in whichever version.
type scope struct {
	// key tells its answers from those of other scopes.
	key    uint64
	parent *scope
	path   string
}

var (
	whole      = new(scope)
	scopeCount atomic.Uint64
)

// scopeSize is roughly the bytes that a scope takes, on both sides, its path aside.
const scopeSize = 256

func (s *scope) narrowed(path string) *scope {
	return &scope{scopeCount.Add(1) << questionBits, s, strings.Clone(path)}
}

// view is one scope of one version.
type view struct {
	*version
	scope *scope
}

func (v view) recall(q question, path string) *answer {
	return v.answers.Get(v.scope.key|uint64(q), path)
}

func (v view) remember(q question, path string, a answer, size int) *answer {
	return v.answers.Put(v.scope.key|uint64(q), path, a, size)
}

// coreReader gives the core's reader for this view.
func (v view) coreReader() *native.Object {
	if v.scope == whole {
		return v.root
	}
	// This cannot fail: the same question was answered before the scope was made.
	return view{v.version, v.scope.parent}.ask(question(native.Scope), v.scope.path).other.(*native.Object)
}

// question is what is asked about a path: a [native.Read], perhaps with the optional bit, or a
// section type's number from firstSection up.
type question uint32

const (
	// optional makes a missing value an answer, not an error.
	optional question = 1 << 8
	// fixedScope and fixedSelf are answered in Go, with a *Reader that stays at this version.
	fixedScope question = 1 << 9
	fixedSelf  question = fixedScope + 1
	// filledSettings is answered with a pointer to the struct of [WithSchema].
	filledSettings question = fixedScope + 2
	firstSection   question = 1 << 10
	questionBits            = 24
)

// answer is a decoded reply of the core. It is shared, so nothing mutable may leave it uncopied.
type answer struct {
	word uint64 // a number, a duration or a boolean
	text string // a string, or the encoding of a list or a map
	// other is an *Error if the state is failed; else a boxed scalar, a reader or a bound section.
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

func (v view) ask(q question, path string) *answer {
	if known := v.recall(q, path); known != nil {
		return known
	}
	return v.askCore(q, path)
}

func (v view) askCore(q question, path string) *answer {
	op := native.Read(q &^ optional)
	reply, err := read(op, v.coreReader(), nil, path, uint64(q&optional))
	size := len(reply.Results)
	var a answer
	switch {
	case err != nil:
		a = answer{state: failed, other: err}
	case op == native.Scope:
		a, size = answer{other: reply.Object()}, scopeSize+2*len(path)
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
