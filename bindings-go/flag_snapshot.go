package config

import (
	"fmt"
	"slices"
	"sync"

	"go.dagstack.dev/config/internal/native"
)

// FlagReason names the rule that decided an [Evaluation]. Its values are the same in every language.
type FlagReason string

// The rules, in the order that they are tried.
const (
	// FlagReasonKillSwitch means that the flag is killed.
	FlagReasonKillSwitch FlagReason = "kill_switch"
	// FlagReasonDenyList means that the customer is denied.
	FlagReasonDenyList FlagReason = "deny_list"
	// FlagReasonAllowList means that the customer is allowed.
	FlagReasonAllowList FlagReason = "allow_list"
	// FlagReasonDefaultAnonymous means that there is no customer id.
	FlagReasonDefaultAnonymous FlagReason = "default_anonymous"
	// FlagReasonDefault means that the percentage is 0.
	FlagReasonDefault FlagReason = "default"
	// FlagReasonPercentage means that the customer's bucket was compared with the percentage.
	FlagReasonPercentage FlagReason = "percentage"
)

var flagReasons = sync.OnceValues(func() (names, openFeatureNames []string) {
	reply := native.Call{Op: native.FlagReasons}.Run()
	return reply.Results.Texts(), reply.Results.Texts()
})

// OpenFeature gives the reason that an OpenFeature provider reports for this one.
func (r FlagReason) OpenFeature() string {
	names, openFeatureNames := flagReasons()
	if i := slices.Index(names, string(r)); i >= 0 {
		return openFeatureNames[i]
	}
	return "UNKNOWN"
}

// Evaluation is the answer for one flag and one customer.
type Evaluation struct {
	// Key and CustomerID are what was asked.
	Key, CustomerID string
	// Value reports whether the flag is on.
	Value bool
	// Reason is the rule that decided.
	Reason FlagReason
	// Version is that of the configuration that answered.
	Version uint64
}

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
	names, _ := flagReasons()
	return Evaluation{key, customerID, value, FlagReason(names[reason]), s.version}, nil
}

func (s *FlagSnapshot) failure(key, customerID string) error {
	_, err := run(native.Call{Op: native.CheckFlag, Subject: s.core, Args: native.Args{}.Text(key).Text(customerID)})
	return err.orNil()
}

// List gives a copy of each flag's definition, by its key.
func (s *FlagSnapshot) List() map[string]FlagDefinition {
	r := native.Call{Op: native.ListFlags, Subject: s.core}.Run().Results
	flags := map[string]FlagDefinition{}
	for range r.Count() {
		key := r.Text()
		flags[key] = FlagDefinition{r.Flag(), r.Value(asTree).(float64), r.Texts(), r.Texts(), r.Flag(), r.Text()}
	}
	return flags
}

// Version is the configuration's version.
func (s *FlagSnapshot) Version() uint64 { return s.version }

// Format prints the version, whatever the verb.
func (s FlagSnapshot) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.FlagSnapshot(version %d)", s.version)
}
