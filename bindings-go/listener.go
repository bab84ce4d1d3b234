package config

import (
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// listener is a subscription's callback.
type listener struct {
	// deliver decodes the arguments of one call, and makes it. It gives an error if it could not.
	deliver func(arguments native.Results) error
	// readSection is set for a section.
	readSection sectionReader
	// owner is only held, so that a configuration or a store that the program has dropped stays open.
	owner any
}

// sectionReader gives a pointer to a new section, filled from what the core has converted, and what is wrong with it.
type sectionReader func(converted native.Results) (any, []section.Issue)

// listen keeps l, and gives the number by which the core is to know it.
func (h *host) listen(l *listener) int {
	id := int(h.lastID.Add(1))
	h.listeners.Store(id, l)
	return id
}

// leafListener is for a callback with one argument.
func leafListener[T any](callback func(T), decode func(*native.Results) T) *listener {
	return &listener{deliver: func(arguments native.Results) error {
		callback(decode(&arguments))
		return nil
	}}
}

func sectionListener(s *schema, defaults reflect.Value, callback func(old, new any)) *listener {
	readSection := func(converted native.Results) (_ any, issues []section.Issue) {
		defer func() {
			if panicked := recover(); panicked != nil {
				issues = []section.Issue{{Message: fmt.Sprint("a method of the section's type panicked: ", panicked)}}
			}
		}()
		node, target := s.plan.Bind(converted), pointerToCopy(defaults)
		return target.Interface(), s.plan.Apply(&node, target.Elem(), true)
	}
	return &listener{readSection: readSection, deliver: func(arguments native.Results) error {
		before, earlier := readSection(arguments.Skip())
		after, later := readSection(arguments)
		if issues := append(earlier, later...); len(issues) > 0 {
			return errors.New("it was not called, as the section is not valid: " + issues[0].Message)
		}
		callback(before, after)
		return nil
	}}
}

// validate gives the issues of a subscription's section in a change that is not in force yet.
func (c *call) validate(id int, converted native.Results) native.Args {
	l, ok := c.host.listeners.Load(id)
	if !ok {
		return nil
	}
	_, issues := l.(*listener).readSection(converted)
	if len(issues) == 0 {
		return nil
	}
	var e encoder
	e.argument(c.reported(issues))
	return e.pending
}

// deliver makes one call of a callback, unless its subscription has just ended.
func (h *host) deliver(id int, arguments native.Results, job *native.Object) (outcome any) {
	l, ok := h.listeners.Load(id)
	if !ok {
		return nil
	}
	hasReturned := false
	defer func() {
		if panicked := recover(); panicked != nil {
			outcome = []any{label(fmt.Sprint("the callback panicked: ", panicked)), label("\n" + string(debug.Stack()))}
		} else if !hasReturned {
			go h.drive(job) // the callback ended this goroutine, as t.Fatal does
		}
	}()
	arguments.Len()
	if err := l.(*listener).deliver(arguments); err != nil {
		outcome = thrown(err.Error())
	}
	hasReturned = true
	return outcome
}
