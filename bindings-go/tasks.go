package config

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"unicode/utf8"

	"go.dagstack.dev/config/internal/native"
)

// thrown is the outcome of a task that failed with anything but an [*Error]. The core masks its text.
type thrown string

// parallelResolves is how many calls of secret sources one change has under way at a time.
const parallelResolves = 16

// answer answers what the core asks in the middle of a step.
func (c *call) answer(request string, fields native.Results) native.Args {
	if request == "ValidateConverted" {
		id := fields.Int()
		return c.validate(id, fields)
	}
	env := c.host.env
	if !fields.SkipNull() {
		env = environment{get: c.host.sources[fields.Int()].env}.or(env)
	}
	return env.answer(request, fields)
}

// performAll gives the outcomes of a list of tasks. Secrets are fetched side by side.
func (c *call) performAll(tasks native.Reply, job *native.Object) []any {
	outcomes := make([]any, tasks.Len())
	var resolving sync.WaitGroup
	var turns chan struct{}
	for i := range outcomes {
		task, fields := tasks.Record()
		if task != "ResolveSecret" {
			outcomes[i] = c.perform(task, fields, job)
			continue
		}
		if turns == nil {
			turns = make(chan struct{}, parallelResolves)
		}
		turns <- struct{}{}
		resolving.Add(1)
		go func(scheme, path string, turns chan struct{}) {
			defer func() { <-turns; resolving.Done() }()
			c.resolveSecret(scheme, path, &outcomes[i])
		}(fields.Str(), fields.Str(), turns)
	}
	resolving.Wait()
	return outcomes
}

// perform runs one task of job, and gives its outcome.
func (c *call) perform(task string, fields native.Reply, job *native.Object) (outcome any) {
	switch h := c.host; task {
	case "LoadSource":
		return c.loadSource(h.sources[fields.Int()])
	case "WatchSource":
		return h.watchSource(fields.Int())
	case "UnwatchSource":
		if unwatch, ok := h.watches.LoadAndDelete(fields.Int()); ok {
			unwatch.(func())()
		}
	case "CloseSource":
		own := h.sources[fields.Int()]
		if closer, ok := own.Source.(Closer); ok {
			c.closeSource(own.id, closer)
		}
	case "CloseSecretSource":
		own := h.secretSources[fields.Str()]
		c.closeSource(own.ID(), own)
	case "Deliver":
		id := fields.Int()
		return h.deliver(id, fields.Results, job)
	case "Published":
		h.publish(true)
	case "Log":
		level := slog.LevelWarn
		if fields.Bool() {
			level = slog.LevelError
		}
		h.log().Log(c.ctx, level, fields.Str())
	case "Start":
		h.start(fields.Object(), fields.Str())
	}
	return nil
}

// start runs a job on a goroutine, or at once if the core names no thread for it.
func (h *host) start(job *native.Object, thread string) {
	if thread == "" {
		h.drive(job)
		return
	}
	if thread == "dagstack-apply" {
		h.isWatching.Store(true)
	}
	go h.drive(job)
}

func (c *call) loadSource(own hostedSource) any {
	if dict, ok := own.Source.(*DictSource); ok {
		return dict.content() // the core copies it, so Load's copy would be wasted
	}
	tree, cause := own.Load(c.ctx)
	if cause == nil {
		return tree
	}
	failure := sourceError(own.id, cause)
	c.failures = append(c.failures, failure)
	return failure
}

func (h *host) watchSource(index int) any {
	own := h.sources[index]
	unwatch, err := own.Source.(Watcher).Watch(h.lifetime, func(tree Tree) {
		var content any
		if tree != nil {
			content = tree
		}
		_, _ = h.call().run("source_changed", h.config, index, content)
	})
	if err != nil {
		return sourceError(own.id, err)
	}
	if unwatch != nil {
		h.watches.Store(index, unwatch)
	}
	return nil
}

// closeSource keeps a failure for [Config.Close] to return, where the core would only log it.
func (c *call) closeSource(id string, source Closer) {
	if err := source.Close(); err != nil {
		c.causes = append(c.causes, sourceError(id, err))
	}
}

// resolveSecret sets outcome even if the source panics or ends its goroutine. It passes on only the
// text of an error, which the core masks, because the error itself could hold the secret.
func (c *call) resolveSecret(scheme, path string, outcome *any) {
	*outcome = thrown("it gave no answer")
	defer func() {
		if panicked := recover(); panicked != nil {
			*outcome = thrown(fmt.Sprint("it panicked: ", panicked))
		}
	}()
	if c.ctx.Err() != nil || c.host.lifetime.Err() != nil {
		return
	}
	secret, err := c.host.secretSources[scheme].Resolve(c.ctx, path)
	var known *Error
	switch {
	case errors.As(err, &known) && known != nil:
		*outcome = known
	case err != nil:
		*outcome = thrown(fmt.Sprint(err))
	case !utf8.ValidString(secret.Value):
		*outcome = thrown("its value is not valid UTF-8")
	case secret.ExpiresAt.IsZero():
		*outcome = []any{secret.Value, orNil(label(secret.Version))}
	default:
		*outcome = []any{secret.Value, orNil(label(secret.Version)), float64(secret.ExpiresAt.UnixMicro()) / 1e3}
	}
}
