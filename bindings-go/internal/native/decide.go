package native

// #include "dagstack_config.h"
import "C"

import (
	"runtime"
	"unsafe"
)

// Decide evaluates a flag in a snapshot. The reason is a place among the [FlagReasons]. If there is
// no decision, [CheckFlag] gives the error.
func Decide(snapshot *Object, key, customerID string) (value bool, reason int, decided bool) {
	decision := C.dsc_decide(snapshot.pointer,
		(*C.uint8_t)(unsafe.StringData(key)), C.size_t(len(key)),
		(*C.uint8_t)(unsafe.StringData(customerID)), C.size_t(len(customerID)))
	runtime.KeepAlive(snapshot)
	return bool(decision.value), int(decision.reason), bool(decision.decided)
}
