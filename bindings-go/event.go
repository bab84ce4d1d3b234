package config

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"go.dagstack.dev/config/internal/native"
)

// ChangeEvent is one leaf that a change set, altered or removed. A list is one leaf. Its fields hold
// the real values; fmt, slog and encoding/json show them masked.
type ChangeEvent struct {
	// Path is the leaf's full path.
	Path string
	// OldValue and NewValue are as [Reader.Get] gives them, or nil where there is no value.
	OldValue, NewValue any
	// SourceID names the source that gives the new value, or that dropped or hid the old one.
	SourceID string
	// ChangeID is the same for every event of one change: the version that it made, as text.
	ChangeID string
	// TimestampUnixNano is when the change was accepted.
	TimestampUnixNano int64
	// Added and Removed tell an absent OldValue or NewValue from a null one.
	Added, Removed bool

	masked *[2]any
}

func decodeEvent(r *native.Results) ChangeEvent {
	_, f := r.Record()
	return ChangeEvent{
		Path: f.Str(), OldValue: decodeValue(&f), NewValue: decodeValue(&f), Added: f.Bool(), Removed: f.Bool(),
		SourceID: f.Str(), ChangeID: f.Str(), TimestampUnixNano: int64(f.Uint64()), masked: &[2]any{decodeValue(&f), decodeValue(&f)},
	}
}

// shown gives the values to print. Those of an event that the program built are masked whole.
func (e ChangeEvent) shown() (oldValue, newValue any) {
	if e.masked == nil {
		return MaskedPlaceholder, MaskedPlaceholder
	}
	return e.masked[0], e.masked[1]
}

// Format prints the event with secrets masked, whatever the verb.
func (e ChangeEvent) Format(f fmt.State, _ rune) {
	oldValue, newValue := e.shown()
	fmt.Fprintf(f, "config.ChangeEvent{Path:%s OldValue:%v NewValue:%v SourceID:%s ChangeID:%s}",
		e.Path, oldValue, newValue, e.SourceID, e.ChangeID)
}

// MarshalJSON masks secrets too, because a logger uses it for an event inside another value.
func (e ChangeEvent) MarshalJSON() ([]byte, error) {
	type fields ChangeEvent
	e.OldValue, e.NewValue = e.shown()
	return json.Marshal(fields(e))
}

// LogValue gives slog the event with secrets masked.
func (e ChangeEvent) LogValue() slog.Value {
	oldValue, newValue := e.shown()
	return slog.GroupValue(slog.String("path", e.Path), slog.Any("old_value", oldValue), slog.Any("new_value", newValue),
		slog.String("source_id", e.SourceID), slog.String("change_id", e.ChangeID))
}
