package main

import (
	"fmt"
	"math/rand/v2"
)

type (
	object = map[string]any
	list   = []any
)

// generator makes rules that mostly give each operator the types that it expects, and sometimes any other.
type generator struct {
	*rand.Rand
	// evaluators is how many shared evaluators a rule may refer to.
	evaluators int
	// loops is how many loops are around the rule being made.
	loops int
}

var (
	variantNames = list{"a", "b", "c", "d", "e", "f", "g", "true", "false", "0", "1", "2", "1.5", "null"}
	texts        = list{
		"", " ", "a", "b", "c", "pro", "free", " pro ", "DE", "ann@example.com", "@example.com", "0", "1", "2", "1.5", "-3",
		"1e2", "1e999", ".5", "inf", "NaN", "true", "null", "é語😀", "\u00a0a", "a text of more than twenty-three bytes",
	}
	numbers  = list{0, 1, 2, 3, -1, -2, 5, 24, 100, 256, 70000, 1.5, -0.5, 0.1, 1e-7, 3.0517578125e-05, 100000.5, 4294967296, 1e21}
	versions = list{
		"1.0.0", "1.2.3", "1.2.4", "1.10.0", "2.0.0", "v2.0.0", "V1.2.3", "1.2", "2", "1.2.3-alpha", "1.2.3-alpha.1",
		"1.2.3-alpha.beta", "1.2.3-2", "1.2.3-11", "1.2.3-rc-1+b.01", "1.2.3+build", "0.0.1", "99999999999999999999.0.0",
	}
	nearVersions = list{"1.02.3", "1.2-rc", "1.2.3.4", "1.2.3-01", "1.2.3-", "1.2.3+", "vV1", "", 1, 1.2, -1, 1e-7, 999999, 1e6}
)

