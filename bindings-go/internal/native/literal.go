package native

import (
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// The core marks each string whose dollar signs are plain text, so that it is not substituted again
// if a user's source gives it back. A Go string has no room for a mark, so these are known by their
// address for as long as they live.
var literals sync.Map // of uintptr

// IsLiteral reports whether the core gave this very string as a [Literal].
func IsLiteral(text string) bool {
	if !strings.Contains(text, "$") {
		return false
	}
	_, known := literals.Load(uintptr(unsafe.Pointer(unsafe.StringData(text))))
	return known
}

func newLiteral(text string) string {
	const ownBlock = 16 // smaller allocations share a block, and so its lifetime
	bytes := append(make([]byte, 0, max(len(text), ownBlock)), text...)
	literals.Store(uintptr(unsafe.Pointer(&bytes[0])), nil)
	// The address cannot be reused until this has run.
	runtime.SetFinalizer(&bytes[0], func(first *byte) { literals.Delete(uintptr(unsafe.Pointer(first))) })
	return unsafe.String(&bytes[0], len(bytes))
}
