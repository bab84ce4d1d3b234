package native

// #include "dagstack_config.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// Host answers the core's requests during a call, on the calling goroutine. The header lists them.
type Host func(request string, fields Results) Args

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
	if c.answer != nil {
		C.free(c.answer)
	}
	c.handle.Delete()
}

//export dscAnswer
func dscAnswer(context C.size_t, data *C.uint8_t, length C.size_t) (answer C.DscAnswer) {
	c := cgo.Handle(context).Value().(*conversation)
	// A panic must not unwind through the Rust frames below.
	defer func() {
		if panicked := recover(); panicked != nil {
			c.panicked, answer.panicked = panicked, true
		}
	}()
	request := copyOf(data, length)
	results := c.host(request.Record())
	if len(results) == 0 {
		return answer
	}
	C.free(c.answer)
	c.answer = C.CBytes(results)
	return C.DscAnswer{data: (*C.uint8_t)(c.answer), len: C.size_t(len(results))}
}
