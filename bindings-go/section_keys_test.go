package config_test

import (
	"math"
	"testing"

	"go.dagstack.dev/config"
)

func TestTagsOfOtherLibraries(t *testing.T) {
	type target struct {
		A        int            `mapstructure:"one" koanf:"no" json:"no"`
		B        int            `koanf:"two" json:"d"`
		C        int            `json:"three,omitempty"`
		D        int            `json:"skipped" yaml:"four"`
		E        int            `yaml:",omitempty" json:"five"`
		Password string         `json:"-"`
		Skipped  int            `mapstructure:"-"`
		Limits   Limits         `koanf:",squash"`
		Rest     map[string]int `mapstructure:",remain"`
	}
	var got target
	text := "{one: '1', two: '2', three: '3', c: 9, four: '4', d: 9, five: '5', no: 9, password: p, skipped: 9, burst: '6'}"
	check(t, loadYAML(t, text).GetSection("", &got))
	equal(t, got, target{1, 2, 3, 4, 5, "p", 0, Limits{6}, map[string]int{"d": 9, "no": 9, "skipped": 9}})
}

func TestATagBeatsAnotherFieldsName(t *testing.T) {
	var got struct {
		Name  string `json:"full_name"`
		Title string `json:"name"`
		Label string `json:"text"`
		Text  string `yaml:"text"`
	}
	check(t, loadYAML(t, "{name: a, full_name: b, text: c}").GetSection("", &got))
	equal(t, []string{got.Title, got.Name, got.Text, got.Label}, []string{"a", "b", "c", ""})
}

type pool struct {
	PoolSize  int `validate:"max=9"`
	TLSCAFile string
}

func TestAFieldTakesItsNameInAnySpelling(t *testing.T) {
	for _, key := range []string{"pool_size", "pool-size", "poolSize", "POOL_SIZE", "poolsize"} {
		var got struct{ Pools map[string][]*pool }
		check(t, loadYAML(t, "pools: {a: [{tls_ca_file: ca, "+key+": '5'}]}").GetSection("", &got))
		equal(t, *got.Pools["a"][0], pool{5, "ca"})
		for _, wrong := range []string{"10", "many"} {
			err := loadYAML(t, "pools:\n  a:\n    - "+key+": "+wrong).GetSection("", &got)
			equal(t, fails(t, err, config.ReasonValidationFailed, "pools.a[0]."+key).Line, 3)
		}
	}
}

func TestTwoSpellingsOfOneField(t *testing.T) {
	err := loadYAML(t, "{pool_size: 1, poolSize: 2}").GetSection("", new(pool))
	fails(t, err, config.ReasonValidationFailed, "pool_size", "'poolSize'", "PoolSize")
}

func TestUntaggedEmbeddedStructs(t *testing.T) {
	type target struct {
		pool
		*Limits
		common
		Region int
	}
	var flat, nested, empty target
	check(t, loadYAML(t, "{pool_size: '1', burst: '2', region: 3}").GetSection("", &flat))
	equal(t, flat, target{pool{PoolSize: 1}, &Limits{2}, common{}, 3})
	check(t, loadYAML(t, "{pool: {pool_size: '1'}, limits: {burst: 2}, common: {region: eu}}").GetSection("", &nested))
	equal(t, nested, target{pool{PoolSize: 1}, &Limits{2}, common{"eu"}, 0})
	check(t, loadYAML(t, "").GetSection("", &empty))
	equal(t, empty, target{})
	fails(t, loadYAML(t, "pool_size: 10").GetSection("", new(target)), config.ReasonValidationFailed, "pool_size")
	fails(t, loadYAML(t, "pool: {pool_size: 10}").GetSection("", new(target)), config.ReasonValidationFailed, "pool.pool_size")
}

func TestAStructThatEmbedsItself(t *testing.T) {
	type Chain struct {
		*Chain
		N int
	}
	var got Chain
	check(t, loadYAML(t, "{n: 1, chain: {n: 2}}").GetSection("", &got))
	equal(t, got, Chain{&Chain{nil, 2}, 1})
}

func TestAReusedTargetLosesRemovedMapKeys(t *testing.T) {
	type target struct {
		Users map[string]map[string]bool
		Rest  map[string]int `yaml:",inline"`
	}
	var got target
	check(t, loadYAML(t, "{users: {a: {read: true, write: true}, b: {}}, other: 1}").GetSection("", &got))
	check(t, loadYAML(t, "{users: {a: {read: true}}}").GetSection("", &got))
	equal(t, got, target{Users: map[string]map[string]bool{"a": {"read": true}}})
}

type writtenText string

func (w *writtenText) UnmarshalText(text []byte) error {
	*w = writtenText(text)
	return nil
}

func TestANumberKeepsItsText(t *testing.T) {
	var got struct {
		Texts   []writtenText
		Largest []uint64
	}
	text := "texts: [1.10, 2.0, 0640, 12345678901234567.89, 7]\nlargest: [18446744073709551615, '18446744073709551615', 0xFFFFFFFFFFFFFFFF]"
	check(t, loadYAML(t, text).GetSection("", &got))
	equal(t, got.Texts, []writtenText{"1.10", "2.0", "0640", "12345678901234567.89", "7"})
	equal(t, got.Largest, []uint64{math.MaxUint64, math.MaxUint64, math.MaxUint64})
	fails(t, loadYAML(t, "n: 18446744073709551616").GetSection("n", new(uint64)), config.ReasonValidationFailed, "n", "to 18446744073709551615")
}

func TestAnotherLibrarysTagMatchesInAnySpelling(t *testing.T) {
	type target struct {
		Max    int    `mapstructure:"maxconns"`
		Size   int    `json:"poolsize"`
		Limits Limits `json:",inline"`
	}
	var got target
	check(t, loadYAML(t, "{maxConns: '1', poolSize: 2, burst: 3}").GetSection("", &got))
	equal(t, got, target{1, 2, Limits{3}})
}
