//go:build !cgo

package lib

// This fails before the packages that need cgo are compiled, so it is the one error that Go prints.
var _ int = "this module needs cgo: set CGO_ENABLED=1 and install a C compiler"
