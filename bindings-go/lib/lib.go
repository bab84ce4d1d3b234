// Package lib holds the static library, and is imported so that `go mod vendor` copies it.
//
// The released module has the library; in a checkout, `make go-build` puts it here.
package lib
