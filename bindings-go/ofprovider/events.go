package ofprovider

import (
	"github.com/open-feature/go-sdk/openfeature"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/internal/native"
)

// Init starts reporting changes. The SDK calls it.
func (p *Provider) Init(openfeature.EvaluationContext) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.subscription != nil {
		return nil
	}
	subscription := p.config.OnChange("", p.reporter())
	if err := subscription.Err(); err != nil {
		return err
	}
	p.subscription = subscription
	return nil
}

// Shutdown stops reporting changes, and leaves the configuration open. The SDK calls it.
func (p *Provider) Shutdown() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.subscription.Unsubscribe()
	p.subscription = nil
}

// EventChannel carries the configuration-changed events. Their FlagChanges are the keys of the flags
// that changed, and the paths of any other values.
func (p *Provider) EventChannel() <-chan openfeature.Event { return p.events }

// reporter gives a callback that never waits for the SDK: it adds to an event that has not been taken yet.
func (p *Provider) reporter() func(config.ChangeEvent) {
	listed := map[string]bool{}
	return func(change config.ChangeEvent) {
		event := openfeature.Event{ProviderName: name, EventType: openfeature.ProviderConfigChange}
		select {
		case event = <-p.events:
		default:
			clear(listed)
		}
		if key := p.keyOf(change.Path); !listed[key] {
			listed[key] = true
			event.FlagChanges = append(event.FlagChanges, key)
		}
		select {
		case p.events <- event:
		default: // filled by the last call of a subscription that has ended
		}
	}
}

// keyOf gives the key of the flag that path is in, or else path.
func (p *Provider) keyOf(path string) string {
	reply := native.Call{Op: native.ChangedKey, Args: native.Args{}.Text(p.flags.Path()).Text(path)}.Run()
	return reply.Results.Text()
}
