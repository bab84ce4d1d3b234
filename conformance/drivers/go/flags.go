package main

import (
	"errors"
	"slices"
	"strings"

	"go.dagstack.dev/config"
)

// flagReader is what flags and their snapshots both have.
type flagReader interface {
	Enabled(key, customerID string) (bool, error)
	Evaluate(key, customerID string) (config.Evaluation, error)
	EnabledWith(key, customerID string, attributes object) (bool, error)
	EnabledDefault(key, customerID string, attributes object, def bool) (bool, error)
	EvaluateWith(key, customerID string, attributes object) (config.FlagAnswer, error)
	Value(key, customerID string, attributes object) (any, error)
	ValueDefault(key, customerID string, attributes object, def any) (any, error)
	List() map[string]config.FlagDefinition
	Version() uint64
}

// exposures is what the hooks have heard since the runner last asked.
var exposures = []any{}

// flagRequest handles the requests about flags, and passes on the rest.
func (d *driver) flagRequest(req request) (any, error) {
	switch flags := d.flags[req.From]; req.Op {
	case "flags":
		path := "flags"
		if req.Path != nil {
			path = *req.Path
		}
		opened, err := d.config.Flags(path)
		if err == nil {
			d.hold(req.Name, opened)
		}
		return nil, err
	case "flag_snapshot":
		d.hold(req.Name, flags.(*config.Flags).Snapshot())
		return nil, nil
	case "evaluate":
		e, err := flags.Evaluate(req.Key, req.CustomerID)
		return object{"key": e.Key, "customer_id": e.CustomerID, "value": e.Value, "reason": e.Reason, "version": e.Version}, err
	case "answer":
		a, err := flags.EvaluateWith(req.Key, req.CustomerID, req.Attributes)
		answer := object{"value": a.Value, "variant": orNull(a.Variant), "reason": a.Reason, "rule": nil}
		if a.Rule >= 0 {
			answer["rule"] = a.Rule
		}
		return answer, err
	case "flag_value":
		if req.Otherwise != nil {
			return flags.ValueDefault(req.Key, req.CustomerID, req.Attributes, req.Otherwise)
		}
		return flags.Value(req.Key, req.CustomerID, req.Attributes)
	case "flag_hook":
		d.hold(req.Name, flags.(*config.Flags).WithHook(func(a config.FlagAnswer) {
			exposures = append(exposures, []any{req.Name, a.Key, a.CustomerID, orNull(a.Variant), a.Reason})
		}))
		return nil, nil
	case "exposures":
		heard := exposures
		exposures = []any{}
		return heard, nil
	case "enabled":
		if req.Otherwise != nil {
			return flags.EnabledDefault(req.Key, req.CustomerID, req.Attributes, req.Otherwise.(bool))
		} else if req.Attributes != nil {
			return flags.EnabledWith(req.Key, req.CustomerID, req.Attributes)
		}
		return flags.Enabled(req.Key, req.CustomerID)
	case "enabled_each":
		return enabledEach(flags, req)
	case "list_flags":
		return object{"version": flags.Version(), "flags": encodeFlags(flags.List())}, nil
	case "set_flag":
		return nil, flags.(*config.Flags).Set(req.Key, req.Definition)
	case "kill":
		return nil, flags.(*config.Flags).Kill(req.Key, req.Killed == nil || *req.Killed)
	default:
		return d.reading(req)
	}
}

func (d *driver) hold(name string, flags flagReader) {
	d.flags[name], d.made = flags, append(d.made, flags)
}

func enabledEach(flags flagReader, req request) (string, error) {
	digits := make([]byte, len(req.CustomerIDs))
	for i, id := range req.CustomerIDs {
		enabled, err := flags.Enabled(req.Key, id)
		if err != nil {
			return "", err
		}
		if digits[i] = '0'; enabled {
			digits[i] = '1'
		}
	}
	return string(digits), nil
}

func encodeFlags(flags map[string]config.FlagDefinition) []object {
	records := []object{}
	for key, f := range flags {
		record := object{
			"key": key, "default": f.Default, "percentage": f.Percentage, "allow": f.Allow, "deny": f.Deny,
			"killed": f.Killed, "description": f.Description,
		}
		if f.Variants != nil {
			record["variants"], record["default"] = f.Variants, f.DefaultVariant
		}
		if f.Rules != nil {
			record["rules"] = f.Rules
		}
		if f.State != "" {
			delete(record, "default")
			record["state"], record["defaultVariant"], record["targeting"] = f.State, f.DefaultVariant, f.Targeting
		}
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b object) int { return strings.Compare(a["key"].(string), b["key"].(string)) })
	return records
}

func checkRollback(req request) []object {
	records := func(yield func(object) bool) {
		for _, record := range req.Records {
			if !yield(record) {
				return
			}
		}
	}
	oldReader := func(record object) error {
		if _, present := record[req.Needs]; !present {
			return errors.New("no " + req.Needs)
		}
		return nil
	}
	var id func(object) string
	if req.ID != "" {
		id = func(record object) string { return record[req.ID].(string) }
	}
	violations := []object{}
	config.CheckRollback(records, oldReader, id)(func(v config.Violation) bool {
		violations = append(violations, object{"index": v.Index, "id": orNull(v.ID), "detail": v.Detail})
		return true
	})
	return violations
}
