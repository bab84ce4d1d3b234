//go:build !cgo

package native

import _ "go.dagstack.dev/config/lib" // says that cgo is needed
