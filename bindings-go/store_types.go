package config

import (
	"fmt"
	"log/slog"
	"time"

	"go.dagstack.dev/config/internal/native"
)

// Registration is what a component says of its entry. Each value is as a [Source] may give it; a
// [encoding/json.RawMessage] keeps the order of its keys. fmt and slog show no value.
type Registration struct {
	// Schema is a JSON Schema.
	Schema any
	// Name and Description are for people.
	Name, Description string
	// Seed, unless it is nil, is the value if there is none yet.
	Seed any
	// InitialValue, unless it is nil, replaces the stored value at every registration.
	InitialValue any
	// Metadata is anything else to keep with the entry.
	Metadata any
}

// Format prints the name, whatever the verb.
func (r Registration) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "config.Registration(%q)", r.Name) }

// LogValue gives slog the printed form.
func (r Registration) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(r)) }

// StoreSummary is an entry without its value.
type StoreSummary struct {
	// ID names the entry. Name and Description are for people.
	ID, Name, Description string
	// Metadata is as registered, or nil.
	Metadata any
	// Schema is nil for a file that was added by hand and has not been registered.
	Schema any
	// Revision rises by one with each change.
	Revision uint64
	// UpdatedAt is the time of the last change.
	UpdatedAt time.Time
	// UpdatedBy is its author.
	UpdatedBy string
}

func decodeSummary(r *native.Results) StoreSummary {
	return StoreSummary{
		ID: r.Text(), Name: r.Text(), Description: r.Text(), Metadata: r.Value(asTree), Schema: r.Value(asTree),
		Revision: decodeRevisionNumber(r), UpdatedAt: decodeMilliseconds(r), UpdatedBy: r.Text(),
	}
}

// StoreEntry is an entry as it is stored. fmt and slog show no value.
type StoreEntry struct {
	StoreSummary
	// Value has its templates as written. It is nil if there is none yet.
	Value any
}

func decodeEntry(r *native.Results) StoreEntry { return StoreEntry{decodeSummary(r), r.Value(asTree)} }

// Format prints the id and the revision, whatever the verb.
func (e StoreEntry) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreEntry{ID:%s Revision:%d}", e.ID, e.Revision)
}

// LogValue gives slog the printed form.
func (e StoreEntry) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(e)) }

// StoreRevision is one change in an entry's history. fmt and slog show no value.
type StoreRevision struct {
	// Revision is its number, from 1.
	Revision uint64
	// At is its time.
	At time.Time
	// By is a token's name, a user's, or "file" for an edit by hand.
	By string
	// Action is "register", "set", "edit", "rollback", "delete" or "expire".
	Action string
	// Value is the value after it, with its templates; nil after a removal.
	Value any
}

func decodeRevision(r *native.Results) StoreRevision {
	return StoreRevision{decodeRevisionNumber(r), decodeMilliseconds(r), r.Text(), r.Text(), r.Value(asTree)}
}

// Format prints all but the value, whatever the verb.
func (r StoreRevision) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreRevision{Revision:%d At:%v By:%s Action:%s}", r.Revision, r.At, r.By, r.Action)
}

// LogValue gives slog the printed form.
func (r StoreRevision) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(r)) }

// StoreEventKind is what happened to an entry.
type StoreEventKind string

// The kinds.
const (
	// EventRegistered means that the entry is new, or something other than its value has changed.
	EventRegistered StoreEventKind = "registered"
	// EventUpdated means that its value has changed.
	EventUpdated StoreEventKind = "updated"
	// EventDeleted means that it is gone.
	EventDeleted StoreEventKind = "deleted"
)

// StoreEvent is one change, as a subscriber hears of it. fmt and slog show no value.
type StoreEvent struct {
	// Kind is what happened.
	Kind StoreEventKind
	// ID names the entry.
	ID string
	// Revision is the one that the change made.
	Revision uint64
	// At is its time.
	At time.Time
	// By is as in the history.
	By string
	// OldValue and NewValue are expanded, and nil where there is none.
	OldValue, NewValue any
}

func decodeStoreEvent(r native.Results) StoreEvent {
	return StoreEvent{
		Kind: StoreEventKind(r.Text()), ID: r.Text(), Revision: decodeRevisionNumber(&r), At: decodeMilliseconds(&r),
		By: r.Text(), OldValue: r.Value(asTree), NewValue: r.Value(asTree),
	}
}

// Format prints all but the values, whatever the verb.
func (e StoreEvent) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreEvent{Kind:%s ID:%s Revision:%d At:%v By:%s}", e.Kind, e.ID, e.Revision, e.At, e.By)
}

// LogValue gives slog the printed form.
func (e StoreEvent) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(e)) }

func decodeRevisionNumber(r *native.Results) uint64  { return uint64(r.Count()) }
func decodeMilliseconds(r *native.Results) time.Time { return time.UnixMilli(int64(r.Count())) }

func decodeList[T any](r *native.Results, decode func(*native.Results) T) []T {
	list := make([]T, r.Count())
	for i := range list {
		list[i] = decode(r)
	}
	return list
}
