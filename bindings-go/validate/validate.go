// Package validate adds every rule of github.com/go-playground/validator to the `validate` tags
// that GetSection enforces. The common rules are built in and need no import.
//
//	import _ "go.dagstack.dev/config/validate"
//
// It is a package of its own because linking that library slows the start of a program.
package validate

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-playground/validator/v10"

	"go.dagstack.dev/config/internal/rules"
)

var current atomic.Pointer[validator.Validate]

func init() {
	Use(nil)
	rules.Fallback = check
}

// Use has v, with the custom rules and aliases registered on it, check each rule that is not built
// in. A nil v restores the default.
func Use(v *validator.Validate) {
	if v == nil {
		v = validator.New(validator.WithRequiredStructEnabled())
	}
	current.Store(v)
}

func check(rule string, field, owner any) (complaint string) {
	// The library panics at an unknown rule, and at one that does not suit the field's type.
	defer func() {
		if panicked := recover(); panicked != nil {
			complaint = fmt.Sprintf("the rule %q cannot be applied: %v", rule, panicked)
		}
	}()
	// As an item of a list, because the library applies no rule to a bare struct.
	var failures validator.ValidationErrors
	errors.As(current.Load().VarWithValue([]any{field}, owner, "dive,"+rule), &failures)
	for _, failure := range failures {
		// Failures further in belong to the struct's own fields, which have their own turn.
		if failure.Namespace() == "[0]" {
			return fmt.Sprintf("fails the rule %q", rule)
		}
	}
	return ""
}
