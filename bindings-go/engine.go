package config

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
)

// engine drives the core's engine: it answers its requests and runs the goroutines that it asks for.
type engine struct {
	core         *native.Object
	environments environments
	ownSources   []ownSource
	ownSecrets   ownSecrets
	logger       *slog.Logger // nil for the default

	current    atomic.Pointer[version]
	publishing sync.Mutex
	published  uint64

	listeners sync.Map // from a subscription's number to its *listener
	lastID    atomic.Int64
	waiting   atomic.Bool

	// lifetime ends when the engine stops.
	lifetime context.Context
	cancel   context.CancelFunc
	watching sync.Mutex
	unwatch  []func()
	close    func() error
}

func newEngine(core *native.Object, l *loader) *engine {
	e := &engine{core: core, environments: l.environments, ownSources: l.ownSources, ownSecrets: l.ownSecrets, logger: l.logger}
	e.lifetime, e.cancel = context.WithCancel(context.Background())
	e.close = sync.OnceValue(e.stopAndCloseSources)
	return e
}

type notice struct {
	request native.Request
	args    native.Results
}

// call makes a call on the engine and acts on its notices. The core sees only the text of a Go
// error, so if one of causes, or a section's error, stops a change, it is put back in the chain here.
func (e *engine) call(call native.Call, causes ...*Error) (native.Reply, *Error) {
	return e.callWith(e.lifetime, call, causes...)
}

// callWith is [engine.call], with the context for the user's secret sources.
func (e *engine) callWith(ctx context.Context, call native.Call, causes ...*Error) (native.Reply, *Error) {
	var notices []notice
	call.Subject = e.core
	call.Host = func(request native.Request, subject *native.Object, args native.Results) (native.Args, *native.Object) {
		switch request {
		case native.Variable, native.VariableNames:
			return e.environments.answer(request, subject, args)
		case native.Resolve:
			return e.ownSecrets.answer(ctx, e.lifetime, args), nil
		case native.Validate:
			if refused := e.validate(args.Count(), subject); refused != nil {
				causes = append(causes, refused.err)
				return refused.issues, refused.shape
			}
		default:
			notices = append(notices, notice{request, args})
		}
		return nil, nil
	}
	reply, err := run(call)
	for _, n := range notices {
		e.obey(n)
	}
	// The call may have seen a change that another goroutine made and has yet to publish.
	e.catchUp()
	return reply, restoreCause(err, causes)
}

func (e *engine) obey(n notice) {
	switch n.request {
	case native.Warning:
		e.log().Warn(n.args.Text())
	case native.Published:
		e.publish(true)
	case native.Deliver:
		go e.deliver(n.args.Count())
	case native.StartWaiting:
		e.waiting.Store(true)
		go e.wait()
	case native.WatchOwnSources:
		e.watchOwnSources()
	case native.ResolveSecrets:
		go e.callUnattended(native.ResolveWanted)
	}
}

// catchUp makes readers see the core's latest version.
func (e *engine) catchUp() { e.publish(false) }

// publish takes the core's view. One with the known number is taken only if forced: the values are
// equal, but their explanations may not be.
func (e *engine) publish(force bool) {
	e.publishing.Lock()
	defer e.publishing.Unlock()
	var known uint64
	if current := e.current.Load(); current != nil && !force {
		known = current.number
	}
	reply := native.Call{Op: native.NewerView, Subject: e.core, Args: native.Args{}.Count(int(known))}.Run()
	if reply.Object != nil {
		next := newVersion(reply.Object, uint64(reply.Results.Count()))
		e.published++
		next.serial = e.published
		e.current.Store(next)
	}
}

// wait applies what the watchers read, until the engine stops.
func (e *engine) wait() {
	for e.ask(native.Wait, nil) {
		e.callUnattended(native.ApplyWatched)
	}
}

// callUnattended makes a call whose failure has no caller to go to.
func (e *engine) callUnattended(op native.Op) {
	defer func() { e.logPanic("a change was not applied, as its handling panicked", recover(), nil) }()
	if _, err := e.call(native.Call{Op: op}); err != nil {
		e.log().Error(err.Error())
	}
}

// ask makes a call that gives a flag.
func (e *engine) ask(op native.Op, args native.Args) bool {
	reply, err := run(native.Call{Op: op, Subject: e.core, Args: args})
	return err == nil && reply.Results.Flag()
}

// stop ends the threads, the goroutines, the subscriptions and the watches. It may be repeated.
func (e *engine) stop() {
	native.Call{Op: native.Close, Subject: e.core}.Run()
	e.cancel()
	e.listeners.Range(func(id, _ any) bool {
		e.listeners.Delete(id)
		return true
	})
	e.endWatches()
}

func (e *engine) stopAndCloseSources() error {
	e.stop()
	var failures []error
	for _, own := range e.ownSources {
		if closer, ok := own.source.(Closer); ok {
			if err := closer.Close(); err != nil {
				failures = append(failures, sourceError(own.id, err))
			}
		}
	}
	for _, own := range e.ownSecrets {
		if err := own.source.Close(); err != nil {
			failures = append(failures, sourceError(own.id, err))
		}
	}
	return errors.Join(failures...)
}

func (e *engine) log() *slog.Logger { return orDefaultLogger(e.logger) }

// logPanic logs what a deferred function recovered, if anything, without the secrets of the
// configuration or of the event, which may be nil.
func (e *engine) logPanic(message string, panicked any, event *native.Object, attrs ...any) {
	if panicked == nil {
		return
	}
	reply, err := run(native.Call{Op: native.Scrub, Subject: e.core, Other: event, Args: native.Args{}.Text(fmt.Sprint(panicked))})
	if err == nil {
		message += ": " + reply.Results.Text()
	}
	e.log().Error(message, append(attrs, "stack", string(debug.Stack()))...)
}
