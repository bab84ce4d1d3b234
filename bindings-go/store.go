package config

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"go.dagstack.dev/config/internal/native"
)

// Store is a registry of named entries that operators change at run time. It is safe for concurrent
// use, and every failure is a [*StoreError]. A call returns when its context ends, but a write that
// has begun may still be made.
type Store struct {
	core     *native.Object
	location string
	env      environment
	warnings storeWarnings
	// deliveries has each live subscription's *storeDelivery as a key.
	deliveries *sync.Map
}

// OpenStore opens a directory, "etcd://host:port[/prefix]" or a server's URL. An empty location is the
// bootstrap file's, or else "./config".
func OpenStore(ctx context.Context, location string, options StoreOptions) (*Store, error) {
	native.LinkStore()
	encoded, invalid := options.encode(location)
	if invalid != nil {
		return nil, adapterError(invalid)
	}
	env := options.environment()
	reply, err := runOutcome(ctx, func() (native.Reply, *Error) {
		defer encoded.Free()
		return run(native.Call{Op: native.OpenStore, Subject: encoded, Args: env.appendCopy(nil)})
	})
	if err != nil {
		return nil, err
	}
	warnings := storeWarnings{native.Call{Op: native.StoreWarnings, Subject: reply.Object}.Run().Object, options.Logger}
	warnings.flush()
	go warnings.follow()
	return &Store{reply.Object, reply.Results.Text(), env, warnings, new(sync.Map)}, nil
}

// Location says where the store is, without any credential.
func (s *Store) Location() string { return s.location }

// Register creates the entry, or replaces all of it but the value, and gives its revision. Repeating it changes nothing.
func (s *Store) Register(ctx context.Context, id string, r Registration) (uint64, error) {
	values := Tree{"schema": r.Schema, "seed": r.Seed, "initial_value": r.InitialValue, "metadata": r.Metadata}
	return s.write(ctx, native.StoreRegister, native.Args{}.Text(r.Name).Text(r.Description).Text(id), values)
}

// Get gives the value, expanded and validated, in the types of a [Tree]. [Store.Entry] has it as stored.
func (s *Store) Get(ctx context.Context, id string) (any, error) {
	call := native.Call{Op: native.StoreGet, Args: native.Args{}.Text(id), Host: environments{s.env}.answer}
	return askStore(ctx, s, call, func(r *native.Results) any { return r.Value(asTree) })
}

// Entry gives the entry as it is stored, with its templates and its revision.
func (s *Store) Entry(ctx context.Context, id string) (StoreEntry, error) {
	return askStore(ctx, s, native.Call{Op: native.StoreEntry, Args: native.Args{}.Text(id)}, decodeEntry)
}

// Set validates the value and stores it, and gives the entry's revision.
func (s *Store) Set(ctx context.Context, id string, value any) (uint64, error) {
	return s.write(ctx, native.StoreSet, native.Args{}.Flag(false).Word(0).Text(id), value)
}

// SetIf is [Store.Set], but fails with [CodeConflict] unless the entry is still at revision.
func (s *Store) SetIf(ctx context.Context, id string, value any, revision uint64) (uint64, error) {
	return s.write(ctx, native.StoreSet, native.Args{}.Flag(true).Word(revision).Text(id), value)
}

// List gives every entry without its value, sorted by id.
func (s *Store) List(ctx context.Context) ([]StoreSummary, error) {
	return askStore(ctx, s, native.Call{Op: native.StoreList}, func(r *native.Results) []StoreSummary {
		return decodeList(r, decodeSummary)
	})
}

// Schema gives one entry without its value.
func (s *Store) Schema(ctx context.Context, id string) (StoreSummary, error) {
	return askStore(ctx, s, native.Call{Op: native.StoreSchema, Args: native.Args{}.Text(id)}, decodeSummary)
}

