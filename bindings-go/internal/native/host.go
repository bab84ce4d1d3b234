package native

// #include "dagstack_config.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// Host answers the core's requests during a call, on the calling goroutine. The subject is lent for
// the one request. Empty Args are no answer, and an Object in the answer must outlive the call.
type Host func(request Request, subject *Object, args Results) (Args, *Object)

// conversation is a Host for the length of one call.
type conversation struct {
	host     Host
	handle   cgo.Handle
	answer   unsafe.Pointer // the latest, in C memory
	panicked any
}

func openConversation(host Host) *conversation {
	c := &conversation{host: host}
	c.handle = cgo.NewHandle(c)
	return c
}

func (c *conversation) close() {
	C.free(c.answer)
	c.handle.Delete()
	if c.panicked != nil {
		panic(c.panicked)
	}
}

//export dscAnswer
func dscAnswer(context C.size_t, request C.DscRequest, subject *C.DscObject, args C.DscBytes) (answer C.DscAnswer) {
	c := cgo.Handle(context).Value().(*conversation)
	// A panic must not unwind through the Rust frames below.
	defer func() {
		if c.panicked = recover(); c.panicked != nil {
			answer.panicked = true
		}
	}()
	results, object := c.host(Request(request), &Object{pointer: subject}, Results(goString(args)))
	if len(results) == 0 {
		return answer
	}
	C.free(c.answer)
	c.answer = C.CBytes(results)
	return C.DscAnswer{bytes: C.DscBytes{data: (*C.uint8_t)(c.answer), len: C.size_t(len(results))}, object: object.raw()}
}
