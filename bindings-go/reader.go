package config

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"go.dagstack.dev/config/internal/memo"
	"go.dagstack.dev/config/internal/native"
)

// Reader reads a configuration, a [Reader.View] of one, or the part of either that [Reader.Scope]
// gave. It is safe for concurrent use.
//
// A path is keys and indices, as in "servers[0].port"; a backslash escapes ".", "[" and itself, and
// the empty path is everything. An absent value is [ReasonMissing], and one of the wrong type is
// [ReasonTypeMismatch]. A default stands in for an absent value only, never for null.
type Reader struct {
	current *atomic.Pointer[version]
	scope   *scope
	// following is nil for a view and its scopes.
	following *following
}

// following is what the readers that follow one configuration's changes share.
type following struct {
	owner  *owner
	scopes memo.Table[Reader]
}

// view gives the view to read. Each method takes it once, and so sees one configuration.
func (r *Reader) view() view {
	if r == nil || r.current == nil {
		r = emptyReader()
	}
	return view{r.current.Load(), r.scope}
}

// View gives a reader that stays at the current version. Take one for each request, so that the
// request sees one configuration throughout. It needs no closing.
func (r *Reader) View() *Reader {
	v := r.view()
	if v.scope == whole {
		return &v.reader
	}
	a := v.recall(fixedSelf, "")
	if a == nil {
		a = v.remember(fixedSelf, "", answer{other: &Reader{current: &v.self, scope: v.scope}}, scopeSize)
	}
	return a.other.(*Reader)
}

// Version starts at 1, and rises by one with each accepted change.
func (r *Reader) Version() uint64 { return r.view().number }

// Has reports whether path names a value, null included.
func (r *Reader) Has(path string) bool {
	return r.view().ask(question(native.Has), path).word != 0
}

// Get gives the value at path, unconverted: nil, a bool, an int, a float64, a string, a []any or
// a [Tree]. Lists and maps are the caller's own copies.
func (r *Reader) Get(path string) (any, error) {
	a := r.view().ask(question(native.Get), path)
	if a.state == failed {
		return nil, a.err()
	}
	return a.value(), nil
}

// GetDefault is [Reader.Get], with def for an absent value.
func (r *Reader) GetDefault(path string, def any) (any, error) {
	a := r.view().ask(question(native.Get)|optional, path)
	if a.state != found {
		return orDefault(a, nil, def)
	}
	return a.value(), nil
}

// GetList gives a copy of the list at path. A string is never split.
func (r *Reader) GetList(path string) ([]any, error) {
	a := r.view().ask(question(native.GetList), path)
	if a.state == failed {
		return nil, a.err()
	}
	return a.value().([]any), nil
}

// GetListDefault is [Reader.GetList], with def for an absent value.
func (r *Reader) GetListDefault(path string, def []any) ([]any, error) {
	a := r.view().ask(question(native.GetList)|optional, path)
	if a.state != found {
		return orDefault(a, nil, def)
	}
	return a.value().([]any), nil
}

// GetString gives the string at path. No other type is converted.
func (r *Reader) GetString(path string) (string, error) {
	a := r.view().ask(question(native.GetString), path)
	return a.text, a.err()
}

// GetStringDefault is [Reader.GetString], with def for an absent value.
func (r *Reader) GetStringDefault(path, def string) (string, error) {
	a := r.view().ask(question(native.GetString)|optional, path)
	return orDefault(a, a.text, def)
}

// GetInt gives the integer at path, or that of a string of digits.
func (r *Reader) GetInt(path string) (int64, error) {
	a := r.view().ask(question(native.GetInt), path)
	return int64(a.word), a.err()
}

// GetIntDefault is [Reader.GetInt], with def for an absent value.
func (r *Reader) GetIntDefault(path string, def int64) (int64, error) {
	a := r.view().ask(question(native.GetInt)|optional, path)
	return orDefault(a, int64(a.word), def)
}

// GetNumber gives the number at path, or that of a string in decimal notation.
func (r *Reader) GetNumber(path string) (float64, error) {
	a := r.view().ask(question(native.GetNumber), path)
	return math.Float64frombits(a.word), a.err()
}

// GetNumberDefault is [Reader.GetNumber], with def for an absent value.
func (r *Reader) GetNumberDefault(path string, def float64) (float64, error) {
	a := r.view().ask(question(native.GetNumber)|optional, path)
	return orDefault(a, math.Float64frombits(a.word), def)
}