// Delete deletes the entry, and gives the revision of that. Its history stays.
func (s *Store) Delete(ctx context.Context, id string) (uint64, error) {
	return askStore(ctx, s, native.Call{Op: native.StoreDelete, Args: native.Args{}.Text(id)}, decodeRevisionNumber)
}

// History gives the entry's last 1,000 changes, oldest first. Their secrets are masked unless reveal is set.
func (s *Store) History(ctx context.Context, id string, reveal bool) ([]StoreRevision, error) {
	call := native.Call{Op: native.StoreHistory, Args: native.Args{}.Flag(reveal).Text(id)}
	return askStore(ctx, s, call, func(r *native.Results) []StoreRevision { return decodeList(r, decodeRevision) })
}

// Rollback sets the value that the entry had at revision, as a new change, and gives the revision of that.
func (s *Store) Rollback(ctx context.Context, id string, revision uint64) (uint64, error) {
	call := native.Call{Op: native.StoreRollback, Args: native.Args{}.Word(revision).Flag(false).Word(0).Text(id)}
	return askStore(ctx, s, call, decodeRevisionNumber)
}

// RollbackIf is [Store.Rollback], but fails with [CodeConflict] unless the entry is still at ifRevision.
func (s *Store) RollbackIf(ctx context.Context, id string, revision, ifRevision uint64) (uint64, error) {
	call := native.Call{Op: native.StoreRollback, Args: native.Args{}.Word(revision).Flag(true).Word(ifRevision).Text(id)}
	return askStore(ctx, s, call, decodeRevisionNumber)
}

// StoreSource is some entries of a [Store] as a watched layer.
type StoreSource struct{ builtIn }

// Source gives a layer that holds each of these entries under its id. It keeps the variables as they are now.
func (s *Store) Source(ids ...string) *StoreSource {
	return &StoreSource{builtIn{parent: s.core, place: s.env.appendCopy(native.Args{}.Texts(ids))}}
}

// Close ends every subscription and thread, and later calls fail. It may be repeated, and called from a callback.
func (s *Store) Close() error {
	s.deliveries.Range(func(d, _ any) bool {
		d.(*storeDelivery).stop()
		return true
	})
	s.warnings.flush()
	if _, err := run(native.Call{Op: native.CloseStore, Subject: s.core}); err != nil {
		return adapterError(err)
	}
	return nil
}

// Format prints the location, whatever the verb.
func (s Store) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Store(%q)", s.location) }

// write copies value first, so that a call that outlives its context no longer reads it.
func (s *Store) write(ctx context.Context, op native.Op, args native.Args, value any) (uint64, error) {
	tree, err := encodeTree(value)
	if err != nil {
		return 0, unstorable(err)
	}
	return askStore(ctx, s, native.Call{Op: op, Other: tree, Args: args}, decodeRevisionNumber)
}

func askStore[T any](ctx context.Context, s *Store, call native.Call, decode func(*native.Results) T) (none T, _ error) {
	reply, err := s.call(ctx, call)
	if err != nil {
		return none, err
	}
	return decode(&reply.Results), nil
}

func (s *Store) call(ctx context.Context, call native.Call) (native.Reply, error) {
	defer s.warnings.flush()
	call.Subject = s.core
	return runOutcome(ctx, func() (native.Reply, *Error) { return run(call) })
}

// storeWarnings is apart from the store, so that waiting for them does not keep a dropped store open.
type storeWarnings struct {
	queue  *native.Object
	logger *slog.Logger // nil for the default
}

func (w storeWarnings) follow() {
	for {
		reply, err := run(native.Call{Op: native.WaitForWarnings, Subject: w.queue})
		if err != nil || !reply.Results.Flag() {
			return
		}
		w.flush()
	}
}

func (w storeWarnings) flush() {
	if reply, err := run(native.Call{Op: native.TakeWarnings, Subject: w.queue}); err == nil {
		for _, warning := range reply.Results.Texts() {
			orDefaultLogger(w.logger).Warn(warning)
		}
	}
}
