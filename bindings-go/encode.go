package config

import (
	"bytes"
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.dagstack.dev/config/internal/native"
)

// runOnTree makes a call whose Other object is value.
func runOnTree(call native.Call, value any) (native.Reply, *Error) {
	tree, err := encodeTree(value)
	if err != nil {
		return native.Reply{}, err
	}
	defer tree.Free()
	call.Other = tree
	return run(call)
}

func encodeTree(value any) (*native.Object, *Error) {
	e := encoder{tree: native.Call{Op: native.NewTree}.Run().Object}
	e.pending = make(native.Args, 0, 128)
	e.value(value)
	if e.flush(); e.err != nil {
		e.tree.Free()
		return nil, e.err
	}
	return e.tree, nil
}

// encoder streams a Go value to the core, whose limits end a cycle or an oversized tree.
type encoder struct {
	tree    *native.Object
	pending native.Args
	err     *Error
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = run(native.Call{Op: native.FeedTree, Subject: e.tree, Args: e.pending})
	}
	e.pending = e.pending[:0]
}

func (e *encoder) tag(tag native.Tag)               { e.pending = e.pending.Tag(tag) }
func (e *encoder) text(tag native.Tag, text string) { e.pending = e.pending.Tag(tag).Text(text) }
func (e *encoder) word(tag native.Tag, word uint64) { e.pending = e.pending.Tag(tag).Word(word) }

func (e *encoder) value(value any) {
	const pieceSize = 8 << 10
	if len(e.pending) >= pieceSize {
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
	if isSubstituted(text) {
		e.text(native.Substituted, text)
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
	switch value := value.(type) {
	case SecretRef:
		e.pending = e.pending.Tag(native.SecretRef).Text(value.Scheme).Text(value.Path).Flag(value.Default != nil)
		if value.Default != nil {
			e.pending = e.pending.Text(*value.Default)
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
	case kind == reflect.Bool:
		e.pending = e.pending.Flag(v.Bool())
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
