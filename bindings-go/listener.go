package config

import (
	"reflect"
	"runtime"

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
			refused = refuse(section.Issue{Message: "a method of the section's type panicked: " + describePanic(panicked)})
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
	// The core knows by the thread whether an Unsubscribe comes from the callback itself.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	drained := false
	defer func() {
		// The callback panicked, or ended the goroutine as t.Fatal does.
		if !drained {
			e.logPanic("a subscription's callback panicked", recover(), "path", l.path)
			go e.deliver(id)
		}
	}()
	for !drained {
		drained = !e.deliverNext(native.Args{}.Count(id), l)
	}
}

func (e *engine) deliverNext(id native.Args, l *listener) bool {
	reply, err := run(native.Call{Op: native.NextEvent, Subject: e.core, Args: id})
	var call func()
	switch {
	case err != nil:
	case reply.Object != nil:
		call, err = l.sectionCall(reply.Object)
	case reply.Results != "":
		event := decodeEvent(reply.Results)
		call = func() { l.onLeaf(event) }
	default:
		return false
	}
	if err != nil {
		e.log().Error("a change could not be delivered: "+err.Error(), "path", l.path)
		return true
	}
	e.catchUp()
	if e.ask(native.BeginCall, id) {
		call()
	}
	return true
}

func (l *listener) sectionCall(change *native.Object) (func(), *Error) {
	defer change.Free()
	var sections [2]any
	for i := range sections {
		reader := native.Call{Op: native.Side, Subject: change, Args: native.Args{}.Flag(i == 1)}.Run().Object
		value, refused := l.readSection(reader)
		reader.Free()
		if refused != nil {
			return nil, refused.err
		}
		sections[i] = value
	}
	return func() { l.onSection(sections[0], sections[1]) }, nil
}
