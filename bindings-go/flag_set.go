package config

import (
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"
)

// WithFlagSet adds the flags that were given to a parsed *flag.FlagSet or *pflag.FlagSet, such as
// cobra's cmd.Flags(), above every source. The flag db.pool-size, or db-pool-size, sets db.pool_size.
//
// A flag that was not given overrides nothing, whatever its default. One that names no key is ignored.
func WithFlagSet[Flag any](set interface {
	Visit(func(*Flag))
	VisitAll(func(*Flag))
}) LoadOption {
	return func(o *loadOptions) {
		given, _ := o.core["parsed_args"].([]Tree)
		// By reflection, so that this module need not depend on pflag. Its Visit misses the flags that
		// cobra parsed through another set, but each of its flags says whether it was given.
		visit, dashes := set.Visit, "-"
		if _, isPflag := reflect.TypeFor[Flag]().FieldByName("Changed"); isPflag {
			visit, dashes = set.VisitAll, "--"
		}
		visit(func(flag *Flag) {
			field := reflect.ValueOf(flag).Elem().FieldByName
			if changed := field("Changed"); !changed.IsValid() || changed.Bool() {
				name := field("Name").String()
				given = append(given, Tree{"name": name, "option": dashes + name, "value": flagValue(field("Value").Interface())})
			}
		})
		o.core["parsed_args"] = given
	}
}

// flagValue gives the text, the list or the map that a flag holds, or nil if it holds nothing.
func flagValue(value any) any {
	if list, ok := value.(interface{ GetSlice() []string }); ok {
		return list.GetSlice()
	}
	if reflect.TypeOf(value).Kind() == reflect.Func {
		return nil // a flag of FlagSet.Func, which keeps no value
	}
	text := value.(fmt.Stringer).String()
	typed, ok := value.(interface{ Type() string })
	if !ok || !strings.HasPrefix(typed.Type(), "stringTo") && typed.Type() != "ipNetSlice" {
		return text
	}
	// pflag gives these only as a line of CSV between brackets.
	line := csv.NewReader(strings.NewReader(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")))
	line.LazyQuotes = true
	items, _ := line.Read() // with lazy quotes, it fails only if there are none
	if typed.Type() == "ipNetSlice" {
		return items
	}
	entries := Tree{}
	for _, item := range items {
		key, entry, _ := strings.Cut(item, "=")
		entries[key] = entry
	}
	return entries
}
