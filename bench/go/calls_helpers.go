//go:build ours

package main

import (
	"encoding/json"
	"errors"
	"slices"

	"go.dagstack.dev/config"
)

func helperCall(name string) runner {
	switch name {
	case "canonical_json":
		return shown(config.CanonicalJSON, []any{whole}, func(text []byte) json.RawMessage { return text })
	case "mask_value":
		return timed(func() any { return config.MaskValue("settings", whole) })
	case "is_secret_field":
		return each(func(pair [2]string) (bool, error) { return config.IsSecretField(pair[0]), nil }, plan.Flag...)
	case "check_rollback":
		oldReader := func(record int) error {
			if record == 0 {
				return errors.New("unreadable")
			}
			return nil
		}
		return timed(func() (count int) {
			for range config.CheckRollback(slices.Values(plan.Records), oldReader, nil) {
				count++
			}
			return count
		})
	}
	return nil
}
