// Package validate lets a program add its own rules to the `validate` tags that GetSection enforces.
// Every rule of github.com/go-playground/validator works without it.
package validate

import (
	"github.com/go-playground/validator/v10"

	"go.dagstack.dev/config/internal/rules"
)

// Use has v, with the custom rules and aliases registered on it, check the tags. A nil v restores
// the default.
func Use(v *validator.Validate) { rules.Custom.Store(v) }
