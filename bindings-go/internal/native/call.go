// Package native calls the Rust core. It is the only package that uses cgo.
//
// The lifetime rule: an [Object] is freed by its finalizer, and [Call.Run] keeps its objects alive
// until the core returns. Only an object that no other goroutine can reach may be freed early.
package native

/*
#include "dagstack_config.h"

extern DscAnswer dscAnswer(size_t context, DscRequest request, DscObject *subject, DscBytes args);
*/
import "C"

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// Object owns something in native memory.
type Object struct {
	pointer *C.DscObject
	// Go packs allocations under 16 bytes into one block, and finalizes none while another is in use.
	_ [8]byte
}

// Free releases the object without waiting for its finalizer. It may be repeated.
func (o *Object) Free() {
	runtime.SetFinalizer(o, nil)
	o.release()
}

func (o *Object) release() {
	if o.pointer != nil {
		account(int64(C.dsc_free_object(o.pointer)))
		o.pointer = nil
	}
}

func (o *Object) raw() *C.DscObject {
	if o == nil {
		return nil
	}
	return o.pointer
}

// Call is one request to the core.
type Call struct {
	Op             Op
	Subject, Other *Object
	Args           Args
	Host           Host
}

// Reply is the outcome of a [Call].
type Reply struct {
	// Results holds the encoded error if Failed is set.
	Results Results
	Object  *Object
	Failed  bool
}

// Run makes the call. A panic in Host ends it, and resumes here once the core has returned.
func (c Call) Run() Reply {
	if c.Host == nil {
		return c.run(nil, 0)
	}
	conversation := openConversation(c.Host)
	defer conversation.close()
	return c.run(C.DscCallback(C.dscAnswer), C.size_t(conversation.handle))
}

func (c Call) run(callback C.DscCallback, context C.size_t) Reply {
	raw := C.dsc_call(C.DscOp(c.Op), c.Subject.raw(), c.Other.raw(),
		(*C.uint8_t)(unsafe.SliceData(c.Args)), C.size_t(len(c.Args)), callback, context)
	runtime.KeepAlive(c.Subject)
	runtime.KeepAlive(c.Other)

	reply := Reply{Failed: bool(raw.failed)}
	if raw.bytes.data != nil {
		reply.Results = Results(goString(raw.bytes))
		C.dsc_free_bytes(raw.bytes)
	}
	if raw.object != nil {
		reply.Object = &Object{pointer: raw.object}
		runtime.SetFinalizer(reply.Object, finalizerFor(c.Op))
	}
	account(int64(raw.grown))
	return reply
}

// finalizerFor keeps the program's one finalizer goroutine from waiting for the threads and the
// requests of an object that has them.
func finalizerFor(maker Op) func(*Object) {
	switch maker {
	case FinishLoad, NewBackend, OpenStore, StoreListen:
		return func(o *Object) { go o.release() }
	}
	return (*Object).release
}

func goString(bytes C.DscBytes) string {
	return string(unsafe.Slice((*byte)(bytes.data), bytes.len))
}

var allocated atomic.Int64

// Allocated gives the bytes of native memory in use.
func Allocated() int64 { return allocated.Load() }

// account tells the collector of native growth in the only way Go offers: by making as much
// garbage. Collections, and so finalizers, then come as often as if the trees were on Go's heap.
func account(grown int64) {
	if grown == 0 {
		return
	}
	allocated.Add(grown)
	if grown > 0 {
		runtime.KeepAlive(make([]byte, grown))
	}
}
