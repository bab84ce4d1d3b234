package config

import "go.dagstack.dev/config/internal/native"

// MaskedPlaceholder is shown in place of a secret.
const MaskedPlaceholder = "[MASKED]"

// IsSecretField reports whether a key looks as if it held a secret, as "password" and "apiKey" do.
func IsSecretField(name string) bool {
	reply := native.Call{Op: native.IsSecretField, Args: native.Args{}.Text(name)}.Run()
	return reply.Results.Flag()
}

// MaskValue gives value as a snapshot would show it under the key name: a masked copy, or value
// itself if there is nothing to mask. A value that no [Tree] can hold, such as a struct, cannot be
// searched for secrets and is masked whole.
func MaskValue(name string, value any) any {
	reply, err := runOnTree(native.Call{Op: native.MaskValue, Args: native.Args{}.Text(name)}, value)
	switch {
	case err != nil:
		return MaskedPlaceholder
	case reply.Results == "":
		return value
	default:
		return reply.Results.Value(asTree)
	}
}

// CanonicalJSON encodes value by RFC 8785, except that integers keep all their digits.
// NaN, infinity and values that no [Tree] can hold are errors.
func CanonicalJSON(value any) ([]byte, error) {
	reply, err := runOnTree(native.Call{Op: native.CanonicalJSON}, value)
	if err != nil {
		return nil, err
	}
	return []byte(reply.Results.Text()), nil
}

func asTree(entries map[string]any) any { return Tree(entries) }
