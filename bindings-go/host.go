package config

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
)

// host is Go's side of one configuration or store: the user's objects, by the names that tasks give them.
type host struct {
	env           environment
	logger        *slog.Logger // nil for the default
	sources       []hostedSource
	secretSources map[string]SecretSource // by scheme
	listeners     sync.Map                // from a subscription's number to its *listener
	lastID        atomic.Int64
	watches       sync.Map // from a source's index to the function that ends its watch

	// lifetime ends when the configuration is closed.
	lifetime context.Context
	cancel   context.CancelFunc

	// The rest is for a configuration that has loaded.
	config       *native.Object
	readSettings sectionReader // set if the load had a schema
	isWatching   atomic.Bool
	current      atomic.Pointer[version]
	publishing   sync.Mutex
	published    uint64
}

// hostedSource is one source of a load. The core reads a built-in one itself, and asks only for its variables.
type hostedSource struct {
	Source
	id  string
	env Getenv
}

func newHost(env environment, logger *slog.Logger) *host {
	h := &host{env: env, logger: logger}
	h.lifetime, h.cancel = context.WithCancel(context.Background())
	return h
}

// call gives a call that no caller's context stops.
func (h *host) call() *call { return &call{host: h, ctx: h.lifetime} }

// callUntil gives a call that gives up when ctx ends, with the error that stopped makes.
func (h *host) callUntil(ctx context.Context, stopped func(error) *Error) *call {
	return &call{host: h, ctx: ctx, stopped: stopped}
}

// drive sees a job to its end, for no caller.
func (h *host) drive(job *native.Object) {
	c := h.call()
	if _, err := c.finish(c.resume(job)); err != nil {
		h.log().Error(err.Error())
	}
}

// log is asked at each message, as a program often sets its logger up after the load.
func (h *host) log() *slog.Logger { return cmp.Or(h.logger, slog.Default()) }

// publish makes readers see the core's latest version. One with the known number is taken only if
// forced: its values are equal, but their explanations may not be.
func (h *host) publish(force bool) {
	if h.config == nil {
		return
	}
	h.publishing.Lock()
	defer h.publishing.Unlock()
	var known uint64
	if current := h.current.Load(); current != nil && !force {
		known = current.number
	}
	if reply := native.NewerView.From(h.config, nil, "", known); reply.Results != "" {
		number := uint64(reply.Int())
		next := newVersion(reply.Object(), number)
		h.published++
		next.serial, next.readSettings = h.published, h.readSettings
		h.current.Store(next)
	}
}

// close ends the configuration's threads, subscriptions and watches, and perhaps closes its sources.
func (h *host) close(closesSources bool) error {
	c := h.call()
	c.asksNothing = true
	closing := c.send("close", h.config, closesSources)
	h.cancel()
	h.dropListeners()
	_, _ = c.finish(closing)
	return errors.Join(c.causes...)
}

func (h *host) dropListeners() {
	h.listeners.Range(func(id, _ any) bool {
		h.listeners.Delete(id)
		return true
	})
}
