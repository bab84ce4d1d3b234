package config

import (
	"go.dagstack.dev/config/internal/bridge"
	"go.dagstack.dev/config/internal/native"
)

func init() {
	bridge.Resolve = func(flags any, kind, key string, context map[string]any) bridge.Resolution {
		return flags.(*Flags).resolve(kind, key, context)
	}
	bridge.OnFlagsChange = func(flags any, callback func(bridge.Event)) any {
		f := flags.(*Flags)
		return f.owner.subscribe("", leafListener(callback, decodeProviderEvent), "on_flags_change", f.core)
	}
}

func decodeProviderEvent(r *native.Results) bridge.Event {
	event := bridge.Event{Name: r.Str()}
	if !r.SkipNull() {
		event.Keys = decodeStrings(r)
	}
	event.Message = r.Str()
	return event
}

func (f *Flags) resolve(kind, key string, context map[string]any) bridge.Resolution {
	s, attributes := f.Snapshot(), map[string]any{}
	if plan := s.plan(key); plan != nil {
		for _, name := range plan.attributes {
			attributes[name] = plainAttribute(attributeOf(context, name))
		}
	}
	if all, ok := attributes[""].(map[string]any); ok {
		attributes = all
	}
	reply, err := f.owner.run("resolve_flag", s.core, kind, key, context["targetingKey"], attributes)
	if err != nil {
		return bridge.Resolution{Reason: "ERROR", ErrorCode: "GENERAL", ErrorMessage: err.Error()}
	}
	_, r := reply.Record()
	return bridge.Resolution{
		Value: r.Value(asPlainMap), Reason: r.Str(), Variant: r.Str(),
		Metadata: r.Value(asPlainMap).(map[string]any), ErrorCode: r.Str(), ErrorMessage: r.Str(),
	}
}
