package config

import (
	"context"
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

// stamp orders a source's loads and reports, so that a slow one cannot undo one that began later.
type stamp int

func now() stamp {
	reply := native.Call{Op: native.Stamp}.Run()
	return stamp(reply.Results.Count())
}

// loadInto loads the source and offers the outcome.
func (s ownSource) loadInto(ctx context.Context, to *native.Object) *Error {
	began := now()
	tree, failure := s.load(ctx)
	return s.offer(to, began, tree, failure)
}

// offer gives a batch or an engine the source's tree, or else its failure, which it returns.
func (s ownSource) offer(to *native.Object, began stamp, tree Tree, failure *Error) *Error {
	call := native.Call{Op: native.Offer, Subject: to, Args: native.Args{}.Count(int(began)).Count(s.index)}
	if failure == nil {
		if _, failure = runOnTree(call, tree); failure == nil {
			return nil
		}
	}
	failure = failure.from(s.id)
	call.Args = failure.encode(call.Args)
	call.Run()
	return failure
}

// fetched is what a reload has read, and the failures of the user's own sources.
type fetched struct {
	batch    *native.Object
	failures []*Error
}

func (e *engine) fetch(ctx context.Context) (fetched, *Error) {
	reply, err := run(native.Call{Op: native.Fetch, Subject: e.core})
	if err != nil {
		return fetched{}, err
	}
	read := fetched{batch: reply.Object}
	for _, own := range e.ownSources {
		if ctx.Err() != nil || e.lifetime.Err() != nil {
			break // the reload will be refused
		}
		if failure := own.loadInto(ctx, read.batch); failure != nil {
			read.failures = append(read.failures, failure)
		}
	}
	return read, nil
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
	var hasReported atomic.Bool
	report := func(tree Tree) {
		hasReported.Store(true)
		switch {
		case e.lifetime.Err() != nil:
		case tree == nil:
			own.loadInto(e.lifetime, e.core)
		default:
			own.offer(e.core, now(), tree, nil)
		}
	}
	unwatch, err := watcher.Watch(e.lifetime, report)
	if err != nil {
		own.offer(e.core, now(), nil, sourceError(own.id, err))
		return
	}
	if unwatch != nil {
		e.watching.Lock()
		e.unwatch = append(e.unwatch, unwatch)
		e.watching.Unlock()
	}
	if !hasReported.Load() {
		report(nil) // it may have changed between the load and now
	}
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
