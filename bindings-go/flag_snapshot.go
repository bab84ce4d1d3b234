package config

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"go.dagstack.dev/config/internal/native"
)

// FlagSnapshot is the flags at one version of the configuration. It is safe for concurrent use.
type FlagSnapshot struct {
	core    *native.Object
	version uint64
	// serial is that of the view that was current just before it was taken.
	serial uint64
	hook   func(FlagAnswer)
	// plans has a *flagPlan for each key that has been asked for.
	plans *sync.Map
}

// Enabled reports whether the flag is on for this customer. The empty id is no customer. An unknown
// flag is [ReasonMissing], and one that is not boolean [ReasonTypeMismatch].
func (s *FlagSnapshot) Enabled(key, customerID string) (bool, error) {
	if s.hook != nil {
		return s.EnabledWith(key, customerID, nil)
	}
	value, _, decided := native.Decide(s.core, key, customerID)
	if !decided {
		return false, s.failure(key, customerID)
	}
	return value, nil
}

// Evaluate is [FlagSnapshot.Enabled], with the reason and the version.
func (s *FlagSnapshot) Evaluate(key, customerID string) (Evaluation, error) {
	if s.hook != nil {
		a, err := s.answer(key, customerID, nil, flagQuestion{def: false, isBoolean: true})
		return Evaluation{a.Key, a.CustomerID, a.Value == true, a.Reason, a.Version}, err
	}
	value, reason, decided := native.Decide(s.core, key, customerID)
	if !decided {
		return Evaluation{}, s.failure(key, customerID)
	}
	return Evaluation{key, customerID, value, flagReasons[reason], s.version}, nil
}

// EnabledWith is [FlagSnapshot.Enabled], with the attributes that the flag's rules test.
func (s *FlagSnapshot) EnabledWith(key, customerID string, attributes map[string]any) (bool, error) {
	answer, err := s.answer(key, customerID, attributes, flagQuestion{def: false, isBoolean: true})
	return answer.Value == true, err
}

// EnabledDefault is [FlagSnapshot.EnabledWith], and gives def for a flag that is unknown or has no value.
func (s *FlagSnapshot) EnabledDefault(key, customerID string, attributes map[string]any, def bool) (bool, error) {
	answer, err := s.answer(key, customerID, attributes, flagQuestion{def: def, hasDefault: true, isBoolean: true})
	return answer.Value == true, err
}

// Value gives the value of a flag of any type for this customer. An unknown flag is [ReasonMissing].
// The value is nil if a flag in flagd's format leaves it to the caller.
func (s *FlagSnapshot) Value(key, customerID string, attributes map[string]any) (any, error) {
	answer, err := s.answer(key, customerID, attributes, flagQuestion{})
	return answer.Value, err
}

// ValueDefault is [FlagSnapshot.Value], and gives def for a flag that is unknown or has no value.
func (s *FlagSnapshot) ValueDefault(key, customerID string, attributes map[string]any, def any) (any, error) {
	answer, err := s.answer(key, customerID, attributes, flagQuestion{def: def, hasDefault: true})
	return answer.Value, err
}

// EvaluateWith is [FlagSnapshot.Value], with the variant, the reason, the rule and the version.
func (s *FlagSnapshot) EvaluateWith(key, customerID string, attributes map[string]any) (FlagAnswer, error) {
	return s.answer(key, customerID, attributes, flagQuestion{})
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
