package config_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

type common struct{ Region string }

type Limits struct{ Burst int }

func TestYAMLTags(t *testing.T) {
	type target struct {
		common   `yaml:",inline"`
		*Limits  `yaml:",inline"`
		PoolSize int            `yaml:"pool_size,omitempty"`
		MaxIdle  int            `json:"ignored"`
		Skipped  string         `yaml:"-"`
		Rest     map[string]int `yaml:",inline"`
		private  int
		Callback func()
	}
	var got, empty target
	cfg := loadYAML(t, "s: {region: eu, burst: '2', pool_size: 3, maxidle: 4, skipped: '5', private: 6}\nempty: {}")
	check(t, cfg.GetSection("s", &got))
	equal(t, got, target{common{"eu"}, &Limits{2}, 3, 4, "", map[string]int{"skipped": 5, "private": 6}, 0, nil})
	check(t, cfg.GetSection("empty", &empty))
	equal(t, empty, target{})
}

func TestFieldTypes(t *testing.T) {
	type target struct {
		Wait   time.Duration
		IP     net.IP
		Level  *slog.Level
		Big    big.Int
		Pair   [2]float32
		Codes  map[uint16]string
		Levels map[slog.Level]bool
		Any    any
		Tree   config.Tree
		None   []string
	}
	var got target
	check(t, loadYAML(t, `{wait: 1m, ip: 10.0.0.1, level: warn, big: 12, pair: [1, "0.5"], codes: {404: gone},
		levels: {info: yes}, any: {a: {b: 1}}, tree: {a: {b: 1}}, none: []}`).GetSection("", &got))
	warn := slog.LevelWarn
	equal(t, got, target{
		time.Minute, net.ParseIP("10.0.0.1"), &warn, *big.NewInt(12), [2]float32{1, 0.5}, map[uint16]string{404: "gone"},
		map[slog.Level]bool{slog.LevelInfo: true}, map[string]any{"a": map[string]any{"b": 1}},
		config.Tree{"a": config.Tree{"b": 1}}, []string{},
	})
}

type ownDecoder struct{ A int }

func (*ownDecoder) UnmarshalYAML(func(any) error) error { return nil }

func TestValuesThatDoNotFit(t *testing.T) {
	for text, target := range map[string]any{
		"128":       new(int8),
		"-1":        new(uint64),
		"1.5":       new(int),
		"1e39":      new(float32),
		"30":        new(time.Duration),
		"null":      new([]int),
		"[1, 2, 3]": new([2]int),
		"nonsense":  new(net.IP),
		"x":         new(chan int),
		"{a: 1}":    new(ownDecoder),
	} {
		fails(t, loadYAML(t, "v: "+text).GetSection("v", target), config.ReasonValidationFailed, "v")
	}
	fails(t, loadYAML(t, "v: {x: 1}").GetSection("v", new(map[int]int)), config.ReasonValidationFailed, "v.x", "key")
}

type presets struct {
	Name   string
	Port   int `validate:"max=100"`
	Limits *struct{ Burst, Rate int }
	Zones  map[string]struct{ Min, Max int }
	Tags   []string
	Big    *big.Int
}

func newPresets() presets {
	return presets{"name", 1, &struct{ Burst, Rate int }{1, 2}, map[string]struct{ Min, Max int }{"a": {1, 2}, "b": {3, 4}},
		[]string{"x", "y"}, big.NewInt(5)}
}

const overrides = "limits: {burst: 9}\nzones: {a: {max: 9}}\ntags: [z]\nbig: 9\n"

func TestPresetsStayWhereKeysAreAbsent(t *testing.T) {
	defaults := newPresets()
	got := defaults
	check(t, loadYAML(t, overrides).GetSection("", &got))
	want := newPresets()
	delete(want.Zones, "b")
	want.Limits.Burst, want.Zones["a"], want.Tags, want.Big = 9, struct{ Min, Max int }{1, 9}, []string{"z"}, big.NewInt(9)
	equal(t, got, want)
	equal(t, defaults, newPresets())
}

func TestAFailureLeavesTheTargetAlone(t *testing.T) {
	for _, port := range []string{"many", "101"} {
		got := newPresets()
		fails(t, loadYAML(t, overrides+"port: "+port).GetSection("", &got), config.ReasonValidationFailed, "port")
		equal(t, got, newPresets())
	}
}

func TestSectionsShareNothing(t *testing.T) {
	cfg := loadYAML(t, "list: [1]\nany: [1]")
	for range 2 {
		var got struct {
			List []int
			Any  any
		}
		check(t, cfg.GetSection("", &got))
		equal(t, []any{got.List[0], got.Any}, []any{1, []any{1}})
		got.List[0], got.Any.([]any)[0] = 2, 2
	}
}

