package config

import (
	"fmt"
	"log/slog"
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

// Format prints the id and the revision, whatever the verb.
func (e StoreEntry) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreEntry{ID:%s Revision:%d}", e.ID, e.Revision)
}

// LogValue gives slog the printed form.
func (e StoreEntry) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(e)) }

// Format prints all but the value, whatever the verb.
func (r StoreRevision) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreRevision{Revision:%d At:%v By:%s Action:%s}", r.Revision, r.At, r.By, r.Action)
}

// LogValue gives slog the printed form.
func (r StoreRevision) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(r)) }

// Format prints all but the values, whatever the verb.
func (e StoreEvent) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.StoreEvent{Kind:%s ID:%s Revision:%d At:%v By:%s}", e.Kind, e.ID, e.Revision, e.At, e.By)
}

// LogValue gives slog the printed form.
func (e StoreEvent) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(e)) }
