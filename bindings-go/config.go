// Package config loads layered YAML and JSON configuration and keeps it current, with the same
// values and errors as dagstack-config gives in Rust, Python and Node.
//
// [Load] reads a file and the layers beside it; [LoadFrom] reads any list of sources. The result is
// read by path (see [Reader]) or into structs (see [Reader.GetSection]), and followed with
// [Config.OnChange] and [Config.OnSectionChange]. Secret references are resolved by the load (see
// [WithSecretSources]), and [Config.Flags] gives feature flags. Every failure is an [*Error], except
// those of a [Store], which holds entries that operators change at run time.
package config

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"go.dagstack.dev/config/internal/native"
)

// Version is the version of this module.
const Version = "1.0.0"

// Tree is a map of configuration. In a Tree from this package, each value is nil, a bool, an int,
// a float64, a string, a []any or another Tree. Only in what a source's Load gives are the nested
// maps of type map[string]any, as they are from a YAML or JSON decoder.
type Tree map[string]any

// Config is a loaded configuration. It has every method of [Reader], reads the current version each
// time, and is safe for concurrent use. The zero Config is empty, and refuses every change.
type Config struct {
	*Reader
	owner *owner
}

// owner keeps an engine watching. A Config, its scopes and its subscriptions hold the owner, while
// the engine's own goroutines do not, so its finalizer runs when the program has let go.
type owner struct {
	engine    *engine
	finalizer sync.Once
}

// call is [engine.call], during which the owner stays alive.
func (o *owner) call(call native.Call, causes ...*Error) (native.Reply, *Error) {
	if o == nil {
		return native.Reply{}, notLoaded()
	}
	reply, err := o.engine.call(call, causes...)
	if o.engine.waiting.Load() {
		o.finalizer.Do(func() { runtime.SetFinalizer(o, func(o *owner) { go o.engine.stop() }) })
	}
	runtime.KeepAlive(o)
	return reply, err
}

func newConfig(e *engine) (*Config, *Error) {
	o := &owner{engine: e}
	if _, err := o.call(native.Call{Op: native.Start}); err != nil {
		return nil, err
	}
	return &Config{&Reader{&e.current, whole, &following{owner: o}}, o}, nil
}

// Reload reads every source again and applies what changed. If a source cannot be read, a
// subscribed section would be invalid, or ctx ends first, nothing changes and the error is
// [ReasonReloadRejected], which wraps the cause.
func (c *Config) Reload(ctx context.Context) error {
	if c.owner == nil {
		return nil
	}
	e := c.owner.engine
	read, err := interruptible(ctx, changeStopped, func() (fetched, *Error) { return e.fetch(ctx) },
		func(late fetched) { late.batch.Free() })
	if err != nil {
		return err
	}
	defer read.batch.Free()
	for {
		reply, err := c.owner.call(native.Call{Op: native.TryReload, Other: read.batch}, read.failures...)
		if reply.Object == nil {
			return err.orNil()
		}
		wanted, err := interruptible(ctx, changeStopped, func() (*native.Object, *Error) {
			return e.fetchSecrets(ctx, reply.Object)
		}, (*native.Object).Free)
		if err != nil {
			return err
		}
		native.Call{Op: native.Supply, Subject: read.batch, Other: wanted}.Run()
		wanted.Free()
	}
}

// Close stops watching, ends every subscription and closes each source that is a [Closer] and each
// [SecretSource], once; later calls give the same result. The last values stay readable, and every
// change is [ReasonReloadRejected]. It may be called from a callback.
func (c *Config) Close() error {
	if c.owner == nil {
		return nil
	}
	// Go never collects a cycle that has a finalizer in it, and a source or a logger may hold its Config.
	c.owner.finalizer.Do(func() {})
	runtime.SetFinalizer(c.owner, nil)
	return c.owner.engine.close()
}

// Format prints the ids of the sources and no value, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Config%q", c.SourceIDs()) }
