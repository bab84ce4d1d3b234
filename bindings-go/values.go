package config

import "go.dagstack.dev/config/internal/native"

// MaskedPlaceholder is shown in place of a secret.
const MaskedPlaceholder = "[MASKED]"

// IsSecretField reports whether a key looks as if it held a secret, as "password" and "apiKey" do.
func IsSecretField(name string) bool {
	reply := native.IsSecretField.From(nil, nil, label(name), 0)
	return reply.Bool()
}

// MaskValue gives value as a snapshot would show it under the key name: a masked copy, or value
// itself if there is nothing to mask. A value that no [Tree] can hold, such as a struct, cannot be
// searched for secrets and is masked whole.
func MaskValue(name string, value any) any {
	reply, err := run("mask_if_needed", label(name), value)
	switch {
	case err != nil:
		return MaskedPlaceholder
	case reply.SkipNull():
		return value
	default:
		return reply.Value(asTree)
	}
}

// CanonicalJSON encodes value by RFC 8785, except that integers keep all their digits.
// NaN, infinity and values that no [Tree] can hold are errors.
func CanonicalJSON(value any) ([]byte, error) {
	reply, err := run("canonical_json", value)
	if err != nil {
		return nil, err
	}
	return []byte(reply.Str()), nil
}

func asTree(entries map[string]any) any { return Tree(entries) }

func asPlainMap(entries map[string]any) any { return entries }

func decodeValue(r *native.Results) any { return r.Value(asTree) }

// decodeOrZero gives nil for a null.
func decodeOrZero[T any](r *native.Results) T {
	value, _ := decodeValue(r).(T)
	return value
}

func decodeStrings(r *native.Results) []string { return decodeList(r, (*native.Results).Str) }

func decodeList[T any](r *native.Results, decode func(*native.Results) T) []T {
	list := make([]T, r.Len())
	for i := range list {
		list[i] = decode(r)
	}
	return list
}

func decodeOptional[T any](r *native.Results, decode func(*native.Results) T) *T {
	if r.SkipNull() {
		return nil
	}
	value := decode(r)
	return &value
}
