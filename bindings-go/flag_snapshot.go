package config

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"go.dagstack.dev/config/internal/native"
)

// FlagSnapshot is the flags at one version of the configuration. It is safe for concurrent use.
type FlagSnapshot struct {
	core    *native.Object
	version uint64
	// serial is that of the view that was current just before it was taken.
	serial uint64
}

// Enabled reports whether the flag is on for this customer. The empty id is no customer, and an
// unknown flag is [ReasonMissing].
func (s *FlagSnapshot) Enabled(key, customerID string) (bool, error) {
	value, _, decided := native.Decide(s.core, key, customerID)
	if !decided {
		return false, s.failure(key, customerID)
	}
	return value, nil
}

// Evaluate is [FlagSnapshot.Enabled], with the reason and the version.
func (s *FlagSnapshot) Evaluate(key, customerID string) (Evaluation, error) {
	value, reason, decided := native.Decide(s.core, key, customerID)
	if !decided {
		return Evaluation{}, s.failure(key, customerID)
	}
	return Evaluation{key, customerID, value, flagReasons[reason], s.version}, nil
}

func (s *FlagSnapshot) failure(key, customerID string) error {
	_, err := read(native.CheckFlag, s.core, nil, key, 0)
	return cmp.Or(checkText("a flag's key", key), checkText("a customer id", customerID), err).orNil()
}

func checkText(what string, texts ...string) *Error {
	if slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) }) {
		return &Error{Reason: ReasonTypeMismatch, Details: what + " is not valid UTF-8"}
	}
	return nil
}

// List gives a copy of each flag's definition, by its key.
func (s *FlagSnapshot) List() map[string]FlagDefinition {
	reply, _ := read(native.ListFlags, s.core, nil, "", 0)
	flags := map[string]FlagDefinition{}
	for range reply.Len() {
		key := reply.Text()
		flags[key] = decodeFlagDefinition(&reply.Results)
	}
	return flags
}

// Version is the configuration's version.
func (s *FlagSnapshot) Version() uint64 { return s.version }

// Format prints the version, whatever the verb.
func (s FlagSnapshot) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.FlagSnapshot(version %d)", s.version)
}
