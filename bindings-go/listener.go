package config

import (
	"fmt"
	"reflect"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// listener is the engine's side of a subscription.
type listener struct {
	path string
	// owner is only held, so that the watching goes on after the program drops its Config.
	owner  *owner
	onLeaf func(ChangeEvent)

	// The rest is for a section.
	onSection func(old, new any)
	schema    *schema
	defaults  reflect.Value
}

func (e *engine) listener(id int) *listener {
	found, _ := e.listeners.Load(id)
	l, _ := found.(*listener)
	return l
}

// refusal is why a section is invalid: as an error, and in the form that lets the core word it.
type refusal struct {
	err    *Error
	shape  *native.Object
	issues native.Args
}

func (e *engine) validate(id int, candidate *native.Object) *refusal {
	l := e.listener(id)
	if l == nil {
		return nil
	}
	_, refused := l.readSection(candidate)
	return refused
}

// readSection gives a pointer to the section as reader has it.
func (l *listener) readSection(reader *native.Object) (_ any, refused *refusal) {
	v := view{newVersion(reader, 0), whole}
	refuse := func(issues ...section.Issue) *refusal {
		return &refusal{l.schema.failure(v, l.path, issues), l.schema.shape, encodeIssues(l.path, issues)}
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			refused = refuse(section.Issue{Message: fmt.Sprint("a method of the section's type panicked: ", panicked)})
		}
	}()
	target := pointerToCopy(l.defaults)
	if issues, ok := l.schema.fill(v, l.path, target.Elem()); !ok {
		return nil, refuse(issues...)
	}
	return target.Interface(), nil
}

// deliver makes a subscription's calls, until no event is left.
func (e *engine) deliver(id int) {
	l := e.listener(id)
	if l == nil {
		return
	}
	var event *native.Object
	defer func() {
		// The callback panicked, or ended the goroutine as t.Fatal does.
		if event != nil {
			e.logPanic("a subscription's callback panicked", recover(), event, "path", l.path)
			go e.deliver(id)
		}
	}()
	args := native.Args{}.Count(id)
	for {
		reply := native.Call{Op: native.NextEvent, Subject: e.core, Args: args}.Run()
		if event = reply.Object; event == nil {
			return
		}
		e.catchUp()
		if call, err := l.prepareCall(event, reply.Results); err != nil {
			e.log().Error("a change could not be delivered: "+err.Error(), "path", l.path)
		} else {
			call()
		}
		event.Free()
	}
}

func (l *listener) prepareCall(event *native.Object, fields native.Results) (func(), *Error) {
	if l.onLeaf != nil {
		leaf := decodeEvent(fields)
		return func() { l.onLeaf(leaf) }, nil
	}
	var sections [2]any
	for i := range sections {
		reader := native.Call{Op: native.Side, Subject: event, Args: native.Args{}.Flag(i == 1)}.Run().Object
		value, refused := l.readSection(reader)
		reader.Free()
		if refused != nil {
			return nil, refused.err
		}
		sections[i] = value
	}
	return func() { l.onSection(sections[0], sections[1]) }, nil
}
