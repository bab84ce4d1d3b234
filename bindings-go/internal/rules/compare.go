package rules

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// condition is a rule about a value that is not nil, a pointer or an interface.
type condition struct {
	holds     func(v, owner reflect.Value) bool
	complaint string
}

func compileCondition(name, param string, t, owner reflect.Type) (condition, error) {
	if operator, isCrossField := strings.CutSuffix(name, "field"); isCrossField {
		return compareToSibling(operator, param, t, owner)
	}
	switch kind := t.Kind(); {
	case name == "oneof":
		return oneOf(splitWords(param), t)
	case name == "unique" && param == "" && kind == reflect.Slice && isScalar(t.Elem()):
		return condition{hasNoDuplicates, "must have no duplicates"}, nil
	case (name == "eq" || name == "ne") && kind == reflect.String:
		holds := func(v, _ reflect.Value) bool { return (v.String() == param) == (name == "eq") }
		return condition{holds, "must be " + operatorNamed(name).phrase + " " + param}, nil
	case (name == "eq" || name == "ne") && kind == reflect.Bool:
		flag, err := strconv.ParseBool(param)
		wanted := flag == (name == "eq")
		return condition{func(v, _ reflect.Value) bool { return v.Bool() == wanted }, "must be " + strconv.FormatBool(wanted)}, err
	case operatorNamed(name).phrase != "":
		return compareToBound(operatorNamed(name), param, t)
	case kind == reflect.String:
		return textRule(name, param)
	default:
		return condition{}, errNotBuiltIn
	}
}

// operator says which outcomes of a comparison pass.
type operator struct {
	less, equal, greater bool
	phrase               string
}

func operatorNamed(name string) operator {
	switch name {
	case "min", "gte":
		return operator{false, true, true, "at least"}
	case "max", "lte":
		return operator{true, true, false, "at most"}
	case "gt":
		return operator{false, false, true, "more than"}
	case "lt":
		return operator{true, false, false, "less than"}
	case "eq", "len":
		return operator{false, true, false, "exactly"}
	case "ne":
		return operator{true, false, true, "other than"}
	default:
		return operator{}
	}
}

func passes[T cmp.Ordered](op *operator, a, b T) bool {
	// Stated so that NaN, which is neither less, equal nor greater, passes "ne" alone.
	return op.less && a < b || op.equal && a == b || op.greater && a > b || op.less && op.greater && a != b
}

func compareToBound(op operator, param string, t reflect.Type) (condition, error) {
	c := condition{complaint: "must be " + op.phrase + " " + param}
	switch zero := reflect.Zero(t); {
	case zero.CanUint():
		bound, err := strconv.ParseUint(param, 0, 64)
		c.holds = func(v, _ reflect.Value) bool { return passes(&op, v.Uint(), bound) }
		return c, err
	case zero.CanFloat():
		bound, err := strconv.ParseFloat(param, t.Bits())
		c.holds = func(v, _ reflect.Value) bool { return passes(&op, v.Float(), bound) }
		return c, err
	}
	bound, err := strconv.ParseInt(param, 0, 64)
	if err != nil && t == reflect.TypeFor[time.Duration]() {
		var duration time.Duration
		duration, err = time.ParseDuration(param)
		bound = int64(duration)
	}
	switch {
	case reflect.Zero(t).CanInt():
		c.holds = func(v, _ reflect.Value) bool { return passes(&op, v.Int(), bound) }
	case t.Kind() == reflect.String:
		c.holds = func(v, _ reflect.Value) bool { return passes(&op, int64(utf8.RuneCountInString(v.String())), bound) }
		c.complaint = "must have a length of " + op.phrase + " " + param
	case isCollection(t.Kind()):
		c.holds = func(v, _ reflect.Value) bool { return passes(&op, int64(v.Len()), bound) }
		c.complaint = "must have a length of " + op.phrase + " " + param
	default:
		err = errNotBuiltIn
	}
	return c, err
}

func compareToSibling(name, param string, t, owner reflect.Type) (condition, error) {
	if !slices.Contains([]string{"eq", "ne", "gt", "gte", "lt", "lte"}, name) {
		return condition{}, errNotBuiltIn
	}
	other, err := findSibling(param, owner)
	if err != nil {
		return condition{}, err
	}
	op := operatorNamed(name)
	var compare func(a, b reflect.Value) bool
	switch zero := reflect.Zero(t); {
	case other.Type != t:
		return condition{}, errNotBuiltIn
	case zero.CanInt():
		compare = func(a, b reflect.Value) bool { return passes(&op, a.Int(), b.Int()) }
	case zero.CanUint():
		compare = func(a, b reflect.Value) bool { return passes(&op, a.Uint(), b.Uint()) }
	case zero.CanFloat():
		compare = func(a, b reflect.Value) bool { return passes(&op, a.Float(), b.Float()) }
	case t.Kind() == reflect.String && (name == "eq" || name == "ne"):
		compare = func(a, b reflect.Value) bool { return passes(&op, a.String(), b.String()) }
	default:
		return condition{}, errNotBuiltIn
	}
	holds := func(v, owner reflect.Value) bool { return compare(v, other.of(owner)) }
	return condition{holds, "must be " + op.phrase + " the field " + param}, nil
}

func oneOf(choices []string, t reflect.Type) (condition, error) {
	var text func(reflect.Value) string
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		text = reflect.Value.String
	case zero.CanInt():
		text = func(v reflect.Value) string { return strconv.FormatInt(v.Int(), 10) }
	case zero.CanUint():
		text = func(v reflect.Value) string { return strconv.FormatUint(v.Uint(), 10) }
	default:
		return condition{}, errNotBuiltIn
	}
	holds := func(v, _ reflect.Value) bool { return slices.Contains(choices, text(v)) }
	return condition{holds, "must be one of " + strings.Join(choices, ", ")}, nil
}

func isScalar(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() || zero.CanFloat()
}

func hasNoDuplicates(list, _ reflect.Value) bool {
	seen := make(map[any]bool, list.Len())
	for i := range list.Len() {
		seen[list.Index(i).Interface()] = true
	}
	return len(seen) == list.Len()
}
