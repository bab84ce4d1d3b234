package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

func isNil(field reflect.Value) bool {
	v := indirect(field)
	return !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

// isEmpty reports whether a field has no value. A pointer to zero, or an empty list, is a value.
func isEmpty(field reflect.Value) bool {
	if field.Kind() == reflect.Pointer || field.Kind() == reflect.Interface {
		return isNil(field)
	}
	return field.IsZero()
}

func isZero(field reflect.Value) bool {
	v := indirect(field)
	return !v.IsValid() || v.IsZero() || isCollection(v.Kind()) && v.Len() == 0
}

// presenceRule compiles "required" and its conditional forms.
func presenceRule(name, param string, owner reflect.Type) (test, error) {
	var applies func(owner reflect.Value) bool
	var err error
	complaint := "is required"
	switch name {
	case "required":
	case "required_if", "required_unless":
		applies, err = siblingsEqual(splitWords(param), owner, name == "required_if")
	case "required_with", "required_without":
		applies, err = anySibling(splitWords(param), owner, name == "required_without")
	default:
		return nil, errNotBuiltIn
	}
	if applies != nil {
		complaint += " (" + name + "=" + param + ")"
	}
	return func(field, owner reflect.Value) string {
		if isEmpty(field) && (applies == nil || applies(owner)) {
			return complaint
		}
		return ""
	}, err
}

// sibling is another field of the same struct.
type sibling reflect.StructField

func findSibling(name string, owner reflect.Type) (sibling, error) {
	if strings.ContainsAny(name, ".[") {
		return sibling{}, errNotBuiltIn
	}
	field, found := owner.FieldByName(name)
	if !found {
		return sibling{}, fmt.Errorf("there is no field %s", name)
	}
	return sibling(field), nil
}

func (s *sibling) of(owner reflect.Value) reflect.Value {
	v, err := owner.FieldByIndexErr(s.Index)
	if err != nil {
		return reflect.Zero(s.Type) // it is behind a nil embedded pointer
	}
	return v
}

// siblingsEqual takes pairs of a field and a value. It holds if all match, or else if none does.
func siblingsEqual(words []string, owner reflect.Type, wantMatch bool) (func(reflect.Value) bool, error) {
	if len(words) == 0 || len(words)%2 != 0 {
		return nil, errors.New("expected pairs of a field and a value")
	}
	var matches []func(reflect.Value) bool
	for ; len(words) > 0; words = words[2:] {
		other, err := findSibling(words[0], owner)
		if err != nil {
			return nil, err
		}
		if words[1] == "nil" {
			return nil, errNotBuiltIn
		}
		equal, err := valueRule("eq", words[1], pointee(other.Type), owner)
		if err != nil {
			return nil, err
		}
		matches = append(matches, func(owner reflect.Value) bool { return equal(other.of(owner), owner) == "" })
	}
	return func(owner reflect.Value) bool {
		return !slices.ContainsFunc(matches, func(match func(reflect.Value) bool) bool { return match(owner) != wantMatch })
	}, nil
}

// anySibling holds if one of the named fields has a value, or else if one has none.
func anySibling(names []string, owner reflect.Type, wantEmpty bool) (func(reflect.Value) bool, error) {
	others := make([]sibling, len(names))
	for i, name := range names {
		var err error
		if others[i], err = findSibling(name, owner); err != nil {
			return nil, err
		}
	}
	return func(owner reflect.Value) bool {
		return slices.ContainsFunc(others, func(other sibling) bool { return isEmpty(other.of(owner)) == wantEmpty })
	}, nil
}

// splitWords splits at spaces, except between single quotes.
func splitWords(param string) []string {
	var words []string
	for i, part := range strings.Split(param, "'") {
		if quoted := i%2 == 1; quoted {
			words = append(words, part)
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	return words
}
