package config

import (
	"reflect"
	"sync"

	"go.dagstack.dev/config/internal/native"
	"go.dagstack.dev/config/internal/section"
)

// WithSchema makes a struct, or the one that defaults points to, the schema of the whole
// configuration. The load and every later change must fit it, and [Settings] gives it filled.
//
// Its fields are named and validated as in [Reader.GetSection], and may have these tags too:
//
//	default:"30s"       the default, written as a variable would be
//	help:"How long"     the description, for --help
//	secret:"true"       the value is masked wherever it is shown
//	env:"DATABASE_URL"  a variable that sets it, without the prefix
//
// A field that is not zero in defaults has that default, whatever its tag says. With neither, the
// default is the zero value, unless the field has the rule `validate:"required"`.
func WithSchema(defaults any) LoadOption {
	return func(o *loadOptions) { o.schema, o.hasSchema = defaults, true }
}

// WithEnvPrefix adds the variables that start with prefix, above the files: with "APP_",
// APP_DB_POOL_SIZE sets db.pool_size. With "", only the schema's fields are looked up.
func WithEnvPrefix(prefix string) LoadOption {
	return func(o *loadOptions) { o.core["env_prefix"] = prefix }
}

// WithStrictKeys makes a key that the schema lacks an error, where it is otherwise a warning.
func WithStrictKeys() LoadOption { return func(o *loadOptions) { o.core["strict_keys"] = true } }

// WithoutInterpolation leaves "${NAME}" as it is in the files of [Load] and [LoadPaths].
func WithoutInterpolation() LoadOption { return func(o *loadOptions) { o.core["interpolate"] = false } }

// Settings gives the struct of [WithSchema], filled from the current version of a [*Config] or from
// a view. T is the struct's type.
//
// It is filled once for each version, and each call gives a shallow copy. So the maps, slices and
// pointers in it are shared, and must not be written to.
func Settings[T any](from interface{ View() *Reader }) (settings T, _ error) {
	v := from.View().view()
	a := v.recall(filledSettings, "")
	if a == nil {
		a = v.fillSettings()
	}
	if a.state == failed {
		return settings, a.err()
	}
	filled, ok := a.other.(*T)
	if !ok {
		return settings, invalidArgument("the schema is %s, not %s", reflect.TypeOf(a.other).Elem(), reflect.TypeFor[T]())
	}
	return *filled, nil
}

func (v view) fillSettings() *answer {
	var a answer
	// The core refuses a scope, and a load that had no schema.
	reply, err := run("settings", v.coreReader())
	if err == nil {
		filled, issues := v.readSettings(reply.Results)
		if a.other = filled; len(issues) > 0 {
			var c call
			_, err = run("refuse_settings", v.coreReader(), c.reported(issues))
			err = c.restoreCause(err)
		}
	}
	if err != nil {
		a = answer{state: failed, other: err}
	}
	return v.remember(filledSettings, "", a, len(reply.Results))
}

// settingsID is the number under which the core asks for the load's own schema to be checked.
const settingsID = 1<<53 - 1

// addSchema has the host check each version against defaults' type, and gives that as an item of a load.
func (h *host) addSchema(defaults any) (*native.Object, *Error) {
	checked, hasJSONSchema := defaults.(checkedTarget)
	if hasJSONSchema {
		defaults = checked.target
	}
	value := reflect.Indirect(reflect.ValueOf(defaults))
	if value.Kind() != reflect.Struct && (!hasJSONSchema || value.Kind() != reflect.Map) {
		return nil, invalidArgument("the schema must be a struct or a pointer to one, not %s", describe(value))
	}
	presets := pointerToCopy(value).Elem()
	var s *schema
	var err *Error
	if hasJSONSchema {
		s, _, err = schemaOfTarget(checked.schema.Into(presets.Addr().Interface()))
	} else {
		s, err = settingsSchema(presets)
	}
	if err != nil {
		return nil, err
	}
	l := sectionListener(s, presets, nil)
	h.listeners.Store(settingsID, l)
	h.readSettings = l.readSection
	return s.shape, nil
}

// settingsSchemas maps a reflect.Type to its *schema. Presets are part of a shape, so it has only those with none.
var settingsSchemas sync.Map

func settingsSchema(presets reflect.Value) (*schema, *Error) {
	if known, ok := settingsSchemas.Load(presets.Type()); ok && presets.IsZero() {
		return known.(*schema), nil
	}
	plan, problem := section.Compile(presets.Type(), true)
	if problem != nil {
		return nil, invalidArgument("%v", problem)
	}
	reply, err := run("shape", plan.SettingsShape(presets))
	if err != nil {
		return nil, err
	}
	s := &schema{plan: plan, shape: reply.Object()}
	if presets.IsZero() {
		settingsSchemas.Store(presets.Type(), s)
	}
	return s, nil
}
