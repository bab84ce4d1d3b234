package config_test

import (
	"encoding/json"
	"math"
	"net/netip"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func TestGoValuesBecomeATree(t *testing.T) {
	type name string
	seven := 7
	cfg := must(loadFrom(config.NewDictSource(config.Tree{
		"numbers": []any{int8(-1), uint64(math.MaxUint64), float32(0.1), 2.0, json.Number("3"), json.Number("1e-1")},
		"texts":   [3]any{name("n"), 90 * time.Second, netip.MustParseAddr("::1")},
		"maps":    []any{map[name][]int{"a": {1}}, map[any]any{"b": true}, map[string]any(nil)},
		"pointer": []*int{&seven, nil},
	})))
	equal(t, must(cfg.Get("")), config.Tree{
		"numbers": []any{-1, "18446744073709551615", 0.1, 2, 3, 0.1},
		"texts":   []any{"n", "1m30s", "::1"},
		"maps":    []any{config.Tree{"a": []any{1}}, config.Tree{"b": true}, config.Tree{}},
		"pointer": []any{7, nil},
	})
}

func TestOtherValuesAreRefusedWithTheirPlace(t *testing.T) {
	var loop any
	loop = &loop
	for _, value := range []any{func() {}, struct{}{}, map[int]int{1: 1}, map[any]any{nil: 1}, "\xff", loop} {
		_, err := loadFrom(config.NewDictSource(config.Tree{"a": []any{0, value}}))
		equal(t, fails(t, err, config.ReasonTypeMismatch, "a[1]").SourceID, "dict:in-memory")
	}
}

func TestCyclesAndHugeGraphsMeetTheLimits(t *testing.T) {
	cycle := config.Tree{}
	cycle["a"], cycle["b"] = cycle, cycle
	var graph any = string(make([]byte, 1000))
	for range 60 {
		graph = []any{graph, graph}
	}
	for _, value := range []any{cycle, graph} {
		_, err := config.CanonicalJSON(value)
		equal(t, err.(*config.Error).Reason, config.ReasonParseError)
	}
}

func TestHelpers(t *testing.T) {
	equal(t, string(must(config.CanonicalJSON(map[string]any{"b": 100.0, "a": []string{"é"}}))), `{"a":["é"],"b":100}`)
	fails(t, errorOf(config.CanonicalJSON(config.Tree{"a": math.NaN()})), config.ReasonTypeMismatch, "a")
	equal(t, []bool{config.IsSecretField("clientSecret"), config.IsSecretField("host")}, []bool{true, false})
	equal(t, config.MaskValue("password", 1234), config.MaskedPlaceholder)
	equal(t, config.MaskValue("password", ""), "")
	equal(t, config.MaskValue("port", uint16(80)), uint16(80))
	equal(t, config.MaskValue("db", struct{ Password string }{"x"}), config.MaskedPlaceholder)
}
