package config

import (
	"context"
	"sync"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
)

// ownSource is a source that Go reads, not the core.
type ownSource struct {
	source      Source
	index       int
	id          string
	interpolate bool
}

func (s ownSource) load(ctx context.Context) (Tree, *Error) {
	if dict, ok := s.source.(*DictSource); ok {
		return dict.content(), nil // the core copies it, so Load's copy would be wasted
	}
	tree, cause := s.source.Load(ctx)
	if cause != nil {
		return nil, sourceError(s.id, cause)
	}
	return tree, nil
}

// offer gives a batch or an engine the source's tree, or else its failure, which it returns.
func (s ownSource) offer(to *native.Object, tree Tree, failure *Error) *Error {
	call := native.Call{Op: native.Offer, Subject: to, Args: native.Args{}.Count(s.index)}
	if failure == nil {
		if _, failure = runOnTree(call, tree, s.interpolate); failure == nil {
			return nil
		}
	}
	failure = failure.from(s.id)
	call.Args = call.Args.Text(string(failure.Reason)).Text(failure.Path).Text(failure.Details).Text(failure.SourceID)
	call.Run()
	return failure
}

// fetch reads every source into a batch, and gives the failures of the user's own.
func (e *engine) fetch(ctx context.Context) (batch *native.Object, failures []*Error, _ *Error) {
	reply, err := run(native.Call{Op: native.Fetch, Subject: e.core})
	if err != nil {
		return nil, nil, err
	}
	for _, own := range e.ownSources {
		if ctx.Err() != nil || e.lifetime.Err() != nil {
			break // the reload will be refused
		}
		tree, failure := own.load(ctx)
		if failure = own.offer(reply.Object, tree, failure); failure != nil {
			failures = append(failures, failure)
		}
	}
	return reply.Object, failures, nil
}

func (e *engine) watchOwnSources() {
	for _, own := range e.ownSources {
		if watcher, ok := own.source.(Watcher); ok && e.lifetime.Err() == nil {
			e.watchOwnSource(own, watcher)
		}
	}
	if e.lifetime.Err() != nil {
		e.endWatches() // the engine stopped while they were starting
	}
}

func (e *engine) watchOwnSource(own ownSource, watcher Watcher) {
	// Reports are numbered, so that a slow Load cannot undo a later one.
	var (
		reports  atomic.Int64
		offering sync.Mutex
		newest   int64
	)
	report := func(number int64, tree Tree) {
		if e.lifetime.Err() != nil {
			return
		}
		var failure *Error
		if tree == nil {
			tree, failure = own.load(e.lifetime)
		}
		offering.Lock()
		defer offering.Unlock()
		if number >= newest {
			newest = number
			own.offer(e.core, tree, failure)
		}
	}
	unwatch, err := watcher.Watch(e.lifetime, func(tree Tree) { report(reports.Add(1), tree) })
	if err != nil {
		own.offer(e.core, nil, sourceError(own.id, err))
		return
	}
	if unwatch != nil {
		e.watching.Lock()
		e.unwatch = append(e.unwatch, unwatch)
		e.watching.Unlock()
	}
	report(0, nil) // it may have changed between the load and now
}

func (e *engine) endWatches() {
	e.watching.Lock()
	all := e.unwatch
	e.unwatch = nil
	e.watching.Unlock()
	for _, unwatch := range all {
		unwatch()
	}
}
