package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.dagstack.dev/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func convert[T any](value any) T {
	return reflect.ValueOf(value).Convert(reflect.TypeFor[T]()).Interface().(T)
}

func decodeRaw(raw json.RawMessage) any {
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		panic(err)
	}
	return decode(value)
}

// decode turns the protocol's VALUE into a Go value.
func decode(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = decode(item)
		}
	case object:
		if digits, ok := value["int"].(string); ok {
			return must(strconv.ParseInt(digits, 10, 64))
		} else if text, ok := value["float"].(string); ok {
			return must(strconv.ParseFloat(text, 64))
		} else if nanos, ok := value["duration"].(string); ok {
			return time.Duration(must(strconv.ParseInt(nanos, 10, 64)))
		}
		tree := config.Tree{}
		for _, entry := range value["map"].([]any) {
			tree[entry.([]any)[0].(string)] = decode(entry.([]any)[1])
		}
		return tree
	}
	return value
}

func encoded[T any](value T, err error) (any, error) { return encode(value), err }

// encode turns a Go value into the protocol's VALUE.
func encode(value any) any {
	if duration, ok := value.(time.Duration); ok {
		return object{"duration": strconv.FormatInt(int64(duration), 10)}
	}
	entries := [][2]any{}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Int, reflect.Int64, reflect.Uint8:
		return object{"int": fmt.Sprint(value)}
	case reflect.Float64:
		return object{"float": strconv.FormatFloat(v.Float(), 'g', -1, 64)}
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return encode(v.Elem().Interface())
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = encode(v.Index(i).Interface())
		}
		return items
	case reflect.Map:
		for _, key := range v.MapKeys() {
			entries = append(entries, [2]any{key.String(), encode(v.MapIndex(key).Interface())})
		}
		slices.SortFunc(entries, func(a, b [2]any) int { return strings.Compare(a[0].(string), b[0].(string)) })
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(v.Type()) {
			key := cmp.Or(field.Tag.Get("yaml"), strings.ToLower(field.Name))
			entries = append(entries, [2]any{key, encode(v.FieldByIndex(field.Index).Interface())})
		}
	default:
		return value
	}
	return object{"map": entries}
}

func encodeExplanation(e config.Explanation) object {
	overridden := make([]object, len(e.Overridden))
	for i, lower := range e.Overridden {
		overridden[i] = encodeExplanation(lower)
	}
	var pending object
	if e.Pending != nil {
		pending = encodeExplanation(*e.Pending)
	}
	return object{
		"value": encode(e.Value), "source_id": e.SourceID, "line": orNull(e.Line), "column": orNull(e.Column),
		"variables": e.Variables, "env_file_lines": e.EnvFileLines,
		"overridden": overridden, "absent": e.Absent, "pending": pending,
	}
}
