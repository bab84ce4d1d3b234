package config

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// encoder writes a command's arguments.
type encoder struct {
	pending native.Args
	objects []*native.Object
	// isStreaming sends a large tree in pieces, so that the core's limits end a cycle or a huge graph.
	isStreaming bool

	// For the tree being written: where it starts in pending, what the core has of it, and why it was refused.
	start int
	tree  *native.Object
	err   *Error
}

func (e *encoder) argument(arg any) {
	switch arg := arg.(type) {
	case *native.Object:
		e.tag(native.ObjectTag)
		e.objects = append(e.objects, arg)
	case *Error:
		if arg == nil { // a user's value, and no failure
			e.treeArgument(nil)
			break
		}
		e.pending = e.pending.Tag(native.Error).Text(string(arg.Reason)).Text(arg.Path).Text(arg.Details).Text(arg.SourceID)
	case thrown:
		e.text(native.Thrown, string(arg))
	case environment:
		e.pending = arg.appendCopy(e.pending.Tag(native.Variables))
	default:
		e.treeArgument(arg)
	}
}

func (e *encoder) treeArgument(value any) {
	header := len(e.pending)
	e.word(native.Tree, 0) // the length comes later
	e.start, e.tree, e.err = len(e.pending), nil, nil
	e.value(value)
	binary.LittleEndian.PutUint64(e.pending[header+1:], uint64(len(e.pending)-e.start))
	if e.err != nil {
		e.pending = e.pending[:header]
		e.argument(e.err)
	} else if e.tree != nil {
		e.pending[header], e.objects = byte(native.TreeEnd), append(e.objects, e.tree)
	}
}

func (e *encoder) flush() {
	var reply native.Reply
	if reply, e.err = checked(native.Feed(e.tree, e.pending[e.start:])); e.err == nil {
		e.tree = reply.Object()
	}
	e.pending = e.pending[:e.start]
}

// label gives text that is only shown in a form that the core accepts, whatever its bytes.
func label(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// orNil leaves out an argument that has its zero value.
func orNil[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func (e *encoder) tag(tag native.Tag)               { e.pending = e.pending.Tag(tag) }
func (e *encoder) text(tag native.Tag, text string) { e.pending = e.pending.Tag(tag).Text(text) }
func (e *encoder) word(tag native.Tag, word uint64) { e.pending = e.pending.Tag(tag).Word(word) }

func (e *encoder) value(value any) {
	const pieceSize = 8 << 10
	if len(e.pending)-e.start >= pieceSize && e.isStreaming && e.err == nil {
		e.flush()
	}
	if e.err != nil {
		return
	}
	switch value := value.(type) {
	case string:
		e.string(value)
	case Tree:
		e.entries(value)
	case map[string]any:
		e.entries(value)
	default:
		e.reflected(value)
	}
}

func (e *encoder) string(text string) {
	if native.IsLiteral(text) {
		e.text(native.Literal, text)
	} else {
		e.text(native.String, text)
	}
}

// sortedKeys keeps errors and explanations from varying from run to run.
func sortedKeys(entries map[string]any) []string {
	keys := make([]string, 0, len(entries))
	for key := range entries {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func (e *encoder) entries(entries map[string]any) {
	keys := sortedKeys(entries)
	e.tag(native.Map)
	for i := 0; i < len(keys) && e.err == nil; i++ {
		e.text(native.Key, keys[i])
		e.value(entries[keys[i]])
	}
	e.tag(native.End)
}

func (e *encoder) reflected(value any) {
	// Pointers add nothing to the stream, so the core would never see a cycle made of them alone.
	const maxIndirections = 32
	for range maxIndirections {
		v := reflect.ValueOf(value)
		if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			e.tag(native.Null)
			return
		}
		if e.textual(value) {
			return
		}
		if v.Kind() != reflect.Pointer {
			e.byKind(v)
			return
		}
		value = v.Elem().Interface()
	}
	e.text(native.Unsupported, "a cycle of pointers")
}

// textual encodes the types whose text says more than their kind, and reports whether value was one.
func (e *encoder) textual(value any) bool {
	switch value := section.AsText(value).(type) {
	case url.URL:
		return e.textual(&value)
	case time.Location:
		return e.textual(&value)
	case SecretRef:
		e.pending = e.pending.Tag(native.SecretRef).Text(value.Scheme).Text(value.Path)
		if value.Default == nil {
			e.tag(native.Null)
		} else {
			e.text(native.String, *value.Default)
		}
	case time.Duration:
		e.text(native.String, value.String())
	case json.Number:
		if integer, err := value.Int64(); err == nil {
			e.word(native.Int, uint64(integer))
		} else if number, err := value.Float64(); err == nil && strings.ContainsAny(string(value), ".eE") {
			e.word(native.Float, math.Float64bits(number))
		} else {
			e.text(native.String, string(value))
		}
	case json.RawMessage:
		if !json.Valid(value) {
			e.text(native.Unsupported, "a json.RawMessage that is not valid JSON")
			break
		}
		tokens := json.NewDecoder(bytes.NewReader(value))
		tokens.UseNumber()
		e.rawJSON(tokens)
	case encoding.TextMarshaler:
		if text, err := value.MarshalText(); err == nil {
			e.text(native.String, string(text))
		} else {
			e.text(native.Unsupported, "a "+reflect.TypeOf(value).String()+" whose MarshalText failed")
		}
	default:
		return false
	}
	return true
}

// rawJSON encodes the next value of valid JSON, with its keys in the order written.
func (e *encoder) rawJSON(tokens *json.Decoder) {
	token, _ := tokens.Token()
	switch token {
	case json.Delim('{'):
		e.tag(native.Map)
	case json.Delim('['):
		e.tag(native.List)
	default:
		e.value(token)
		return
	}
	for e.err == nil && tokens.More() {
		if token == json.Delim('{') {
			key, _ := tokens.Token()
			e.text(native.Key, key.(string))
		}
		e.rawJSON(tokens)
	}
	_, _ = tokens.Token()
	e.tag(native.End)
}

func (e *encoder) byKind(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.string(v.String())
	case kind == reflect.Bool && v.Bool():
		e.tag(native.True)
	case kind == reflect.Bool:
		e.tag(native.False)
	case v.CanInt():
		e.word(native.Int, uint64(v.Int()))
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		e.word(native.Int, v.Uint())
	case v.CanUint():
		e.text(native.BigInt, strconv.FormatUint(v.Uint(), 10))
	case kind == reflect.Float64:
		e.word(native.Float, math.Float64bits(v.Float()))
	case kind == reflect.Float32:
		// By way of its shortest text, so that 0.1 does not become 0.10000000149011612.
		number, _ := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
		e.word(native.Float, math.Float64bits(number))
	case kind == reflect.Slice || kind == reflect.Array:
		e.tag(native.List)
		for i := 0; i < v.Len() && e.err == nil; i++ {
			e.value(v.Index(i).Interface())
		}
		e.tag(native.End)
	case kind == reflect.Map:
		e.anyMap(v)
	default:
		e.text(native.Unsupported, "a value of type "+v.Type().String())
	}
}

func (e *encoder) anyMap(v reflect.Value) {
	entries := make(map[string]any, v.Len())
	for iter := v.MapRange(); iter.Next(); {
		key := reflect.ValueOf(iter.Key().Interface())
		if key.Kind() != reflect.String {
			e.text(native.Unsupported, "a map with a key that is not a string")
			return
		}
		entries[key.String()] = iter.Value().Interface()
	}
	e.entries(entries)
}
