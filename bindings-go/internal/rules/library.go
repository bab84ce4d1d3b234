package rules

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-playground/validator/v10"
)

// Custom is the program's own validator, if it has given one.
var Custom atomic.Pointer[validator.Validate]

var standard = sync.OnceValue(func() *validator.Validate {
	return validator.New(validator.WithRequiredStructEnabled())
})

// run is rules that the library checks in one call.
type run struct {
	words string
	tag   string
	// box, if set, is the array type in which the value is passed. The library applies no rule to a
	// bare struct, and cannot tell that a bare value came from an interface.
	box reflect.Type
}

func newRun(words []string, t reflect.Type) *run {
	r := &run{words: strings.Join(words, ",")}
	r.tag = r.words
	if kind := pointee(t).Kind(); kind == reflect.Struct || kind == reflect.Interface {
		// The last word keeps the library out of the struct's fields, which have their own turn.
		r.box, r.tag = reflect.ArrayOf(1, t), "dive,"+r.words+",nostructlevel"
	}
	return r
}

// check gives its complaint, or "" if field passes.
func (r *run) check(field, owner reflect.Value) (complaint string) {
	// The library panics at an unknown rule, and at one that does not suit the field's type.
	defer func() {
		if panicked := recover(); panicked != nil {
			complaint = fmt.Sprintf("the rule %q cannot be applied: %v", r.words, panicked)
		}
	}()
	library := Custom.Load()
	// A program's validator may lack the option that has "required" refuse a zero struct.
	if library == nil || r.words == "required" {
		library = standard()
	}
	if r.box != nil {
		boxed := reflect.New(r.box)
		boxed.Elem().Index(0).Set(field)
		field = boxed
	}
	err := library.VarWithValue(field.Interface(), owner.Addr().Interface(), r.tag)
	if err == nil {
		return ""
	}
	var failures validator.ValidationErrors
	if !errors.As(err, &failures) {
		return err.Error()
	}
	return complaintOf(failures[0])
}

var bounds = map[string]string{
	"min": "at least", "gte": "at least", "max": "at most", "lte": "at most",
	"gt": "more than", "lt": "less than", "len": "exactly", "eq": "exactly", "ne": "other than",
}

// complaintOf words a failure without its value, which may be a secret.
func complaintOf(failure validator.FieldError) string {
	name, param := failure.Tag(), failure.Param()
	isEquality := name == "eq" || name == "ne"
	isOfLength := isCollection(failure.Kind()) || failure.Kind() == reflect.String && !isEquality
	sibling, isAgainstField := strings.CutSuffix(name, "field")
	switch {
	case name == "required":
		return "is required"
	case strings.Contains(name, "|") || param == "":
		return fmt.Sprintf("fails the rule %q", name)
	case strings.HasPrefix(name, "required_"):
		return "is required (" + name + "=" + param + ")"
	case name == "oneof":
		return "must be one of " + param
	case bounds[name] != "" && isOfLength:
		return "must have a length of " + bounds[name] + " " + param
	case bounds[name] != "":
		return "must be " + bounds[name] + " " + param
	case isAgainstField && bounds[sibling] != "":
		return "must be " + bounds[sibling] + " the field " + param
	default:
		return fmt.Sprintf("fails the rule %q", name+"="+param)
	}
}
