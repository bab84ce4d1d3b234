package config

import (
	"fmt"
	"strings"

	"go.dagstack.dev/config/internal/native"
)

// FlagAnswer is the answer for one flag of any type and one customer.
type FlagAnswer struct {
	// The flag's key.
	Key string
	// Empty if there was none.
	CustomerID string
	// The variant's value, of a type that [Reader.Get] gives, or else the caller's default.
	Value any
	// The name of the variant. A flag that declares none has "on" and "off".
	Variant string
	// What decided.
	Reason FlagReason
	// The place in the flag's rules of the one that matched, from 0, or else -1.
	Rule int
	// The version of the configuration that answered.
	Version uint64
}

// Format leaves out the value, which may hold a secret, whatever the verb.
func (a FlagAnswer) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.FlagAnswer(%q for %q: variant %q, reason %s, rule %d, version %d)",
		a.Key, a.CustomerID, a.Variant, a.Reason, a.Rule, a.Version)
}

// flagPlan is what a snapshot keeps of a flag, so that an evaluation gives only numbers back.
type flagPlan struct {
	// attributes has the names of those that the flag reads. The empty one stands for all.
	attributes []string
	names      []string
	// values holds a map or a list still encoded, since each caller gets a copy of its own.
	values []any
}

// plan gives nil for an unknown flag.
func (s *FlagSnapshot) plan(key string) *flagPlan {
	if known, ok := s.plans.Load(key); ok {
		return known.(*flagPlan)
	}
	reply, err := read(native.FlagPlan, s.core, nil, key, 0)
	if err != nil || reply.Results == "" {
		return nil
	}
	r := &reply.Results
	plan := &flagPlan{decodeStrings(r), decodeStrings(r), decodeList(r, decodeVariant)}
	s.plans.Store(strings.Clone(key), plan)
	return plan
}

func decodeVariant(r *native.Results) any {
	if tag := native.Tag((*r)[0]); tag == native.List || tag == native.Map {
		return r.Skip()
	}
	return decodeValue(r)
}

// flagQuestion says what a caller accepts.
type flagQuestion struct {
	def        any
	hasDefault bool
	isBoolean  bool
}

func (s *FlagSnapshot) answer(key, customerID string, attributes map[string]any, q flagQuestion) (FlagAnswer, error) {
	value, variantName, why, rule := q.def, "", FlagReasonUnknownFlag, -1
	if plan := s.plan(key); plan != nil {
		if _, isBoolean := plan.values[0].(bool); q.isBoolean && !isBoolean {
			return FlagAnswer{}, s.failure(key, customerID)
		}
		encoded := make(native.Args, 0, 128)
		for _, name := range plan.attributes {
			encoded = appendAttribute(encoded, attributeOf(attributes, name))
		}
		variant, reason, matched, decided := native.Choose(s.core, key, customerID, encoded)
		if !decided {
			return FlagAnswer{}, s.failure(key, customerID)
		}
		if why, rule = flagReasons[reason], matched; variant >= 0 {
			variantName, value = plan.names[variant], plan.values[variant]
			if container, ok := value.(native.Results); ok {
				value = decodeContainer(container)
			}
		}
	} else if !q.hasDefault {
		return FlagAnswer{}, s.failure(key, customerID)
	}
	if s.hook != nil {
		// With copies, the caller's strings can stay on its stack when there is no hook.
		s.hook(FlagAnswer{strings.Clone(key), strings.Clone(customerID), value, variantName, why, rule, s.version})
	}
	return FlagAnswer{key, customerID, value, variantName, why, rule, s.version}, nil
}

func decodeContainer(encoded native.Results) any { return decodeValue(&encoded) }
