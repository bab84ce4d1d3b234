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
const Version = "1.1.0"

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

// owner keeps a configuration watching. A Config, its scopes and its subscriptions hold the owner, while
// the host's own goroutines do not, so its finalizer runs when the program has let go.
type owner struct {
	host      *host
	finalizer sync.Once
	close     func() error
}

// run runs a command whose first argument is the configuration.
func (o *owner) run(name string, args ...any) (native.Reply, *Error) {
	if o == nil {
		return native.Reply{}, notLoaded()
	}
	reply, err := o.host.call().run(name, append([]any{o.host.config}, args...)...)
	if o.host.isWatching.Load() {
		o.finalizer.Do(func() { runtime.SetFinalizer(o, func(o *owner) { go o.host.close(false) }) })
	}
	runtime.KeepAlive(o)
	return reply, err
}

// change runs a command that changes the configuration, and gives nothing.
func (o *owner) change(name string, args ...any) error {
	_, err := o.run(name, args...)
	return err.orNil()
}

// text runs a command that describes the configuration. A zero Config has nothing to say.
func (o *owner) text(name string) string {
	reply, err := o.run(name)
	if err != nil {
		return ""
	}
	return reply.Results.Str()
}

// refresh runs a command that reads again, unless ctx ends first. A zero Config has nothing to read.
func (o *owner) refresh(ctx context.Context, name string) error {
	if o == nil {
		return nil
	}
	defer runtime.KeepAlive(o)
	_, err := o.host.callUntil(ctx, changeStopped).run(name, o.host.config)
	return err.orNil()
}

// Reload reads every source again and applies what changed. If a source cannot be read, a
// subscribed section would be invalid, or ctx ends first, nothing changes and the error is
// [ReasonReloadRejected], which wraps the cause.
func (c *Config) Reload(ctx context.Context) error { return c.owner.refresh(ctx, "reload") }

// Status gives the health and the revision of each source, lowest priority first.
func (c *Config) Status() []SourceStatus {
	if c.owner == nil {
		return nil
	}
	defer runtime.KeepAlive(c.owner)
	reply, _ := run("status", c.owner.host.config)
	return decodeList(&reply.Results, decodeSourceStatus)
}

// Fingerprint gives a short text that is equal in every process that runs the same configuration. It
// gives no secret away.
func (c *Config) Fingerprint() string { return c.owner.text("fingerprint") }

// Metrics gives the health, age, revision and changes of each source, and the fingerprint, in
// Prometheus's text format.
func (c *Config) Metrics() string { return c.owner.text("metrics") }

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
	return c.owner.close()
}

// Format prints the ids of the sources and no value, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Config%q", c.SourceIDs()) }