var errBackwards = errors.New("backwards")

type Span struct {
	From, To int `validate:"min=0"`
	Token    string
}

func (s *Span) Validate() error {
	if s.From > s.To {
		return fmt.Errorf("%w with %s", errBackwards, s.Token)
	}
	return nil
}

func TestEveryFailureIsListed(t *testing.T) {
	var got struct {
		List []Span
		Map  map[string]*Span
	}
	err := loadYAML(t, "list: [{from: x}, {from: 2, token: hunter2}]\nmap: {a.b: {to: -1}}").GetSection("", &got)
	failure := fails(t, err, config.ReasonValidationFailed, "list[0].from", "list[1]", "backwards", `map.a\.b.to`, "at least 0")
	equal(t, failure.Line, 1)
	equal(t, errors.Is(err, errBackwards), true)
	for ; err != nil; err = errors.Unwrap(err) {
		hides(t, err, "hunter2")
	}
}

func TestAPromotedValidate(t *testing.T) {
	type target struct {
		*Span `yaml:",inline"`
	}
	check(t, loadYAML(t, "").GetSection("", new(target)))
	fails(t, loadYAML(t, "from: 1").GetSection("", new(target)), config.ReasonValidationFailed, "", "backwards")
}

func TestRecursiveTypesAndCyclicPresets(t *testing.T) {
	type node struct {
		Value      int   `validate:"max=5"`
		Next, Prev *node `validate:"omitnil,required"`
	}
	fails(t, loadYAML(t, "next: {next: {value: 6}}").GetSection("", new(node)), config.ReasonValidationFailed, "next.next.value")
	ring := &node{}
	ring.Next, ring.Prev = ring, ring
	check(t, loadYAML(t, "value: 1").GetSection("", ring))
	equal(t, ring.Value, 1)
}

func TestUnusableTargets(t *testing.T) {
	type loop struct {
		Self *loop `yaml:",inline"`
	}
	cfg := loadYAML(t, "")
	for _, c := range []struct {
		phrase string
		target any
	}{
		{"non-nil pointer", nil},
		{"non-nil pointer", Limits{}},
		{"non-nil pointer", (*Limits)(nil)},
		{"inline in itself", new(loop)},
		{`the key "burst"`, new(struct {
			Limits `yaml:",inline"`
			Burst  int
		})},
		{"can be inline", new(struct {
			N int `yaml:",inline"`
		})},
		{`"dive" needs`, new(struct {
			N int `validate:"dive"`
		})},
	} {
		fails(t, cfg.GetSection("", c.target), config.ReasonValidationFailed, "", c.phrase)
	}
}

func TestEveryRuleOfTheLibraryWorks(t *testing.T) {
	type theme struct {
		Colour string `validate:"hexcolor"`
	}
	check(t, loadYAML(t, "colour: '#fff'").GetSection("", new(theme)))
	fails(t, loadYAML(t, "colour: white").GetSection("", new(theme)), config.ReasonValidationFailed, "colour", "hexcolor")
}

func TestAMalformedRuleFailsItsField(t *testing.T) {
	var got struct {
		N int `validate:"min=few"`
		M int `validate:"no_such_rule"`
		O int `validate:"gtfield=Absent"`
	}
	fails(t, loadYAML(t, "{n: 1, m: 1, o: 1}").GetSection("", &got), config.ReasonValidationFailed, "n", `"min=few"`, "no_such_rule", "Absent")
}

func BenchmarkGetSection(b *testing.B) {
	cfg := loadYAML(b, "db: {host: h, user: u, name: n, mode: dev, port: 5432, pool: '9', idle: 2, tls: true, ratio: 0.5, wait: 5s}")
	type plain struct {
		Host, User, Name, Mode string
		Port, Pool, Idle       int
		TLS                    bool
		Ratio                  float64
		Wait                   time.Duration
	}
	type tagged struct {
		Host, User, Name string `validate:"required"`
		Mode             string `validate:"oneof=dev prod"`
		Port, Pool, Idle int    `validate:"min=1,max=65535"`
		TLS              bool
		Ratio            float64
		Wait             time.Duration
	}
	for name, target := range map[string]any{"plain": new(plain), "tagged": new(tagged)} {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				if err := cfg.GetSection("db", target); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

type weakLogin struct {
	Code string `secret:"true"`
}

func (l weakLogin) Validate() error { return fmt.Errorf("<%s> is weak", l.Code) }

func TestASectionsErrorDoesNotQuoteItsSecretField(t *testing.T) {
	err := loadYAML(t, "s: {code: sesame}").GetSection("s", &weakLogin{})
	if err == nil || !strings.Contains(err.Error(), "<[MASKED]> is weak") {
		t.Fatal(err)
	}
}
