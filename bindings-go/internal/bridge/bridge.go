// Package bridge lets packages vault and ofprovider reach what package config does not export.
// Package config sets its variables.
package bridge

// NewVault gives a *config.VaultSource that has logged in.
var NewVault func(spec map[string]any, tls any) (any, error)

// Resolve has the core answer OpenFeature from a *config.Flags. kind is "boolean" for a flag, or
// "string", "integer", "float" or "object" for the value at a path.
var Resolve func(flags any, kind, key string, targetingKey any) Resolution

// OnFlagsChange gives a *config.Subscription that hears once of each change, with the keys that it touched.
var OnFlagsChange func(flags any, callback func(keys []string)) any

// Resolution is the core's answer, in OpenFeature's words. ErrorCode is empty unless it failed.
type Resolution struct {
	Value                       any
	Reason, Variant, FlagReason string
	Version                     uint64
	ErrorCode, ErrorMessage     string
}
