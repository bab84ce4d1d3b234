//go:build go1.24

package native

// These let a caller's strings stay on its stack. Earlier versions of cgo refuse them.

// #cgo noescape dsc_decide
// #cgo nocallback dsc_decide
// #cgo noescape dsc_choose
// #cgo nocallback dsc_choose
import "C"
