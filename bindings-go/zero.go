package config

import (
	"context"
	"sync"
)

var empty struct {
	once   sync.Once
	reader *Reader
}

// emptyReader reads for a zero Config or Reader, which no load has given a configuration.
func emptyReader() *Reader {
	empty.once.Do(func() {
		loaded, err := LoadFrom(context.Background(), nil)
		if err != nil {
			panic(err) // with no sources, there is nothing to fail
		}
		defer loaded.Close()
		empty.reader = &loaded.current.Load().reader
	})
	return empty.reader
}

func notLoaded() *Error {
	return &Error{Reason: ReasonReloadRejected, Details: "this is a zero Config; get one from Load or LoadFrom"}
}