func (g *generator) pick(from ...any) any { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) several(least, most int, item func() any) list {
	items := make(list, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return items
}

func (g *generator) scalar() any {
	return g.pick(g.pick(texts...), g.pick(texts...), g.pick(numbers...), g.pick(numbers...), g.oneIn(2), nil)
}

func (g *generator) customer() string {
	return g.pick("", "é語😀", "a customer id of more than twenty-three bytes", fmt.Sprint(g.Uint32()), fmt.Sprint("c-", g.Uint32()), fmt.Sprint("u", g.IntN(999))).(string)
}

func (g *generator) attributes() object {
	text, number := func() any { return g.pick(texts...) }, func() any { return g.pick(numbers...) }
	record := func() any { return object{"plan": text(), "n": number(), "ok": g.oneIn(2)} }
	attributes := object{"which": g.pick("plan", "age", "user.n", "absent")}
	for _, each := range []list{
		{"plan", text()}, {"email", text()}, {"age", number()}, {"score", number()}, {"beta", g.oneIn(2)},
		{"version", g.pick(g.pick(versions...), g.pick(versions...), g.pick(nearVersions...))}, {"user", record()},
		{"tags", g.several(0, 3, text)}, {"sizes", g.several(0, 3, number)}, {"teams", g.several(0, 3, record)},
	} {
		switch name := each[0].(string); g.IntN(16) {
		case 0:
		case 1:
			attributes[name] = g.pick(g.scalar(), g.scalar(), g.several(0, 2, g.scalar), object{})
		default:
			attributes[name] = each[1]
		}
	}
	return attributes
}

func (g *generator) document(rules int) (object, []string) {
	evaluators, variants, flags, keys := object{}, object{}, object{}, []string{}
	for i := range 4 {
		evaluators[fmt.Sprint("shared", i)] = object{"and": list{g.truth(2)}}
	}
	g.evaluators = len(evaluators)
	for _, name := range variantNames {
		variants[name.(string)] = "is " + name.(string)
	}
	for i := range rules {
		flag := object{"state": "ENABLED", "variants": variants, "defaultVariant": "a", "targeting": g.targeting()}
		switch g.IntN(100) {
		case 0:
			flag["state"] = "DISABLED"
		case 1, 2:
			flag["defaultVariant"] = nil
		case 3:
			flag["targeting"] = object{}
		}
		key := fmt.Sprint(g.pick("f", "é.flag-", "a-key-of-more-than-twenty-three-bytes-"), i)
		flags[key], keys = flag, append(keys, key)
	}
	return object{"flags": flags, "$evaluators": evaluators}, keys
}

// targeting mostly hashes a rule's result, so that a wrong one shows as another variant.
func (g *generator) targeting() any {
	depth := 1 + g.IntN(4)
	hashed := func(value any) any {
		operands := list{object{"if": list{value}}}
		for _, name := range variantNames {
			operands = append(operands, list{name})
		}
		return object{"fractional": operands}
	}
	switch g.IntN(9) {
	case 0:
		return hashed(g.number(depth))
	case 1:
		return hashed(g.text(depth))
	case 2:
		return hashed(object{"cat": g.items(depth)})
	case 3:
		return object{"if": list{g.anything(depth)}}
	case 4:
		return g.fractional(depth)
	case 5:
		return object{"if": list{g.truth(depth), "b", g.truth(depth), g.fractional(1), g.pick("c", nil)}}
	default:
		return object{"or": list{g.truth(depth)}}
	}
}

func (g *generator) anything(depth int) any {
	return []func(int) any{g.truth, g.number, g.text, g.items, func(int) any { return g.scalar() }, func(int) any { return g.variable("user", "absent") }}[g.IntN(6)](depth)
}

func (g *generator) variable(paths ...any) any {
	path := g.pick(paths...)
	switch {
	case g.loops > 0 && !g.oneIn(3):
		return object{"var": g.pick("", "", "", "plan", ".plan", "n", "ok", "current", "accumulator", 0)}
	case g.oneIn(30):
		return object{"var": object{"if": list{object{"var": list{"which", "plan"}}}}}
	case g.oneIn(10):
		return object{"var": list{path, g.scalar()}}
	default:
		return object{"var": path}
	}
}

// operands are of one kind, and now and then of any.
func (g *generator) operands(least, most, depth int, kind func(int) any) list {
	return g.several(least, most, func() any {
		if g.oneIn(12) {
			return g.anything(depth - 1)
		}
		return kind(depth - 1)
	})
}

func (g *generator) apply(operand any, names ...any) any {
	return object{g.pick(names...).(string): operand}
}

// rule is never a constant, which some operands must not be.
func (g *generator) rule(depth int, kind func(int) any) any {
	return g.apply(g.operands(1, 1, depth, kind), "if", "or")
}

func (g *generator) loop(name string, depth int, body func(int) any, rest ...any) any {
	subject := g.items(depth - 1)
	if _, isWritten := subject.(list); isWritten {
		// flagd does not evaluate the rules in a list that is written here, as the manual says.
		subject = g.several(0, 3, g.scalar)
	}
	g.loops++
	defer func() { g.loops-- }()
	return object{name: append(list{subject, body(depth - 1)}, rest...)}
}

func (g *generator) truth(depth int) any {
	if depth <= 0 {
		return g.pick(g.oneIn(2), g.variable("beta", "user.ok", "plan"))
	}
	comparable := g.pick(g.number, g.text, g.anything).(func(int) any)
	switch g.IntN(14) {
	case 0, 1:
		return g.apply(g.operands(2, 2, depth, comparable), "==", "!=", "===", "!==")
	case 2:
		return g.apply(g.operands(2, 3, depth, comparable), "<", "<=", ">", ">=")
	case 3:
		return g.apply(g.operands(1, 3, depth, g.truth), "and", "or", "if", "?:")
	case 4:
		return g.apply(g.pick(g.operands(0, 1, depth, g.anything), g.anything(depth-1)), "!", "!!")
	case 5:
		return object{"in": list{comparable(depth - 1), g.items(depth - 1)}}
	case 6:
		return object{"in": g.operands(2, 2, depth, g.text)}
	case 7:
		return g.apply(list{g.rule(depth, g.text), g.pick(g.pick(texts...), g.rule(depth, g.text))}, "starts_with", "ends_with")
	case 8, 9:
		version := g.variable("version")
		return object{"sem_ver": list{version, g.pick("=", "!=", "<", "<=", ">", ">=", "^", "~"), g.pick(versions...)}}
	case 10:
		return g.loop(g.pick("all", "some", "none").(string), depth, g.truth)
	case 11:
		return g.apply(g.operands(2, 2, depth, g.items), "contains_all", "contains_any", "contains_none")
	case 12:
		if g.evaluators > 0 {
			return object{"$ref": fmt.Sprint("shared", g.IntN(g.evaluators))}
		}
	}
	return g.pick(object{">": list{object{"var": "$flagd.timestamp"}, 1_700_000_000}}, g.truth(depth-1))
}

func (g *generator) number(depth int) any {
	if depth <= 0 {
		return g.pick(g.pick(numbers...), g.variable("age", "score", "user.n", "sizes.0", "teams.1.n"))
	}
	switch g.IntN(8) {
	case 0, 1:
		return g.apply(g.operands(1, 3, depth, g.number), "+", "-", "*", "max", "min")
	case 2, 3:
		return g.apply(g.operands(2, 2, depth, g.number), "/", "%")
	case 4:
		return g.pick(object{"abs": g.operands(1, 1, depth, g.number)}, g.apply(g.rule(depth, g.items), "+", "max", "min", "abs"))
	case 5:
		return g.loop("reduce", depth, g.pick(g.number, g.text).(func(int) any), g.pick(0, 1, "", true))
	default:
		return g.number(depth - 1)
	}
}

func (g *generator) text(depth int) any {
	if depth <= 0 {
		return g.pick(g.pick(texts...), g.variable("plan", "email", "user.plan", "tags.0", "targetingKey", "$flagd.flagKey"))
	}
	switch g.IntN(6) {
	case 0:
		return object{"cat": g.operands(0, 3, depth, g.pick(g.text, g.number).(func(int) any))}
	case 1:
		return object{"substr": append(g.operands(1, 1, depth, g.text), g.operands(1, 2, 1, g.number)...)}
	case 2:
		return object{"if": list{g.truth(depth - 1), g.text(depth - 1), g.text(depth - 1)}}
	case 3:
		return g.fractional(depth - 1)
	default:
		return g.text(depth - 1)
	}
}

func (g *generator) items(depth int) any {
	if depth <= 0 {
		ranges := list{list{0, 2}, list{"5", 100}}
		written := g.pick(g.several(0, 4, func() any { return g.pick(texts...) }), g.several(0, 3, g.scalar), ranges)
		return g.pick(written, g.variable("tags", "sizes", "teams"), g.variable("tags", "sizes", "teams"))
	}
	names := g.several(0, 3, func() any { return g.pick("plan", "age", "absent", "user.n", "user.absent", "tags.2") })
	switch g.IntN(7) {
	case 0:
		return object{"merge": g.pick(g.operands(0, 3, depth, g.items), g.rule(depth, g.anything))}
	case 1:
		return g.loop("map", depth, g.anything)
	case 2:
		return g.loop("filter", depth, g.truth)
	case 3:
		return g.pick(object{"missing": names}, object{"missing": "absent"}, object{"missing_some": list{g.IntN(3), names}})
	case 4:
		return g.operands(0, 3, depth, g.text)
	default:
		return g.items(depth - 1)
	}
}

func (g *generator) fractional(depth int) any {
	buckets := g.several(1, 5, func() any {
		variant := g.pick(g.pick(variantNames...), g.pick(variantNames...), g.pick(variantNames...), g.pick(true, 1, 1.5, nil))
		weight := g.pick(g.IntN(100), g.IntN(100), g.IntN(3), g.IntN(1<<30))
		if g.oneIn(10) {
			weight = g.rule(depth, g.number)
		}
		return g.pick(list{variant, weight}, list{variant, weight}, list{variant})
	})
	if g.oneIn(3) {
		return object{"fractional": append(list{g.rule(depth, g.pick(g.text, g.anything).(func(int) any))}, buckets...)}
	}
	return object{"fractional": buckets}
}