// GetBool gives the boolean at path, or that of the string true, false, yes, no, 1 or 0, in any case.
func (r *Reader) GetBool(path string) (bool, error) {
	a := r.view().ask(question(native.GetBool), path)
	return a.word != 0, a.err()
}

// GetBoolDefault is [Reader.GetBool], with def for an absent value.
func (r *Reader) GetBoolDefault(path string, def bool) (bool, error) {
	a := r.view().ask(question(native.GetBool)|optional, path)
	return orDefault(a, a.word != 0, def)
}

// GetDuration gives the duration at path: a string with units, such as "250ms" or "1h30m".
func (r *Reader) GetDuration(path string) (time.Duration, error) {
	a := r.view().ask(question(native.GetDuration), path)
	return time.Duration(a.word), a.err()
}

// GetDurationDefault is [Reader.GetDuration], with def for an absent value.
func (r *Reader) GetDurationDefault(path string, def time.Duration) (time.Duration, error) {
	a := r.view().ask(question(native.GetDuration)|optional, path)
	return orDefault(a, time.Duration(a.word), def)
}

// ByteSize is the type of a struct's field that holds a number of bytes. It takes what [Reader.GetBytes] does.
type ByteSize int64

// GetBytes gives the number of bytes at path: an integer, or a string with a unit, such as "10MiB" or "1.5GB".
func (r *Reader) GetBytes(path string) (int64, error) {
	a := r.view().ask(question(native.GetBytes), path)
	return int64(a.word), a.err()
}

// GetBytesDefault is [Reader.GetBytes], with def for an absent value.
func (r *Reader) GetBytesDefault(path string, def int64) (int64, error) {
	a := r.view().ask(question(native.GetBytes)|optional, path)
	return orDefault(a, int64(a.word), def)
}

func orDefault[T any](a *answer, value, def T) (T, error) {
	if a.state == absent {
		return def, nil
	}
	return value, a.err()
}

// Scope gives a reader that sees only what is at path, for handing to a component. Its errors keep
// the full path. Only a malformed path is an error: the scope of an absent section has no values.
// A scope of a [Config] follows its changes, and a scope of a view does not.
func (r *Reader) Scope(path string) (*Reader, error) {
	if r == nil || r.current == nil {
		r = emptyReader()
	}
	v := r.view()
	if r.following != nil {
		if known := r.following.scopes.Get(r.scope.key, path); known != nil {
			return known, nil
		}
	} else if known := v.recall(fixedScope, path); known != nil {
		return known.other.(*Reader), nil
	}
	if err := v.ask(question(native.Scope), path).err(); err != nil {
		return nil, err
	}
	scoped, size := Reader{r.current, r.scope.narrowed(path), r.following}, scopeSize+len(path)
	if r.following != nil {
		return r.following.scopes.Put(r.scope.key, path, scoped, size), nil
	}
	return v.remember(fixedScope, path, answer{other: &scoped}, size).other.(*Reader), nil
}

// Snapshot gives a copy of everything the reader sees, with secrets masked, for logs and
// diagnostics. It is nil for a scope that is not a map; [Reader.Explain] shows any value, masked.
func (r *Reader) Snapshot(opts ...SnapshotOption) Tree {
	var options snapshotOptions
	for _, opt := range opts {
		if opt != nil {
			opt(&options)
		}
	}
	reply, err := run("snapshot", r.view().coreReader(), options.includeSecrets)
	if err != nil {
		return nil
	}
	tree, _ := reply.Value(asTree).(Tree)
	return tree
}

// Explain says where the value at path came from, and what it overrode.
func (r *Reader) Explain(path string) (Explanation, error) {
	reply, err := read(native.Explain, r.view().coreReader(), nil, path, 0)
	if err != nil {
		return Explanation{}, err
	}
	return decodeExplanation(&reply.Results), nil
}

// SourceIDs gives the ids of the sources that were loaded, lowest priority first.
func (r *Reader) SourceIDs() []string {
	reply, _ := read(native.SourceIds, r.view().root, nil, "", 0)
	return decodeStrings(&reply.Results)
}

// Format prints the ids of the sources and no value, whatever the verb.
func (r Reader) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Reader%q", r.SourceIDs()) }
