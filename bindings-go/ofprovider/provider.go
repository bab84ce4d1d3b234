// Package ofprovider serves a configuration through the OpenFeature SDK. Booleans are flags, whose
// customer id is the targeting key; strings, numbers and objects are read from paths.
package ofprovider

import (
	"context"
	"errors"
	"sync"

	"github.com/open-feature/go-sdk/openfeature"

	"go.dagstack.dev/config"
)

const name = "dagstack-config"

// Provider is an [openfeature.FeatureProvider] that also reports changes.
type Provider struct {
	// events is first because the SDK compares providers field by field, with no lock: it stops here.
	events chan openfeature.Event
	config *config.Config
	flags  *config.Flags

	mutex        sync.Mutex
	subscription *config.Subscription
}

// New gives a provider for cfg and its flags at path, which is usually "flags". It fails as
// [config.Config.Flags] does.
func New(cfg *config.Config, path string) (*Provider, error) {
	flags, err := cfg.Flags(path)
	if err != nil {
		return nil, err
	}
	return &Provider{events: make(chan openfeature.Event, 1), config: cfg, flags: flags}, nil
}

// Metadata names the provider.
func (*Provider) Metadata() openfeature.Metadata { return openfeature.Metadata{Name: name} }

// Hooks gives none.
func (*Provider) Hooks() []openfeature.Hook { return nil }

// BooleanEvaluation evaluates a flag.
func (p *Provider) BooleanEvaluation(_ context.Context, key string, def bool, attributes openfeature.FlattenedContext) openfeature.BoolResolutionDetail {
	customerID, isText := attributes[openfeature.TargetingKey].(string)
	if !isText && attributes[openfeature.TargetingKey] != nil {
		problem := openfeature.NewInvalidContextResolutionError("the targeting key must be a string")
		return openfeature.BoolResolutionDetail{Value: def, ProviderResolutionDetail: failed(problem)}
	}
	evaluation, err := p.flags.Evaluate(key, customerID)
	if err != nil {
		return openfeature.BoolResolutionDetail{Value: def, ProviderResolutionDetail: failed(resolutionError(err))}
	}
	variant := "off"
	if evaluation.Value {
		variant = "on"
	}
	return openfeature.BoolResolutionDetail{Value: evaluation.Value, ProviderResolutionDetail: openfeature.ProviderResolutionDetail{
		Reason: openfeature.Reason(evaluation.Reason.OpenFeature()), Variant: variant,
		FlagMetadata: openfeature.FlagMetadata{"reason": string(evaluation.Reason), "version": int64(evaluation.Version)},
	}}
}

// StringEvaluation reads the string at a path.
func (p *Provider) StringEvaluation(_ context.Context, path, def string, _ openfeature.FlattenedContext) openfeature.StringResolutionDetail {
	value, detail := read(p, (*config.Reader).GetString, path, def)
	return openfeature.StringResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// IntEvaluation reads the integer at a path.
func (p *Provider) IntEvaluation(_ context.Context, path string, def int64, _ openfeature.FlattenedContext) openfeature.IntResolutionDetail {
	value, detail := read(p, (*config.Reader).GetInt, path, def)
	return openfeature.IntResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// FloatEvaluation reads the number at a path.
func (p *Provider) FloatEvaluation(_ context.Context, path string, def float64, _ openfeature.FlattenedContext) openfeature.FloatResolutionDetail {
	value, detail := read(p, (*config.Reader).GetNumber, path, def)
	return openfeature.FloatResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// ObjectEvaluation reads the map or the list at a path, as a map[string]any or a []any.
func (p *Provider) ObjectEvaluation(_ context.Context, path string, def any, _ openfeature.FlattenedContext) openfeature.InterfaceResolutionDetail {
	value, detail := read(p, getObject, path, def)
	return openfeature.InterfaceResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

func getObject(r *config.Reader, path string) (any, error) {
	value, err := r.Get(path)
	if err != nil {
		return nil, err
	}
	switch value.(type) {
	case config.Tree, []any:
		return plain(value), nil
	default:
		return nil, &config.Error{Reason: config.ReasonTypeMismatch, Path: path, Details: "expected a map or a list"}
	}
}

// plain makes each Tree a map[string]any, which is what the SDK's users assert.
func plain(value any) any {
	switch value := value.(type) {
	case config.Tree:
		for key, item := range value {
			value[key] = plain(item)
		}
		return map[string]any(value)
	case []any:
		for i, item := range value {
			value[i] = plain(item)
		}
	}
	return value
}

func read[T any](p *Provider, get func(*config.Reader, string) (T, error), path string, def T) (T, openfeature.ProviderResolutionDetail) {
	view := p.config.View()
	value, err := get(view, path)
	if err != nil {
		if _, noFlag := p.flags.Evaluate(path, ""); noFlag == nil && reasonOf(err) == config.ReasonMissing {
			err = &config.Error{Reason: config.ReasonTypeMismatch, Path: path, Details: "it is a flag, and so a boolean"}
		}
		return def, failed(resolutionError(err))
	}
	return value, openfeature.ProviderResolutionDetail{
		Reason: openfeature.StaticReason, FlagMetadata: openfeature.FlagMetadata{"version": int64(view.Version())},
	}
}

func failed(problem openfeature.ResolutionError) openfeature.ProviderResolutionDetail {
	return openfeature.ProviderResolutionDetail{Reason: openfeature.ErrorReason, ResolutionError: problem}
}

func reasonOf(err error) config.ErrorReason {
	failure := new(config.Error)
	errors.As(err, &failure)
	return failure.Reason
}

func resolutionError(err error) openfeature.ResolutionError {
	switch reasonOf(err) {
	case config.ReasonMissing:
		return openfeature.NewFlagNotFoundResolutionError(err.Error())
	case config.ReasonTypeMismatch:
		return openfeature.NewTypeMismatchResolutionError(err.Error())
	case config.ReasonParseError:
		return openfeature.NewParseErrorResolutionError(err.Error())
	default:
		return openfeature.NewGeneralResolutionError(err.Error())
	}
}
