// Package ofprovider serves a configuration through the OpenFeature SDK. It evaluates flags, with the
// targeting key as the customer id. A string, a number or an object that is no flag is read from a path.
package ofprovider

import (
	"context"
	"sync"

	"github.com/open-feature/go-sdk/openfeature"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/internal/bridge"
)

const name = "dagstack-config"

// Provider is an [openfeature.FeatureProvider] that also reports changes.
type Provider struct {
	// events is first because the SDK compares providers field by field, with no lock: it stops here.
	events chan openfeature.Event
	flags  *config.Flags

	mutex sync.Mutex
	// stop ends the reporting of changes. It is nil while there is none.
	stop func()
}

// New gives a provider for cfg and its flags at path, which is usually "flags". It fails as
// [config.Config.Flags] does.
func New(cfg *config.Config, path string) (*Provider, error) {
	flags, err := cfg.Flags(path)
	if err != nil {
		return nil, err
	}
	return &Provider{events: make(chan openfeature.Event, 1), flags: flags}, nil
}

// Init starts reporting changes. The SDK calls it.
func (p *Provider) Init(openfeature.EvaluationContext) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		return nil
	}
	stopped := make(chan struct{})
	subscription := bridge.OnFlagsChange(p.flags, func(heard bridge.Event) {
		event := openfeature.Event{ProviderName: name, EventType: openfeature.EventType(heard.Name)}
		event.FlagChanges, event.Message = heard.Keys, heard.Message
		select {
		case p.events <- event:
		case <-stopped:
		}
	}).(*config.Subscription)
	if subscription.Err() == nil {
		p.stop = func() { subscription.Unsubscribe(); close(stopped) }
	}
	return subscription.Err()
}

// Shutdown stops reporting changes, and leaves the configuration open. The SDK calls it.
func (p *Provider) Shutdown() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}

// EventChannel carries one configuration-changed event for each change. Its FlagChanges are the keys
// of the flags that changed, and the paths of any other values. It also carries a stale event when
// a source fails, and a ready event when all have recovered.
func (p *Provider) EventChannel() <-chan openfeature.Event { return p.events }

// Metadata names the provider.
func (*Provider) Metadata() openfeature.Metadata { return openfeature.Metadata{Name: name} }

// Hooks gives none.
func (*Provider) Hooks() []openfeature.Hook { return nil }

// BooleanEvaluation evaluates a flag.
func (p *Provider) BooleanEvaluation(_ context.Context, key string, def bool, attributes openfeature.FlattenedContext) openfeature.BoolResolutionDetail {
	value, detail := resolve(p, "boolean", key, attributes, def)
	return openfeature.BoolResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// StringEvaluation evaluates a flag, or reads the string at that path.
func (p *Provider) StringEvaluation(_ context.Context, key string, def string, attributes openfeature.FlattenedContext) openfeature.StringResolutionDetail {
	value, detail := resolve(p, "string", key, attributes, def)
	return openfeature.StringResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// IntEvaluation evaluates a flag, or reads the integer at that path.
func (p *Provider) IntEvaluation(_ context.Context, key string, def int64, attributes openfeature.FlattenedContext) openfeature.IntResolutionDetail {
	value, detail := resolve(p, "integer", key, attributes, int(def))
	return openfeature.IntResolutionDetail{Value: int64(value), ProviderResolutionDetail: detail}
}

// FloatEvaluation evaluates a flag, or reads the number at that path.
func (p *Provider) FloatEvaluation(_ context.Context, key string, def float64, attributes openfeature.FlattenedContext) openfeature.FloatResolutionDetail {
	value, detail := resolve(p, "float", key, attributes, def)
	return openfeature.FloatResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

// ObjectEvaluation evaluates a flag, or reads that path, as a map[string]any or a []any.
func (p *Provider) ObjectEvaluation(_ context.Context, key string, def any, attributes openfeature.FlattenedContext) openfeature.InterfaceResolutionDetail {
	value, detail := resolve(p, "object", key, attributes, def)
	return openfeature.InterfaceResolutionDetail{Value: value, ProviderResolutionDetail: detail}
}

var errorsByCode = map[openfeature.ErrorCode]func(string) openfeature.ResolutionError{
	openfeature.FlagNotFoundCode:   openfeature.NewFlagNotFoundResolutionError,
	openfeature.TypeMismatchCode:   openfeature.NewTypeMismatchResolutionError,
	openfeature.ParseErrorCode:     openfeature.NewParseErrorResolutionError,
	openfeature.InvalidContextCode: openfeature.NewInvalidContextResolutionError,
	openfeature.GeneralCode:        openfeature.NewGeneralResolutionError,
}

func resolve[T any](p *Provider, kind, key string, attributes map[string]any, def T) (T, openfeature.ProviderResolutionDetail) {
	found := bridge.Resolve(p.flags, kind, key, attributes)
	detail := openfeature.ProviderResolutionDetail{Reason: openfeature.Reason(found.Reason), Variant: found.Variant}
	if found.ErrorCode != "" {
		detail.ResolutionError = errorsByCode[openfeature.ErrorCode(found.ErrorCode)](found.ErrorMessage)
		return def, detail
	}
	detail.FlagMetadata = found.Metadata
	for name, value := range found.Metadata {
		if integer, ok := value.(int); ok {
			detail.FlagMetadata[name] = int64(integer)
		}
	}
	if found.Value == nil {
		return def, detail
	}
	return found.Value.(T), detail
}
