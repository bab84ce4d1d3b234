package config

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.dagstack.dev/config/internal/native"
)

// SecretSource answers the references of one scheme, as in ${secret:scheme:path}.
type SecretSource interface {
	// Scheme is the scheme that it answers.
	Scheme() string
	// ID names the source in errors and in the status.
	ID() string
	// Resolve gives the secret at path[?query][#field]. It is called from several goroutines at
	// once. Fail with an [*Error] of [ReasonSecretUnresolved] only if the secret does not exist, since
	// that lets the reference's default stand in. An error of any other type is an outage.
	Resolve(ctx context.Context, path string) (SecretValue, error)
	// Close is called once, by [Config.Close].
	Close() error
}

// AsyncSecretSource is the name that other languages have for a [SecretSource] that waits.
type AsyncSecretSource = SecretSource

// SecretValue is what a [SecretSource] gives. fmt and slog show it masked.
type SecretValue struct {
	// Value is the secret itself, as UTF-8.
	Value string
	// SourceID names the source that gave it.
	SourceID string
	// Version is the backend's name for this version of it, or empty.
	Version string
	// ExpiresAt is when it is to be fetched again, or zero for never.
	ExpiresAt time.Time
}

// Format prints all but the secret, whatever the verb.
func (v SecretValue) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "config.SecretValue{Value:%s SourceID:%s Version:%s ExpiresAt:%v}",
		MaskedPlaceholder, v.SourceID, v.Version, v.ExpiresAt)
}

// LogValue gives slog the printed form.
func (v SecretValue) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(v)) }

// secretFrom runs a command that gives a secret of this source.
func (c *call) secretFrom(sourceID, command string, args ...any) (SecretValue, error) {
	reply, err := c.run(command, args...)
	if err != nil {
		return SecretValue{}, err
	}
	_, f := reply.Record()
	return SecretValue{Value: f.Str(), Version: f.Str(), ExpiresAt: f.Time(), SourceID: sourceID}, nil
}

// SecretRef is a reference as a value. A [Source] may put one in its tree, and the Load of a
// built-in source gives one for each reference. fmt and slog show its default masked.
type SecretRef struct {
	// Scheme says which [SecretSource] answers it.
	Scheme string
	// Path is path[?query][#field], unescaped.
	Path string
	// Default, unless it is nil, stands in for a secret that does not exist.
	Default *string
	// OriginSource names the source in which it was written.
	OriginSource string
}

// Format prints all but the default, whatever the verb.
func (r SecretRef) Format(f fmt.State, _ rune) {
	var shown any
	if r.Default != nil {
		shown = MaskedPlaceholder
	}
	fmt.Fprintf(f, "config.SecretRef{Scheme:%s Path:%v Default:%v OriginSource:%s}",
		r.Scheme, MaskValue("", r.Path), shown, r.OriginSource)
}

// LogValue gives slog the printed form.
func (r SecretRef) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(r)) }

func init() {
	native.DecodeSecretRef = func(r native.Results) any {
		_, f := r.Record()
		ref := SecretRef{Scheme: f.Str(), Path: f.Str()}
		if !f.SkipNull() {
			text := f.Str()
			ref.Default = &text
		}
		ref.OriginSource = f.Str()
		return ref
	}
}

// RefreshSecrets fetches every secret in use again, and applies what changed. If one cannot be
// fetched, a subscribed section would be invalid, or ctx ends first, the old values stay and the
// error is [ReasonReloadRejected], which wraps the cause.
func (c *Config) RefreshSecrets(ctx context.Context) error {
	return c.owner.refresh(ctx, "refresh_secrets")
}
