package config_test

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"testing"

	"go.dagstack.dev/config"
)

type watchedSource struct {
	funcSource
	refusal           error
	lifetime          context.Context
	changed           func(config.Tree)
	unwatched, closed atomic.Int64
}

func newWatchedSource() *watchedSource {
	return &watchedSource{funcSource: funcSource{load: config.NewDictSource(config.Tree{"n": 0}).Load}}
}

func (s *watchedSource) Watch(ctx context.Context, changed func(config.Tree)) (func(), error) {
	s.lifetime, s.changed = ctx, changed
	return func() { s.unwatched.Add(1) }, s.refusal
}

func (s *watchedSource) Close() error {
	s.closed.Add(1)
	return nil
}

func TestAWatcherIsFollowedUntilClose(t *testing.T) {
	source, log := newWatchedSource(), new(logBook)
	loading, cancel := context.WithCancel(ctx)
	cfg := must(config.LoadFrom(loading, []config.Source{source}, log.option()))
	cancel()
	equal(t, source.changed == nil, true)
	events := follow(cfg, "n")
	check(t, source.lifetime.Err())

	source.changed(config.Tree{"n": 1})
	equal(t, receive(t, events).NewValue, 1)
	source.changed(config.Tree{"n": struct{}{}})
	eventually(t, "the rejection is logged", func() bool { return log.count("reload_rejected") == 1 })
	equal(t, fails(t, cfg.Status()[0].LastError, config.ReasonTypeMismatch, "n").SourceID, "custom")
	source.changed(nil)
	equal(t, receive(t, events).NewValue, 0)
	status := cfg.Status()[0]
	equal(t, []any{status.Watched, status.Healthy, status.LastError}, []any{true, true, nil})

	check(t, errors.Join(cfg.Close(), cfg.Close()))
	equal(t, []any{source.lifetime.Err(), source.unwatched.Load(), source.closed.Load()}, []any{context.Canceled, int64(1), int64(1)})
	source.load = nil // a closed source is never loaded
	source.changed(nil)
	fails(t, cfg.Reload(ctx), config.ReasonReloadRejected, "", "closed")
}

func TestAChangeBeforeTheWatchIsNotMissed(t *testing.T) {
	source := newWatchedSource()
	cfg := must(loadFrom(source))
	defer cfg.Close()
	source.load = config.NewDictSource(config.Tree{"n": 1}).Load
	equal(t, receive(t, follow(cfg, "n")).NewValue, 1)
}

func TestASlowLoadDoesNotUndoALaterReport(t *testing.T) {
	source := newWatchedSource()
	cfg := must(loadFrom(source))
	defer cfg.Close()
	source.load = func(context.Context) (config.Tree, error) {
		source.changed(config.Tree{"n": 2})
		return config.Tree{"n": 1}, nil
	}
	events := follow(cfg, "n")
	equal(t, receive(t, events).NewValue, 2)
	source.changed(config.Tree{"n": 3})
	equal(t, receive(t, events).NewValue, 3)
}

func TestAWatchThatCannotStartIsReported(t *testing.T) {
	source, log := newWatchedSource(), new(logBook)
	source.refusal = errors.New("no connection")
	cfg := must(config.LoadFrom(ctx, []config.Source{source}, config.WithWatch(true), log.option()))
	defer cfg.Close()
	eventually(t, "the failure is logged", func() bool { return log.count("no connection") == 1 })
	fails(t, cfg.Status()[0].LastError, config.ReasonSourceUnavailable, "", "no connection")
}

func TestAReloadWrapsASourcesError(t *testing.T) {
	var failure error
	cfg := must(loadFrom(funcSource{load: func(context.Context) (config.Tree, error) { return nil, failure }}))
	failure = &fs.PathError{Op: "dial", Path: "postgres://app:hunter2@db/app", Err: fs.ErrPermission}
	for range 2 {
		err := cfg.Reload(ctx)
		equal(t, fails(t, err, config.ReasonReloadRejected, "").SourceID, "custom")
		equal(t, errors.Is(err, fs.ErrPermission), true)
		hides(t, err, "hunter2")
	}
}

func TestAReloadEndsWithItsContext(t *testing.T) {
	limited, cancel := context.WithCancel(ctx)
	release := make(chan bool)
	defer close(release)
	cfg := must(loadFrom(funcSource{load: func(given context.Context) (config.Tree, error) {
		if given != limited {
			return nil, nil
		}
		cancel()
		<-release
		return config.Tree{"late": true}, nil
	}}))
	for range 2 {
		err := cfg.Reload(limited)
		fails(t, err, config.ReasonReloadRejected, "")
		equal(t, errors.Is(err, context.Canceled), true)
	}
	equal(t, []any{cfg.Version(), cfg.Status()[0].Healthy}, []any{uint64(1), true})
	fails(t, cfg.Reload(nil), config.ReasonValidationFailed, "", "context")
}

func TestAPanicInGetenvAppliesNothing(t *testing.T) {
	cfg := openFile(t, "a: 1", config.WithEnv(func(name string) (string, bool) {
		if name == "A" {
			panic("boom")
		}
		return "", false
	}))
	events := follow(cfg.Config, "a")
	save(t, cfg.path, "a: ${A:-default}")
	eventually(t, "the panic is logged", func() bool { return cfg.log.count("panicked") > 0 })
	func() {
		defer func() { equal(t, recover(), "boom") }()
		_ = cfg.Reload(ctx)
	}()
	save(t, cfg.path, "a: 2")
	equal(t, receive(t, events).NewValue, 2)
}

func TestAWatchsOlderLoadDoesNotUndoAReload(t *testing.T) {
	for _, watchBegins := range []string{"before the reload", "during the reload"} {
		// Each call of Load takes the next step.
		steps, source, first := make(chan func() int, 2), newWatchedSource(), func() {}
		marker := newWatchedSource()
		marker.load = func(context.Context) (config.Tree, error) { first(); return nil, nil }
		cfg := must(config.LoadFrom(ctx, []config.Source{marker, source}, config.WithWatch(true)))
		source.load = func(context.Context) (config.Tree, error) { return config.Tree{"n": (<-steps)()}, nil }
		reading, release, offered := make(chan bool), make(chan bool), make(chan bool)
		steps <- func() int { close(reading); <-release; return 1 }
		steps <- func() int { return 2 }
		slowWatch := func() {
			go func() { source.changed(nil); close(offered) }()
			receive(t, reading)
		}
		if watchBegins == "before the reload" {
			slowWatch()
		} else {
			first = slowWatch
		}
		check(t, cfg.Reload(ctx))
		close(release)
		receive(t, offered)
		marker.changed(config.Tree{"later": true})
		eventually(t, "the reports are applied", func() bool { return cfg.Has("later") })
		equal(t, []any{watchBegins, must(cfg.Get("n"))}, []any{watchBegins, 2})
		check(t, cfg.Close())
	}
}
