// Package agreement compares the built-in rules with go-playground/validator. It stands apart so
// that `go mod tidy` does not fetch that library for users of the rules package.
package agreement

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"

	"go.dagstack.dev/config/internal/rules"
)

func pointerTo[T any](value T) *T { return &value }

// agree requires the built-in rule and go-playground/validator to give one verdict on each value,
// and the values to draw both verdicts.
func agree(t *testing.T, tags []string, values ...any) {
	t.Helper()
	reference := validator.New(validator.WithRequiredStructEnabled())
	for _, tag := range tags {
		verdicts := map[bool]bool{}
		for _, value := range values {
			owner := reflect.New(reflect.StructOf([]reflect.StructField{
				{Name: "Field", Type: reflect.TypeOf(value), Tag: reflect.StructTag(`validate:"` + tag + `"`)},
				{Name: "Mode", Type: reflect.TypeFor[string]()},
				{Name: "Five", Type: reflect.TypeFor[int]()},
				{Name: "Off", Type: reflect.TypeFor[bool]()},
			})).Elem()
			owner.Field(0).Set(reflect.ValueOf(value))
			owner.Field(1).SetString("prod")
			owner.Field(2).SetInt(5)
			chain, err := rules.Compile(tag, reflect.TypeOf(value), owner.Type())
			if err != nil {
				t.Fatal(err)
			}
			complaint, _ := chain.Check(owner.Field(0), owner)
			want := reference.Struct(owner.Interface()) == nil
			if verdicts[want] = true; (complaint == "") != want {
				t.Errorf("%s on %#v: complaint %q, but the reference passes: %v", tag, value, complaint, want)
			}
		}
		if len(verdicts) != 2 {
			t.Errorf("%s drew one verdict only", tag)
		}
	}
}

func TestBounds(t *testing.T) {
	agree(t, []string{"min=2", "max=2", "len=2", "eq=2", "ne=2", "gt=2", "gte=2", "lt=2", "lte=2", "lt=1|gt=2", "min=0x2"},
		-1, 2, 3, uint8(1), uint(2), "2", "éé", "abc", []int{1, 2}, map[int]int{}, [3]int{}, pointerTo(2), (*int)(nil))
	agree(t, []string{"min=0.1", "max=0.1", "eq=0.1", "ne=0.1"}, 0.1, float32(0.1), 0.0, 7.5, math.NaN())
	agree(t, []string{"min=1s", "lt=1m", "gt=0"}, time.Duration(0), time.Second, time.Minute)
	agree(t, []string{"eq=true", "ne=true"}, true, false)
	agree(t, []string{"oneof=a 'b c' 3"}, "a", "b", "b c", "", 3, uint(4))
	agree(t, []string{"unique"}, []int{1, 2}, []string{"a", "a"})
	agree(t, []string{"eqfield=Five", "nefield=Five", "gtfield=Five", "gtefield=Five", "ltfield=Five", "ltefield=Five"},
		4, 5, 6, pointerTo(5), (*int)(nil))
	agree(t, []string{"eqfield=Mode", "nefield=Mode"}, "prod", "test")
}

func TestPresence(t *testing.T) {
	values := []any{0, 1, 2, "", "abc", []int(nil), []int{}, map[int]int(nil), pointerTo(0), pointerTo(2)}
	agree(t, []string{
		"required", "omitempty,min=2", "omitnil,min=2", "omitzero,min=2", "required_if=Mode prod Five 5",
		"required_if=Off false", "required_unless=Mode test Five 6", "required_with=Off Mode", "required_without=Off",
	}, append(values, (*int)(nil))...)
	// Conditions that do not hold. The reference would panic at a nil pointer here.
	agree(t, []string{
		"required_if=Mode prod Five 6,max=1", "required_unless=Mode test Five 5,max=1",
		"required_with=Off,max=1", "required_without=Mode,max=1",
	}, values...)
	agree(t, []string{"required"}, struct{ A int }{}, struct{ A int }{1}, time.Time{}, true, false)
}

func TestText(t *testing.T) {
	agree(t, []string{
		"contains=0x2C", "excludes=.", "startswith=a", "endswith=m", "alpha", "alphanum", "lowercase", "uppercase", "uuid",
		"email", "url", "http_url", "hostname", "hostname_rfc1123", "hostname_port", "ip", "ipv4", "ipv6", "cidr", "file", "dir",
	}, "", "a", "ab", "AB", "a1", "1a", "a,b", "a b", "é", "-a", "a-", "a_b", "a..b", "a.b.", "example.com", ".", "agreement_test.go",
		"a@example.com", "a.b+c@x.example.com", "é@é.com", "a@b", "a@b.1", "a..b@example.com", "@example.com", "a@b@c.com",
		"http://example.com/a?b", "HTTPS://x", "http://", "postgres://u:p@h:1/d", "file:///etc", "file:///", "mailto:a", "/a", "://a",
		"db:5432", ":80", "db:0", "db:65536", "db:", "[::1]:80", "10.0.0.1:80",
		"10.0.0.1", "10.0.0.256", "010.0.0.1", "::1", "::ffff:10.0.0.1", "fe80::1%eth0", "10.0.0.0/8", "10.0.0.1/8", "10.0.0.0/33", "::/0",
		"123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000", "123e4567e89b-12d3-a456-4266-14174000")
}
