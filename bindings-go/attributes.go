package config

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"

	"go.dagstack.dev/config/internal/native"
)

// These are the core's limits on an attribute, which end the walk of a cycle.
const (
	attributeDepth = 16
	attributeNodes = 100_000
)

// attributeOf gives one attribute. The empty name stands for all of them.
func attributeOf(attributes map[string]any, name string) any {
	if name == "" {
		return attributes
	}
	return attributes[name]
}

// appendAttribute allocates nothing for the usual scalars.
func appendAttribute(encoded native.Args, value any) native.Args {
	switch value := value.(type) {
	case nil:
		return encoded.Tag(native.Null)
	case string:
		return encoded.Tag(native.String).Text(value)
	case int:
		return encoded.Tag(native.Int).Word(uint64(value))
	case int64:
		return encoded.Tag(native.Int).Word(uint64(value))
	case float64:
		return encoded.Tag(native.Float).Word(math.Float64bits(value))
	case bool:
		if value {
			return encoded.Tag(native.True)
		}
		return encoded.Tag(native.False)
	}
	var e encoder
	e.treeArgument(plainAttribute(value))
	return append(encoded, e.pending...)
}

// plainAttribute copies value, with nil in the place of anything that no rule could test.
func plainAttribute(value any) any {
	nodesLeft := attributeNodes
	return plainPart(reflect.ValueOf(value), 0, &nodesLeft)
}

func plainPart(v reflect.Value, depth int, nodesLeft *int) any {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if *nodesLeft--; !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	switch value := v.Interface().(type) {
	case json.Number:
		return value
	case encoding.TextMarshaler:
		if text, err := value.MarshalText(); err == nil {
			return label(string(text))
		}
		return nil
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return label(v.String())
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return float64(v.Uint())
	case kind == reflect.Bool || v.CanInt() || v.CanUint() || v.CanFloat():
		return v.Interface()
	case depth == attributeDepth:
		return nil
	case kind == reflect.Pointer:
		return plainPart(v.Elem(), depth+1, nodesLeft)
	case kind == reflect.Slice || kind == reflect.Array:
		items := []any{}
		for i := 0; i < v.Len() && *nodesLeft > 0; i++ {
			items = append(items, plainPart(v.Index(i), depth+1, nodesLeft))
		}
		return items
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		entries := map[string]any{}
		for iter := v.MapRange(); iter.Next() && *nodesLeft > 0; {
			entries[label(iter.Key().String())] = plainPart(iter.Value(), depth+1, nodesLeft)
		}
		return entries
	default:
		return nil
	}
}
