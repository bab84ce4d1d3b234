package config

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"go.dagstack.dev/config/internal/native"
)

// Flags is the feature flags of one section, as they are at each call. It is safe for concurrent
// use, and keeps its [Config] watching.
type Flags struct {
	owner *owner
	core  *native.Object
	path  string
	hook  func(FlagAnswer)

	// latest is shared by all callers, until the configuration has moved past it.
	latest   atomic.Pointer[FlagSnapshot]
	renewing sync.Mutex
}

// Flags gives the flags at path, which is usually "flags". From now on the sources are watched, and
// a change that would make a flag invalid is rejected whole.
func (c *Config) Flags(path string) (*Flags, error) {
	reply, err := c.owner.run("flags", path)
	if err != nil {
		return nil, err
	}
	f := &Flags{owner: c.owner, core: reply.Object(), path: path}
	f.renew()
	return f, nil
}

// Snapshot gives the flags as they are now. Take one for each request, so that no flag flips under
// it. It needs no closing.
func (f *Flags) Snapshot() *FlagSnapshot {
	if s := f.latest.Load(); s.serial == f.owner.host.current.Load().serial {
		return s
	}
	return f.renew()
}

func (f *Flags) renew() *FlagSnapshot {
	f.renewing.Lock()
	defer f.renewing.Unlock()
	serial := f.owner.host.current.Load().serial
	if s := f.latest.Load(); s != nil && s.serial == serial {
		return s
	}
	reply := native.FlagSnapshot.From(f.core, nil, "", 0)
	s := &FlagSnapshot{version: reply.Uint64(), core: reply.Object(), serial: serial, hook: f.hook, plans: new(sync.Map)}
	f.latest.Store(s)
	return s
}

// Enabled is [FlagSnapshot.Enabled] on the current flags.
func (f *Flags) Enabled(key, customerID string) (bool, error) {
	return f.Snapshot().Enabled(key, customerID)
}

// Evaluate is [FlagSnapshot.Evaluate] on the current flags.
func (f *Flags) Evaluate(key, customerID string) (Evaluation, error) {
	return f.Snapshot().Evaluate(key, customerID)
}

// EnabledWith is [FlagSnapshot.EnabledWith] on the current flags.
func (f *Flags) EnabledWith(key, customerID string, attributes map[string]any) (bool, error) {
	return f.Snapshot().EnabledWith(key, customerID, attributes)
}

// EnabledDefault is [FlagSnapshot.EnabledDefault] on the current flags.
func (f *Flags) EnabledDefault(key, customerID string, attributes map[string]any, def bool) (bool, error) {
	return f.Snapshot().EnabledDefault(key, customerID, attributes, def)
}

// Value is [FlagSnapshot.Value] on the current flags.
func (f *Flags) Value(key, customerID string, attributes map[string]any) (any, error) {
	return f.Snapshot().Value(key, customerID, attributes)
}

// ValueDefault is [FlagSnapshot.ValueDefault] on the current flags.
func (f *Flags) ValueDefault(key, customerID string, attributes map[string]any, def any) (any, error) {
	return f.Snapshot().ValueDefault(key, customerID, attributes, def)
}

// EvaluateWith is [FlagSnapshot.EvaluateWith] on the current flags.
func (f *Flags) EvaluateWith(key, customerID string, attributes map[string]any) (FlagAnswer, error) {
	return f.Snapshot().EvaluateWith(key, customerID, attributes)
}

// WithHook gives the same flags, with a hook that is given each evaluation through them or their
// snapshots. It runs on the caller's goroutine, before the call returns.
func (f *Flags) WithHook(hook func(FlagAnswer)) *Flags {
	hooked := &Flags{owner: f.owner, core: f.core, path: f.path, hook: hook}
	if earlier := f.hook; earlier != nil {
		hooked.hook = func(answer FlagAnswer) { earlier(answer); hook(answer) }
	}
	hooked.renew()
	return hooked
}

// List is [FlagSnapshot.List] on the current flags.
func (f *Flags) List() map[string]FlagDefinition { return f.Snapshot().List() }

// Path is the section's path.
func (f *Flags) Path() string { return f.path }

// Version is the configuration's version.
func (f *Flags) Version() uint64 { return f.Snapshot().version }

// Set replaces a flag's whole definition, in this process. It cannot hide a source's kill.
func (f *Flags) Set(key string, d FlagDefinition) error {
	if err := cmp.Or(checkText("a customer id", d.Allow...), checkText("a customer id", d.Deny...)); err != nil {
		return err
	}
	return f.owner.change("set_flag", f.core, key, d.spec())
}

// Kill turns a flag off for everyone in this process or, if killed is false, withdraws that kill.
// An unknown flag is [ReasonMissing], and reviving one that a source kills is [ReasonReloadRejected].
func (f *Flags) Kill(key string, killed bool) error {
	return f.owner.change("kill_flag", f.core, key, killed)
}

// Format prints the path and the version, whatever the verb.
func (f *Flags) Format(out fmt.State, _ rune) {
	fmt.Fprintf(out, "config.Flags(%q, version %d)", f.path, f.Version())
}
