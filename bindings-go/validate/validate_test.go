package validate_test

import (
	"context"
	"errors"
	"testing"

	"github.com/go-playground/validator/v10"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/validate"
)

type tls struct {
	Cert string `validate:"required"`
}

type theme struct {
	Mode    string
	Colours map[string]string `validate:"dive,keys,lowercase,endkeys,hexcolor|eq=none"`
	TLS     *tls              `validate:"excluded_if=Mode plain"`
	Size    int               `validate:"omitempty,even"`
}

func faultIn(t *testing.T, tree config.Tree) string {
	t.Helper()
	cfg, err := config.LoadFrom(context.Background(), []config.Source{config.NewDictSource(tree)})
	if err != nil {
		t.Fatal(err)
	}
	var failure *config.Error
	if errors.As(cfg.GetSection("", new(theme)), &failure) {
		return failure.Path
	}
	return "none"
}

func TestRulesInsideMapsAndPointers(t *testing.T) {
	for want, tree := range map[string]config.Tree{
		"none":      {"colours": config.Tree{"a": "#fff", "b": "none"}, "tls": config.Tree{"cert": "c"}},
		"colours.a": {"colours": config.Tree{"a": "white"}},
		"colours.A": {"colours": config.Tree{"A": "#fff"}},
		"tls":       {"mode": "plain", "tls": config.Tree{"cert": "c"}},
		"tls.cert":  {"tls": config.Tree{}},
		"size":      {"size": 2}, // no such rule is registered
	} {
		if got := faultIn(t, tree); got != want {
			t.Errorf("%v: the fault is at %s, want %s", tree, got, want)
		}
	}
}

func TestCustomRules(t *testing.T) {
	v := validator.New()
	if err := v.RegisterValidation("even", func(f validator.FieldLevel) bool { return f.Field().Int()%2 == 0 }); err != nil {
		t.Fatal(err)
	}
	validate.Use(v)
	defer validate.Use(nil)
	if even, odd := faultIn(t, config.Tree{"size": 2}), faultIn(t, config.Tree{"size": 3}); even != "none" || odd != "size" {
		t.Errorf("the faults are at %s and %s", even, odd)
	}
}
