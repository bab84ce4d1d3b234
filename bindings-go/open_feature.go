package config

import "go.dagstack.dev/config/internal/bridge"

func init() {
	bridge.Resolve = func(flags any, kind, key string, targetingKey any) bridge.Resolution {
		return flags.(*Flags).resolve(kind, key, targetingKey)
	}
	bridge.OnFlagsChange = func(flags any, callback func([]string)) any {
		f := flags.(*Flags)
		return f.owner.subscribe("", leafListener(callback, decodeStrings), "on_flags_change", f.core)
	}
}

func (f *Flags) resolve(kind, key string, targetingKey any) bridge.Resolution {
	command, args := "resolve_flag", []any{f.core, key, targetingKey}
	if kind != "boolean" {
		command, args = "resolve_setting", []any{f.owner.host.config, f.core, kind, key}
	}
	reply, err := run(command, args...)
	if err != nil {
		return bridge.Resolution{Reason: "ERROR", ErrorCode: "GENERAL", ErrorMessage: err.Error()}
	}
	_, r := reply.Record()
	return bridge.Resolution{
		Value: r.Value(asPlainMap), Reason: r.Str(), Variant: r.Str(), FlagReason: r.Str(),
		Version: r.Uint64(), ErrorCode: r.Str(), ErrorMessage: r.Str(),
	}
}
