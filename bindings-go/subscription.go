package config

import (
	"reflect"
	"sync"
)

// Subscription is a registered callback. It stays registered, and keeps its [Config] watching,
// until [Subscription.Unsubscribe] or [Config.Close].
type Subscription struct {
	// Active reports whether any source is watched. If none is, the callback still hears of reloads
	// and of changes to the overlay, unless [Subscription.Err] is set.
	Active bool
	// InactiveReason is "subscription_without_watch", or the reason of [Subscription.Err].
	InactiveReason string
	// Path is the path that it follows.
	Path string

	unsubscribe func()
	err         *Error
}

// NewSubscription gives an active subscription that calls unsubscribe once, for a test double.
func NewSubscription(path string, unsubscribe func()) *Subscription {
	s := &Subscription{Active: true, Path: path}
	if unsubscribe != nil {
		s.unsubscribe = sync.OnceFunc(unsubscribe)
	}
	return s
}

// NewInactiveSubscription gives a subscription that is inactive for this reason, for a test double.
func NewInactiveSubscription(path, reason string) *Subscription {
	return &Subscription{InactiveReason: reason, Path: path}
}

// Err gives the error that kept the callback from being registered, or nil.
func (s *Subscription) Err() error {
	if s == nil {
		return nil
	}
	return s.err.orNil()
}

// Unsubscribe ends the subscription without waiting, so one call that was already handed over may
// still run. It may be repeated, called from the callback, and called on nil.
func (s *Subscription) Unsubscribe() {
	if s != nil && s.unsubscribe != nil {
		s.unsubscribe()
	}
}

// OnChange calls callback for each changed leaf at or under path. The calls come in order, one at a
// time, on a goroutine that serves no other subscription. A panic in one is logged.
func (c *Config) OnChange(path string, callback func(ChangeEvent)) *Subscription {
	if callback == nil {
		return refusedSubscription(path, invalidArgument("the callback is nil"))
	}
	return c.owner.subscribe(path, leafListener(callback, decodeEvent), "on_change", path)
}

// OnSectionChange calls callback when the section at path changes, as [Config.OnChange] does. From
// now on, a change that would make the section invalid is rejected whole. If it is invalid now,
// nothing is registered and [Subscription.Err] says why.
//
// target is a pointer as for [Reader.GetSection], and is never written to. old and new are new
// pointers of its type. What it holds now is their defaults, so do not pass a target that has been
// filled: its values would stand in for keys that are later removed.
func (c *Config) OnSectionChange(path string, target any, callback func(old, new any)) *Subscription {
	if callback == nil {
		return refusedSubscription(path, invalidArgument("the callback is nil"))
	}
	s, defaults, err := schemaOfTarget(target)
	if err != nil {
		return refusedSubscription(path, err)
	}
	return c.owner.subscribe(path, sectionListener(s, pointerToCopy(defaults).Elem(), callback), "on_section_change", path, s.shape)
}

func pointerToCopy(value reflect.Value) reflect.Value {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer
}

func (o *owner) subscribe(path string, l *listener, command string, args ...any) *Subscription {
	if o == nil {
		return refusedSubscription(path, notLoaded())
	}
	l.owner = o
	h := o.host
	id := h.listen(l)
	reply, err := o.run(command, append([]any{id}, args...)...)
	if err != nil {
		h.listeners.Delete(id)
		return refusedSubscription(path, err)
	}
	reason := reply.Str()
	return &Subscription{Active: reason == "", InactiveReason: reason, Path: path, unsubscribe: func() {
		_, _ = run("unsubscribe", h.config, id)
		h.listeners.Delete(id)
	}}
}

func refusedSubscription(path string, err *Error) *Subscription {
	return &Subscription{InactiveReason: string(err.Reason), Path: path, err: err}
}
