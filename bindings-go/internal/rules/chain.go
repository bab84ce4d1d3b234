// Package rules compiles `validate` tags, in the syntax of github.com/go-playground/validator.
//
// That library takes longer to initialise than a small configuration takes to load, in every
// program that links it. So the common rules are here, and the rest go to it only in a program that
// imports the validate package.
package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Fallback checks a rule that is not built in, and gives the complaint, or "" if field passes.
// It is set only while packages initialise.
var Fallback func(rule string, field, owner any) string

// Chain is the compiled rules of one value.
type Chain struct {
	rules []rule
	// Items is the rules after "dive", for each item of a list or a map.
	Items *Chain
	// Keys is, in the Items of a map, the rules between "keys" and "endkeys".
	Keys *Chain
}

// A test gives its complaint, or "" if the field passes. The field may be a pointer, and nil.
type test func(field, owner reflect.Value) string

type rule struct {
	// skipIf, if set, ends the chain without complaint when it holds.
	skipIf func(field reflect.Value) bool
	test   test
}

// Check gives the first complaint about field, or "", and whether to go on to what it holds.
func (c *Chain) Check(field, owner reflect.Value) (complaint string, proceed bool) {
	for i := range c.rules {
		if r := &c.rules[i]; r.skipIf == nil {
			if complaint := r.test(field, owner); complaint != "" {
				return complaint, false
			}
		} else if r.skipIf(field) {
			return "", false
		}
	}
	return "", true
}

// Compile compiles the tag of a field of type t in the struct owner. An empty tag gives nil.
func Compile(tag string, t, owner reflect.Type) (*Chain, error) {
	if tag == "" {
		return nil, nil
	}
	return compileChain(strings.Split(tag, ","), t, owner)
}

func compileChain(words []string, t, owner reflect.Type) (chain *Chain, err error) {
	chain = &Chain{}
	for i, word := range words {
		var r rule
		switch word {
		case "dive":
			chain.Items, err = compileDive(words[i+1:], pointee(t), owner)
			return chain, err
		case "omitempty":
			r.skipIf = isEmpty
		case "omitnil":
			r.skipIf = isNil
		case "omitzero":
			r.skipIf = isZero
		default:
			if r.test, err = compileAlternatives(word, t, owner); err != nil {
				return nil, fmt.Errorf("validate rule %q: %w", word, err)
			}
			if isConditional(word) {
				// A nil pointer that such a rule lets pass has nothing for later rules to test.
				chain.rules = append(chain.rules, r)
				r = rule{skipIf: func(field reflect.Value) bool { return !indirect(field).IsValid() }}
			}
		}
		chain.rules = append(chain.rules, r)
	}
	return chain, nil
}

func isConditional(word string) bool {
	return strings.HasPrefix(word, "required_") || strings.HasPrefix(word, "excluded_")
}

func compileDive(words []string, t, owner reflect.Type) (items *Chain, err error) {
	if !isCollection(t.Kind()) {
		return nil, fmt.Errorf(`validate rule "dive" needs a slice, an array or a map, not %s`, t)
	}
	var keys *Chain
	if len(words) > 0 && words[0] == "keys" {
		end := slices.Index(words, "endkeys")
		if end < 0 || t.Kind() != reflect.Map {
			return nil, errors.New(`validate rule "keys" needs a map, and an "endkeys"`)
		}
		if keys, err = compileChain(words[1:end], t.Key(), owner); err != nil {
			return nil, err
		}
		words = words[end+1:]
	}
	if items, err = compileChain(words, t.Elem(), owner); err == nil {
		items.Keys = keys
	}
	return items, err
}

func compileAlternatives(word string, t, owner reflect.Type) (test, error) {
	var tests []test
	for _, text := range strings.Split(word, "|") {
		one, err := compileRule(text, t, owner)
		if err != nil {
			return nil, err
		}
		tests = append(tests, one)
	}
	if len(tests) == 1 {
		return tests[0], nil
	}
	return func(field, owner reflect.Value) string {
		var complaints []string
		for _, one := range tests {
			complaint := one(field, owner)
			if complaint == "" {
				return ""
			}
			complaints = append(complaints, complaint)
		}
		return strings.Join(complaints, ", or ")
	}, nil
}

// errNotBuiltIn is for a rule that is unknown here, or unknown for the field's type.
var errNotBuiltIn = errors.New(`it is not built in for this type; for every rule of go-playground/validator, add: import _ "go.dagstack.dev/config/validate"`)

func compileRule(text string, t, owner reflect.Type) (test, error) {
	name, param, _ := strings.Cut(text, "=")
	param = strings.ReplaceAll(strings.ReplaceAll(param, "0x2C", ","), "0x7C", "|")
	compiled, err := presenceRule(name, param, owner)
	if err == errNotBuiltIn {
		compiled, err = valueRule(name, param, pointee(t), owner)
	}
	if err == errNotBuiltIn && Fallback != nil {
		return func(field, owner reflect.Value) string { return Fallback(text, field.Interface(), owner.Interface()) }, nil
	}
	return compiled, err
}

// valueRule compiles a rule about the value behind any pointers, which nil fails.
func valueRule(name, param string, t, owner reflect.Type) (test, error) {
	c, err := compileCondition(name, param, t, owner)
	if err != nil {
		return nil, err
	}
	return func(field, owner reflect.Value) string {
		if v := indirect(field); v.IsValid() && c.holds(v, owner) {
			return ""
		}
		return c.complaint
	}, nil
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
