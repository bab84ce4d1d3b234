package section

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// origin says where a field's key comes from. Of two fields with one key, the lower origin takes it.
type origin uint8

const (
	fromYAMLTag origin = iota
	fromOtherTag
	fromName
)

// naming is what a field's tags and name say of its place in a map.
type naming struct {
	key    string
	origin origin
	// spelling is the key as messages and defaults write it: an untagged PoolSize is pool_size.
	spelling string
	// name is the field's own loose name, which it answers to unless a yaml tag names its key.
	name            string
	inline, skipped bool
}

func namingOf(declared reflect.StructField) naming {
	n := naming{key: strings.ToLower(declared.Name), origin: fromName, name: looseName(declared.Name)}
	for _, library := range []string{"yaml", "mapstructure", "koanf", "json"} {
		tag := declared.Tag.Get(library)
		options := strings.Split(tag, ",")
		has := func(option string) bool { return slices.Contains(options[1:], option) }
		switch {
		case tag == "-":
			// A field is often kept out of JSON because it holds a secret, which must still be filled.
			n.skipped = library != "json"
		case library == "yaml" && has("inline"), library != "yaml" && (has("squash") || has("remain")),
			tag == ",inline" && !declared.Anonymous:
			n.inline = true
		case options[0] == "":
			continue
		case library == "yaml":
			n = naming{key: options[0], origin: fromYAMLTag}
		default:
			n.key, n.origin = options[0], fromOtherTag
		}
		break
	}
	if n.spelling = n.key; n.origin == fromName {
		n.spelling = snakeCase(declared.Name)
	}
	return n
}

// snakeCase keeps an initialism whole, and its plural too: APIKeyIDs is api_key_ids.
func snakeCase(name string) string {
	var spelt []rune
	letters := []rune(name)
	isLower := func(at int) bool { return at < len(letters) && unicode.IsLower(letters[at]) }
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' {
			beginsWord := isLower(i+1) && (letters[i+1] != 's' || isLower(i+2))
			if beginsWord || !unicode.IsUpper(letters[i-1]) {
				spelt = append(spelt, '_')
			}
		}
		spelt = append(spelt, unicode.ToLower(letter))
	}
	return string(spelt)
}

var withoutSeparators = strings.NewReplacer("_", "", ".", "", "/", "", "-", "")

// looseName is the core's loose name of a key: pool_size, pool-size and poolSize are all poolsize.
func looseName(key string) string { return strings.ToLower(withoutSeparators.Replace(key)) }

// keyedField is a field that takes keys, perhaps inside inline structs.
type keyedField struct {
	*field
	// route is the position of each inline field on the way to it, and then its own.
	route []int
	// depth counts the untagged embedded structs on the way. As in Go, the shallower field wins.
	depth int
	// shownKey is its spelling, unless another field has taken that. It is empty if no key reaches the field.
	shownKey string
	// isSecret is set by its own tag, or by that of an inline struct on the way to it.
	isSecret bool
}

// keys says which field of a struct each key goes to.
type keys struct {
	exact, loose map[string]*keyedField
	// shown has the fields with a shownKey, in the order declared.
	shown []*keyedField
	// rest is the inline map that takes the remaining keys, if there is one.
	rest *keyedField
}

func (k *keys) find(key string) (s *keyedField, isExact bool) {
	if s := k.exact[key]; s != nil {
		return s, true
	}
	return k.loose[looseName(key)], false
}

// assignKeys fails if two fields that no rule ranks, inline ones included, would take the same key.
func (p *Plan) assignKeys() error {
	keyedFields, err := p.keyedFields(nil, 0, nil)
	if err != nil {
		return err
	}
	declared := slices.Clone(keyedFields)
	slices.SortStableFunc(keyedFields, func(a, b *keyedField) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.origin, b.origin))
	})
	p.keys = keys{exact: map[string]*keyedField{}, loose: map[string]*keyedField{}}
	for _, s := range keyedFields {
		claim, rival := fmt.Sprintf("the key %q", s.key), p.keys.exact[s.key]
		if s.inline {
			claim, rival = "the remaining keys", p.keys.rest
		}
		switch {
		case rival == nil && s.inline:
			p.keys.rest = s
		case rival == nil:
			p.keys.exact[s.key] = s
		case s.depth == 0 && s.origin != fromOtherTag && rival.origin != fromOtherTag:
			return fmt.Errorf("field %s of %s takes %s, as another field does", s.goName, p.typ, claim)
		}
		if !s.inline && s.name != "" && p.keys.loose[s.name] == nil {
			p.keys.loose[s.name] = s
		}
	}
	// The other libraries ignore case in a tag. That comes last, so that it takes no field's own name.
	for _, s := range keyedFields {
		if name := looseName(s.key); s.origin == fromOtherTag && p.keys.exact[s.key] == s && p.keys.loose[name] == nil {
			p.keys.loose[name] = s
		}
	}
	for _, s := range declared {
		for _, key := range []string{s.spelling, s.key, s.name} {
			if found, _ := p.keys.find(key); found == s && s.shownKey == "" {
				s.shownKey, p.keys.shown = key, append(p.keys.shown, s)
			}
		}
	}
	return nil
}

func (p *Plan) keyedFields(route []int, depth int, enclosing []*Plan) (keyedFields []*keyedField, _ error) {
	enclosing = append(slices.Clip(enclosing), p)
	for i := range p.fields {
		s := &keyedField{field: &p.fields[i], route: append(slices.Clip(route), i), depth: depth}
		// Any word but "false" masks the field, so that a slip in the tag shows no secret.
		secret, isTagged := s.tag.Lookup("secret")
		s.isSecret = isTagged && secret != "false"
		if !s.inline || s.plan.kind == mapKind {
			keyedFields = append(keyedFields, s)
			continue
		}
		if s.promoted {
			s.depth++
		}
		if slices.Contains(enclosing, s.inlined()) {
			if s.depth > 0 {
				continue // its fields are all here already, at a shallower depth
			}
			return nil, fmt.Errorf("%s is inline in itself", s.inlined().typ)
		}
		inner, err := s.inlined().keyedFields(s.route, s.depth, enclosing)
		if err != nil {
			return nil, err
		}
		for _, one := range inner {
			one.isSecret = one.isSecret || s.isSecret
		}
		keyedFields = append(keyedFields, inner...)
	}
	return keyedFields, nil
}
