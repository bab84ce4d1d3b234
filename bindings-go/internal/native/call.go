// Package native calls the Rust core. It is the only package that uses cgo.
//
// The lifetime rule: an [Object] is freed by its finalizer, and each call keeps its objects alive
// until the core returns. Only an object that no other goroutine can reach may be freed early.
package native

/*
#include "dagstack_config.h"

extern DscAnswer dscAnswer(size_t context, uint8_t *request, size_t len);
*/
import "C"

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// Object owns something in native memory.
type Object struct {
	address C.size_t
	// Go packs allocations under 16 bytes into one block, and finalizes none while another is in use.
	_ [8]byte
}

// Free releases the object without waiting for its finalizer.
func (o *Object) Free() {
	runtime.SetFinalizer(o, nil)
	o.release()
}

func (o *Object) release() { account(int64(C.dsc_free_object(o.address))) }

// releaseLater keeps the program's one finalizer goroutine from waiting for an object's threads.
func (o *Object) releaseLater() { go o.release() }

func (o *Object) raw() C.size_t {
	if o == nil {
		return 0
	}
	return o.address
}

// Reply is the results of a call, or a part of them, with the objects that they refer to.
type Reply struct {
	Results
	Status  Status
	objects []*Object
}

// Object reads an object.
func (r *Reply) Object() *Object {
	r.Tag()
	return r.objects[r.Count()]
}

// Record reads a record, and gives its name and its fields.
func (r *Reply) Record() (string, Reply) {
	name, fields := r.Results.Record()
	return name, Reply{Results: fields, objects: r.objects}
}

// Call runs a command. host may be nil. If it panics and that ends the call, the panic resumes here.
func Call(command Args, objects []*Object, mayBlock bool, host Host) Reply {
	addresses := make([]C.size_t, len(objects))
	for i, object := range objects {
		addresses[i] = object.raw()
	}
	var callback C.DscCallback
	var c *conversation
	var context C.size_t
	if host != nil {
		c = openConversation(host)
		defer c.close()
		callback, context = C.DscCallback(C.dscAnswer), C.size_t(c.handle)
	}
	outcome := C.dsc_call((*C.uint8_t)(unsafe.SliceData(command)), C.size_t(len(command)),
		unsafe.SliceData(addresses), C.size_t(len(addresses)), C.bool(mayBlock), callback, context)
	runtime.KeepAlive(objects)
	reply := receive(outcome, (*Object).releaseLater)
	if reply.Status == Failed && c != nil && c.panicked != nil {
		panic(c.panicked)
	}
	return reply
}

// Feed adds a piece to a large tree, which is nil at first, and gives the longer tree.
func Feed(tree *Object, piece Args) Reply {
	outcome := C.dsc_feed(tree.raw(), (*C.uint8_t)(unsafe.SliceData(piece)), C.size_t(len(piece)))
	runtime.KeepAlive(tree)
	return receive(outcome, (*Object).release)
}

// From reads from subject. The header says what shape and number are for.
func (read Read) From(subject, shape *Object, path string, number uint64) Reply {
	// cgo would move the caller's string to the heap, even on a read that never gets here.
	copied := []byte(path)
	outcome := C.dsc_read(C.DscRead(read), subject.raw(), shape.raw(),
		(*C.uint8_t)(unsafe.SliceData(copied)), C.size_t(len(copied)), C.uint64_t(number))
	runtime.KeepAlive(subject)
	runtime.KeepAlive(shape)
	return receive(outcome, (*Object).release)
}

// Decide evaluates a flag in a snapshot. The reason is its place among the core's reasons.
func Decide(snapshot *Object, key, customerID string) (value bool, reason int, decided bool) {
	decision := C.dsc_decide(snapshot.address,
		(*C.uint8_t)(unsafe.StringData(key)), C.size_t(len(key)),
		(*C.uint8_t)(unsafe.StringData(customerID)), C.size_t(len(customerID)))
	runtime.KeepAlive(snapshot)
	return bool(decision.value), int(decision.reason), bool(decision.decided)
}

// Choose evaluates a flag of any type in a snapshot. The variant and the rule are indices, or -1.
func Choose(snapshot *Object, key, customerID string, attributes Args) (variant, reason, rule int, decided bool) {
	choice := C.dsc_choose(snapshot.address,
		(*C.uint8_t)(unsafe.StringData(key)), C.size_t(len(key)),
		(*C.uint8_t)(unsafe.StringData(customerID)), C.size_t(len(customerID)),
		(*C.uint8_t)(unsafe.SliceData(attributes)), C.size_t(len(attributes)))
	runtime.KeepAlive(snapshot)
	return int(choice.variant), int(choice.reason), int(choice.rule), bool(choice.decided)
}

// receive copies the results, and takes over each object, whether or not it is ever read.
func receive(outcome C.DscOutcome, finalizer func(*Object)) Reply {
	all := copyOf(outcome.data, outcome.len)
	if outcome.data != nil {
		C.dsc_free_bytes(outcome.data, outcome.len)
	}
	end := len(all) - 8*int(outcome.objects)
	reply := Reply{Results: all[:end], Status: Status(outcome.status)}
	for addresses := all[end:]; addresses != ""; {
		object := &Object{address: C.size_t(addresses.Word())}
		runtime.SetFinalizer(object, finalizer)
		reply.objects = append(reply.objects, object)
	}
	account(int64(outcome.grown))
	return reply
}

func copyOf(data *C.uint8_t, length C.size_t) Results {
	return Results(unsafe.Slice((*byte)(data), length))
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
