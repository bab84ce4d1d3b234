package config

import (
	"cmp"
	"context"
	"fmt"

	"go.dagstack.dev/config/internal/native"
)

// Store is a registry of named entries that operators change at run time. It is safe for concurrent
// use, and every failure is a [*StoreError]. A call returns when its context ends, but a write that
// has begun may still be made.
type Store struct {
	core     *native.Object
	location string
	host     *host
}

// OpenStore opens a directory, "etcd://host:port[/prefix]" or a server's URL. An empty location is the
// bootstrap file's, or else "./config".
func OpenStore(ctx context.Context, location string, options StoreOptions) (*Store, error) {
	native.LinkStore()
	h := newHost(options.environment(), options.Logger)
	args, err := options.arguments(location, h.env)
	if err != nil {
		return nil, storeError(err)
	}
	reply, err := h.callUntil(ctx, requestStopped).run("store_open", args...)
	if err != nil {
		return nil, storeError(err)
	}
	_, fields := reply.Record()
	return &Store{fields.Object(), fields.Str(), h}, nil
}

// Location says where the store is, without any credential.
func (s *Store) Location() string { return s.location }

// Register creates the entry, or replaces all of it but the value, and gives its revision. Repeating it changes nothing.
func (s *Store) Register(ctx context.Context, id string, r Registration) (uint64, error) {
	return s.write(ctx, "store_register", id, r.Schema, r.Name, r.Description, r.InitialValue, r.Seed, r.Metadata)
}

// Get gives the value, expanded and validated, in the types of a [Tree]. [Store.Entry] has it as stored.
func (s *Store) Get(ctx context.Context, id string) (any, error) {
	return askStore(ctx, s, decodeValue, "store_get", label(id))
}

// Entry gives the entry as it is stored, with its templates and its revision.
func (s *Store) Entry(ctx context.Context, id string) (StoreEntry, error) {
	return askStore(ctx, s, decodeStoreEntry, "store_entry", label(id))
}

// Set validates the value and stores it, and gives the entry's revision.
func (s *Store) Set(ctx context.Context, id string, value any) (uint64, error) {
	return s.write(ctx, "store_set", id, value)
}

// SetIf is [Store.Set], but fails with [CodeConflict] unless the entry is still at revision.
func (s *Store) SetIf(ctx context.Context, id string, value any, revision uint64) (uint64, error) {
	return s.write(ctx, "store_set", id, value, revision)
}

// List gives every entry without its value, sorted by id.
func (s *Store) List(ctx context.Context) ([]StoreSummary, error) {
	return askStore(ctx, s, listOf(decodeStoreSummary), "store_list")
}

// Schema gives one entry without its value.
func (s *Store) Schema(ctx context.Context, id string) (StoreSummary, error) {
	return askStore(ctx, s, decodeStoreSummary, "store_schema", label(id))
}

// Delete deletes the entry, and gives the revision of that. Its history stays.
func (s *Store) Delete(ctx context.Context, id string) (uint64, error) {
	return s.write(ctx, "store_delete", id)
}

// History gives the entry's last 1,000 changes, oldest first. Their secrets are masked unless reveal is set.
func (s *Store) History(ctx context.Context, id string, reveal bool) ([]StoreRevision, error) {
	return askStore(ctx, s, listOf(decodeStoreRevision), "store_history", label(id), reveal)
}

// Rollback sets the value that the entry had at revision, as a new change, and gives the revision of that.
func (s *Store) Rollback(ctx context.Context, id string, revision uint64) (uint64, error) {
	return s.write(ctx, "store_rollback", id, revision)
}

// RollbackIf is [Store.Rollback], but fails with [CodeConflict] unless the entry is still at ifRevision.
func (s *Store) RollbackIf(ctx context.Context, id string, revision, ifRevision uint64) (uint64, error) {
	return s.write(ctx, "store_rollback", id, revision, ifRevision)
}

// Subscribe calls callback with each later change to the entry id, or to any if id is empty. kinds
// limits the events, if given. The calls come in order, one at a time, and a panic in one is logged.
// ctx covers only the subscribing: it lasts until [Subscription.Unsubscribe] or [Store.Close].
func (s *Store) Subscribe(ctx context.Context, id string, callback func(StoreEvent), kinds ...StoreEventKind) (*Subscription, error) {
	if callback == nil {
		return nil, storeError(invalidArgument("the callback is nil"))
	} else if err := contextError(ctx, requestStopped); err != nil {
		return nil, storeError(err)
	}
	l := leafListener(callback, decodeStoreEvent)
	l.owner = s
	number := s.host.listen(l)
	unsubscribe := func() {
		s.host.listeners.Delete(number)
		_, _ = run("store_unsubscribe", s.core, number)
	}
	failure, err := interruptible(s.host.callUntil(ctx, requestStopped), func() *Error {
		_, err := s.host.call().run("store_subscribe", s.core, number, orNil(label(id)), kinds)
		if _, isWanted := s.host.listeners.Load(number); !isWanted {
			unsubscribe() // the caller gave up meanwhile
		}
		return err
	})
	if err = cmp.Or(err, failure); err != nil {
		unsubscribe()
		return nil, storeError(err)
	}
	return &Subscription{Active: true, Path: id, unsubscribe: unsubscribe}, nil
}

// StoreSource is some entries of a [Store] as a watched layer.
type StoreSource struct{ builtIn }

// Source gives a layer that holds each of these entries under its id. It keeps the variables as they are now.
func (s *Store) Source(ids ...string) *StoreSource {
	return &StoreSource{layerOf(s.host.call().run("store_source", s.core, ids, s.host.env))}
}

// Close ends every subscription and thread, and later calls fail. It may be repeated, and called from a callback.
// Go tells a library nothing when main returns, so a program that ends without Close counts as crashed. So does one
// whose deferred Close runs during a panic.
func (s *Store) Close() error {
	if isPanicking() {
		_, _ = run("store_report_exit", s.core, 2)
	}
	s.host.dropListeners()
	if _, err := s.host.call().run("store_close", s.core); err != nil {
		return storeError(err)
	}
	return nil
}

// Format prints the location, whatever the verb.
func (s Store) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Store(%q)", s.location) }

// write runs a command that changes an entry, and gives the entry's revision.
func (s *Store) write(ctx context.Context, command, id string, args ...any) (uint64, error) {
	return askStore(ctx, s, (*native.Results).Uint64, command, append([]any{label(id)}, args...)...)
}

func askStore[T any](ctx context.Context, s *Store, decode func(*native.Results) T, command string, args ...any) (none T, _ error) {
	c := s.host.callUntil(ctx, requestStopped)
	c.asksNothing = command != "store_get"
	reply, err := c.run(command, append([]any{s.core}, args...)...)
	switch {
	case err == nil:
		return decode(&reply.Results), nil
	case err.Reason == ReasonTypeMismatch || err.Reason == ReasonParseError:
		return none, unstorable(err)
	default:
		return none, storeError(err)
	}
}

func listOf[T any](decode func(*native.Results) T) func(*native.Results) []T {
	return func(r *native.Results) []T { return decodeList(r, decode) }
}
