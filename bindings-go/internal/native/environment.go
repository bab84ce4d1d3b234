package native

// #include "dagstack_config.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// environment answers the core's look-ups for the length of one call.
type environment struct {
	lookup   func(name string) (string, bool)
	handle   cgo.Handle
	answer   unsafe.Pointer // the latest value, in C memory
	panicked any
}

func openEnvironment(lookup func(name string) (string, bool)) *environment {
	env := &environment{lookup: lookup}
	env.handle = cgo.NewHandle(env)
	return env
}

func (e *environment) close() {
	C.free(e.answer)
	e.handle.Delete()
	if e.panicked != nil {
		panic(e.panicked)
	}
}

//export dscLookup
func dscLookup(context C.size_t, name C.DscBytes) (answer C.DscBytes) {
	env := cgo.Handle(context).Value().(*environment)
	if env.panicked != nil {
		return answer
	}
	// A panic must not unwind through the Rust frames below.
	defer func() { env.panicked = recover() }()
	value, set := env.lookup(goString(name))
	if !set {
		return answer
	}
	C.free(env.answer)
	env.answer = unsafe.Pointer(C.CString(value))
	return C.DscBytes{data: (*C.uint8_t)(env.answer), len: C.size_t(len(value))}
}
