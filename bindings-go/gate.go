package config

import "sync/atomic"

// gate is the last look before a callback, after the core has let the call through. The core knows
// when a thread waits for a processor, but not when a goroutine waits for Go's scheduler.
type gate struct{ closed atomic.Bool }

func (g *gate) close() { g.closed.Store(true) }

// enter calls callback unless g is closed. A nosplit function is never preempted, so the scheduler
// cannot come between the look and the call.
//
//go:nosplit
//go:noinline
func enter[T any](g *gate, callback func(T), argument T) {
	if !g.closed.Load() {
		callback(argument)
	}
}

// enterWithPair is [enter] for a callback that takes two values.
//
//go:nosplit
//go:noinline
func enterWithPair(g *gate, callback func(old, new any), old, new any) {
	if !g.closed.Load() {
		callback(old, new)
	}
}
