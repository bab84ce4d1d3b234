// Package bridge lets packages vault and ofprovider reach what package config does not export.
// Package config sets its variables.
package bridge

// NewVault gives a *config.VaultSource that has logged in.
var NewVault func(spec map[string]any, tls any) (any, error)

// Resolve has the core answer OpenFeature from a *config.Flags. kind is "boolean", "string",
// "integer", "float" or "object".
var Resolve func(flags any, kind, key string, context map[string]any) Resolution

// OnFlagsChange gives a *config.Subscription that hears once of each change, and when a source fails or recovers.
var OnFlagsChange func(flags any, callback func(Event)) any

// Event is a provider's event, by its name in OpenFeature. Keys are those that a change touched.
type Event struct {
	Name, Message string
	Keys          []string
}

// Resolution is the core's answer, in OpenFeature's words. ErrorCode is empty unless it failed, and
// Value is nil if the caller's default stands.
type Resolution struct {
	Value                   any
	Reason, Variant         string
	Metadata                map[string]any
	ErrorCode, ErrorMessage string
}
