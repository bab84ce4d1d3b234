package rules

import (
	"reflect"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"
)

func pointerTo[T any](value T) *T { return &value }

// ownerOf gives a struct whose first field has the value and the tag.
func ownerOf(value reflect.Value, tag string) reflect.Value {
	owner := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Field", Type: value.Type(), Tag: reflect.StructTag(`validate:"` + tag + `"`)},
		{Name: "Mode", Type: reflect.TypeFor[string]()},
		{Name: "Five", Type: reflect.TypeFor[int]()},
	})).Elem()
	owner.Field(0).Set(value)
	owner.Field(1).SetString("prod")
	owner.Field(2).SetInt(5)
	return owner
}

func complaintAbout(t *testing.T, owner reflect.Value) string {
	t.Helper()
	chain, err := Compile(owner.Type().Field(0).Tag.Get("validate"), owner.Field(0).Type())
	if err != nil {
		t.Fatal(err)
	}
	complaint, _ := chain.Check(owner.Field(0), owner)
	return complaint
}

// agree requires the verdict on each value alone to be the library's on the whole struct, and the
// values to draw both verdicts.
func agree(t *testing.T, tags []string, values ...any) {
	t.Helper()
	for _, tag := range tags {
		verdicts := map[bool]bool{}
		for _, value := range values {
			for _, field := range []reflect.Value{reflect.ValueOf(value), reflect.ValueOf(&value).Elem()} {
				owner := ownerOf(field, tag)
				want := standard().Struct(owner.Interface()) == nil
				verdicts[want] = true
				if complaint := complaintAbout(t, owner); (complaint == "") != want {
					t.Errorf("%s on %#v as %s: complaint %q, but the struct passes: %v", tag, value, field.Type(), complaint, want)
				}
			}
		}
		if len(verdicts) != 2 {
			t.Errorf("%s drew one verdict only", tag)
		}
	}
}

func TestAValueAloneIsJudgedAsInItsStruct(t *testing.T) {
	agree(t, []string{
		"required", "min=2", "lt=1|gt=2", "required,min=1,max=2", "omitempty,min=2", "omitnil,min=2",
		"required_if=Mode prod Five 5", "required_with=Mode", "excluded_if=Mode prod",
	}, 0, 1, 2, "", "abc", []int(nil), []int{}, map[int]int(nil), pointerTo(0), pointerTo(2), (*int)(nil))
	agree(t, []string{"omitzero,min=2"}, 1, 2, "abc", []int(nil), pointerTo(1), (*int)(nil))
	agree(t, []string{"eqfield=Five", "gtfield=Five"}, 4, 5, 6, pointerTo(5), (*int)(nil))
	agree(t, []string{"min=1s", "lt=1m"}, time.Duration(0), time.Second, time.Minute)
	agree(t, []string{"required"}, struct{ A int }{}, struct{ A int }{1}, &struct{ A int }{}, time.Time{}, time.Now(), false)
}

func TestComplaints(t *testing.T) {
	for _, c := range []struct {
		tag   string
		value any
		want  string
	}{
		{"required", "", "is required"},
		{"required_if=Mode prod", 0, "is required (required_if=Mode prod)"},
		{"required_if=Mode test,max=1", (*int)(nil), ""},
		{"min=1,max=2", 3, "must be at most 2"},
		{"min=9", "secret", "must have a length of at least 9"},
		{"eq=on", "secret", "must be exactly on"},
		{"oneof=dev prod", "secret", "must be one of dev prod"},
		{"gtfield=Five", 1, "must be more than the field Five"},
		{"url", "secret", `fails the rule "url"`},
		{"startswith=a", "secret", `fails the rule "startswith=a"`},
		{"ip|len=2", "secret", `fails the rule "ip|len=2"`},
	} {
		if got := complaintAbout(t, ownerOf(reflect.ValueOf(c.value), c.tag)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.tag, got, c.want)
		}
	}
}

func TestRequiredRefusesAZeroStructWithAnyValidator(t *testing.T) {
	Custom.Store(validator.New())
	defer Custom.Store(nil)
	if got := complaintAbout(t, ownerOf(reflect.ValueOf(struct{ A int }{}), "required")); got != "is required" {
		t.Errorf("got %q", got)
	}
}
