// Package config loads layered YAML and JSON configuration, with the same values and errors as
// dagstack-config gives in Rust, Python and Node.
//
// [Load] reads a file and the layers beside it; [LoadFrom] reads any list of sources. The result is
// read by path (see [Reader]) or into structs (see [Reader.GetSection]). Every failure is an [*Error].
package config

import (
	"errors"
	"fmt"
	"sync"
)

// Version is the version of this module.
const Version = "1.0.0"

// Tree is a map of configuration. In a Tree from this package, each value is nil, a bool, an int,
// a float64, a string, a []any or another Tree.
type Tree map[string]any

// Config is a loaded configuration. It has every method of [Reader], and is safe for concurrent use.
type Config struct {
	*Reader
	close func() error
}

func newConfig(loaded *view, sources []Source) *Config {
	var closers []Closer
	for _, source := range sources {
		if closer, ok := source.(Closer); ok {
			closers = append(closers, closer)
		}
	}
	return &Config{Reader: newReader(loaded), close: sync.OnceValue(func() error {
		var failures []error
		for _, closer := range closers {
			if err := closer.Close(); err != nil {
				failures = append(failures, sourceError(closer.(Source).ID(), err))
			}
		}
		return errors.Join(failures...)
	})}
}

// Close closes each source that is a [Closer], once; later calls give the same result. The values
// stay readable, and their memory is released when the Config and its scopes are unreachable.
func (c *Config) Close() error { return c.close() }

// Format prints the ids of the sources and no value, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Config%q", c.SourceIDs()) }
