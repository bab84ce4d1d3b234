// Package rules has github.com/go-playground/validator check `validate` tags, one value at a time.
//
// The caller walks the value, because it knows each field's key and what failed to fill. So the
// words that steer a walk, such as "dive" and "omitempty", are read here, and all others go to the library.
package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Chain is the compiled rules of one value.
type Chain struct {
	steps []step
	// IsRequired is set if the rule "required" always applies.
	IsRequired bool
	// Items is the rules after "dive", for each item of a list or a map.
	Items *Chain
	// Keys is, in the Items of a map, the rules between "keys" and "endkeys".
	Keys *Chain
}

// A step is a run of the library's rules, or a condition that ends the chain without complaint.
type step struct {
	rules  *run
	skipIf func(field reflect.Value) bool
}

var omissions = map[string]func(reflect.Value) bool{"omitempty": isEmpty, "omitnil": isNil, "omitzero": isZero}

// Check gives the first complaint about field, or "", and whether to go on to what it holds.
// owner is the addressable struct that has the field.
func (c *Chain) Check(field, owner reflect.Value) (complaint string, proceed bool) {
	for _, s := range c.steps {
		if s.skipIf == nil {
			if complaint := s.rules.check(field, owner); complaint != "" {
				return complaint, false
			}
		} else if s.skipIf(field) {
			return "", false
		}
	}
	return "", true
}

// Compile compiles the tag of a field of type t. An empty tag gives nil.
func Compile(tag string, t reflect.Type) (*Chain, error) {
	if tag == "" {
		return nil, nil
	}
	return compileChain(strings.Split(tag, ","), t)
}

func compileChain(words []string, t reflect.Type) (chain *Chain, err error) {
	chain = &Chain{}
	var pending []string
	endRun := func() {
		if len(pending) > 0 {
			chain.steps, pending = append(chain.steps, step{rules: newRun(pending, t)}), nil
		}
	}
	skipIf := func(condition func(reflect.Value) bool) {
		endRun()
		chain.steps = append(chain.steps, step{skipIf: condition})
	}
	for i, word := range words {
		if word == "dive" {
			chain.Items, err = compileDive(words[i+1:], pointee(t))
			break
		}
		if omission := omissions[word]; omission != nil {
			skipIf(omission)
			continue
		}
		pending = append(pending, word)
		chain.IsRequired = chain.IsRequired || word == "required" && len(chain.steps) == 0
		if strings.HasPrefix(word, "required_") || strings.HasPrefix(word, "excluded_") {
			// The library would panic at the next rule, for a nil pointer that such a rule lets pass.
			skipIf(func(field reflect.Value) bool { return !indirect(field).IsValid() })
		} else if word == "required" && t.Kind() == reflect.Struct {
			endRun()
		}
	}
	endRun()
	return chain, err
}

func compileDive(words []string, t reflect.Type) (items *Chain, err error) {
	if !isCollection(t.Kind()) {
		return nil, fmt.Errorf(`validate rule "dive" needs a slice, an array or a map, not %s`, t)
	}
	var keys *Chain
	if len(words) > 0 && words[0] == "keys" {
		end := slices.Index(words, "endkeys")
		if end < 0 || t.Kind() != reflect.Map {
			return nil, errors.New(`validate rule "keys" needs a map, and an "endkeys"`)
		}
		if keys, err = compileChain(words[1:end], t.Key()); err != nil {
			return nil, err
		}
		words = words[end+1:]
	}
	if items, err = compileChain(words, t.Elem()); err == nil {
		items.Keys = keys
	}
	return items, err
}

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

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer && t.Elem() != t {
		t = t.Elem()
	}
	return t
}

// indirect follows pointers and interfaces. For nil it gives the invalid Value.
func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func isCollection(kind reflect.Kind) bool {
	return kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map
}
