package config_test

import (
	"errors"
	"log/slog"
	"math"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

// loadSettings loads text with a schema, and with the variables in pairs under the prefix APP_.
func loadSettings(t *testing.T, schema any, text string, pairs ...string) (*config.Config, error) {
	variables := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		variables[pairs[i]] = pairs[i+1]
	}
	return config.Load(ctx, writeFile(t, "app.yaml", text),
		config.WithSchema(schema), config.WithEnvPrefix("APP_"), config.WithEnvMap(variables), config.WithStrictKeys())
}

type backend struct {
	Host string `validate:"required"`
	Port int    `default:"80"`
}

func TestDefaultsFromTags(t *testing.T) {
	type settings struct {
		Wait     time.Duration   `default:"1m30s"`
		Upload   config.ByteSize `default:"1KiB"`
		Hosts    []string        `default:"a,b"`
		Limits   map[string]int  `default:"{\"a\": 1}"`
		Level    slog.Level      `default:"warn"`
		On       bool            `default:"true"`
		Price    string          `default:"${5}"`
		Backends []backend
		Spare    *backend
	}
	cfg := must(loadSettings(t, settings{}, "backends: [{host: a}, {host: b, port: 0}]", "APP_ON", "false"))
	equal(t, must(config.Settings[settings](cfg)), settings{
		90 * time.Second, 1024, []string{"a", "b"}, map[string]int{"a": 1}, slog.LevelWarn, false, "${5}",
		[]backend{{"a", 80}, {"b", 0}}, nil,
	})
	equal(t, must(cfg.GetDuration("wait")), 90*time.Second)
	equal(t, must(cfg.Explain("hosts")).SourceID, "defaults")
	check(t, cfg.Set("spare.host", "c"))
	equal(t, must(config.Settings[settings](cfg)).Spare, &backend{"c", 80})
}

func TestABadDefaultFailsTheLoad(t *testing.T) {
	type settings struct {
		Port int `default:"many"`
	}
	fails(t, errorOf(loadSettings(t, settings{}, "")), config.ReasonValidationFailed, "port", "integer")
}

func TestPresetsAreDefaultsForTheirOwnPlace(t *testing.T) {
	type settings struct {
		Primary, Replica backend
		Spare            *backend
		Zones            map[string]backend
		IP               net.IP
		Ratio            float32
		Most             float64
		Largest          uint64
	}
	presets := settings{
		backend{"a", 1}, backend{Host: "b"}, &backend{Host: "c"}, map[string]backend{"eu": {"d", 2}},
		net.ParseIP("10.0.0.1"), 0.1, math.Inf(1), math.MaxUint64,
	}
	cfg := must(loadSettings(t, &presets, "zones: {us: {host: e}}", "APP_PRIMARY_PORT", "3"))
	want := presets
	want.Primary.Port, want.Replica.Port, want.Spare = 3, 80, &backend{"c", 80}
	want.Zones = map[string]backend{"eu": {"d", 2}, "us": {"e", 80}}
	equal(t, must(config.Settings[settings](cfg)), want)
	equal(t, []any{must(cfg.Get("replica.host")), must(cfg.Get("spare.host")), must(cfg.Get("ip")), must(cfg.Get("ratio"))},
		[]any{"b", "c", "10.0.0.1", 0.1})
	equal(t, []any{presets.Spare.Port, len(presets.Zones)}, []any{0, 1})
	fails(t, errorOf(loadSettings(t, settings{}, "")), config.ReasonValidationFailed, "primary.host", "APP_REPLICA__HOST")
}

// maskedText prints a mask, as a type for secrets may.
type maskedText struct{ text string }

func (maskedText) MarshalText() ([]byte, error)       { return []byte("***"), nil }
func (m *maskedText) UnmarshalText(text []byte) error { m.text = string(text); return nil }

func TestAPresetThatCannotBeWrittenStaysOutOfTheLayer(t *testing.T) {
	type ring struct {
		Word maskedText
		Next *ring
		List []*ring
	}
	presets := &ring{Word: maskedText{"real"}}
	presets.Next, presets.List = presets, []*ring{presets, presets}
	cfg := must(loadSettings(t, presets, ""))
	equal(t, must(config.Settings[ring](cfg)).Word.text, "real")
	equal(t, cfg.Has("word"), false)
}

func TestEverySpellingOfAFieldIsOneKey(t *testing.T) {
	type settings struct {
		common
		PoolSize  int `default:"1"`
		APIKeyIDs int
		OAuth2URL int
		Title     string `json:"full_name" default:"none"`
		Address   string `env:"DATABASE_URL"`
	}
	cfg := must(loadSettings(t, settings{}, "{poolSize: 2, title: a, region: eu}", "APP_API_KEY_IDS", "3", "DATABASE_URL", "b"))
	equal(t, must(config.Settings[settings](cfg)), settings{common{"eu"}, 2, 3, 0, "a", "b"})
	for _, key := range []string{"pool_size", "api_key_ids", "o_auth2_url", "full_name"} {
		equal(t, []any{key, cfg.Has(key)}, []any{key, true})
	}
	fails(t, errorOf(loadSettings(t, settings{}, "common: {region: eu}")), config.ReasonValidationFailed, "common")
}

func TestSecretFieldsAreMasked(t *testing.T) {
	type settings struct {
		common  `secret:"true"`
		PinCode string `secret:"true"`
		Doors   []struct {
			Word string `secret:""`
		}
		Plain string `secret:"false" default:"shown"`
	}
	cfg := must(loadSettings(t, settings{}, "{region: hunter2, pinCode: hunter2, doors: [{Word: hunter2}]}"))
	equal(t, must(config.Settings[settings](cfg)).Doors[0].Word, "hunter2")
	hides(t, []any{cfg.Snapshot(), must(cfg.Explain(""))}, "hunter2")
	equal(t, cfg.Snapshot()["plain"], "shown")

	type unmaskable struct {
		Rest map[string]string `yaml:",inline" secret:"true"`
	}
	fails(t, errorOf(loadSettings(t, unmaskable{}, "")), config.ReasonValidationFailed, "", "Rest", "masked")
}

func TestEveryVersionPassesTheSchemasMethods(t *testing.T) {
	_, err := loadSettings(t, Span{}, "{from: 2, token: hunter2}")
	hides(t, fails(t, err, config.ReasonValidationFailed, "", "backwards"), "hunter2")
	equal(t, errors.Is(err, errBackwards), true)

	cfg := must(loadSettings(t, Span{To: 5}, ""))
	view := cfg.View()
	equal(t, errors.Is(cfg.Set("from", 6), errBackwards), true)
	check(t, cfg.Set("from", 4))
	check(t, cfg.Close())
	equal(t, []Span{must(config.Settings[Span](view)), must(config.Settings[Span](cfg))}, []Span{{To: 5}, {From: 4, To: 5}})
}

func TestRepeatedSettingsAllocateNothing(t *testing.T) {
	cfg := must(config.Load(ctx, "", config.WithSchema(backend{Host: "a"})))
	equal(t, testing.AllocsPerRun(100, func() { must(config.Settings[backend](cfg)) }), 0.0)
}

func TestWhereThereAreNoSettings(t *testing.T) {
	cfg := must(loadSettings(t, Limits{}, ""))
	fails(t, errorOf(config.Settings[backend](cfg)), config.ReasonValidationFailed, "", "Limits", "backend")
	fails(t, errorOf(config.Settings[Limits](must(cfg.Scope("burst")))), config.ReasonValidationFailed, "", "scope")
	fails(t, errorOf(config.Settings[Limits](loadYAML(t, ""))), config.ReasonValidationFailed, "", "no schema")
	fails(t, errorOf(config.Settings[Limits](new(config.Config))), config.ReasonValidationFailed, "", "no schema")
	for _, schema := range []any{nil, 5, (*Limits)(nil)} {
		fails(t, errorOf(loadSettings(t, schema, "")), config.ReasonValidationFailed, "", "must be a struct")
	}
}

func TestAnAbsentSectionReadsAsItsPresets(t *testing.T) {
	cfg, got := loadYAML(t, ""), Limits{3}
	check(t, cfg.GetSection("limits", &got))
	equal(t, got, Limits{3})
	check(t, cfg.GetSection("limits", new(struct{ Burst *int })))
	fails(t, cfg.GetSection("limits", new(Limits)), config.ReasonMissing, "limits")
	fails(t, cfg.GetSection("limits", &struct{ Inner backend }{backend{Port: 1}}), config.ReasonMissing, "limits")
	fails(t, cfg.GetSection("limits", new([]int)), config.ReasonMissing, "limits")
}

func TestURLsAndTimeZonesAreText(t *testing.T) {
	type settings struct {
		Home, Unset *url.URL
		Mirror      url.URL `default:"https://b.example/x"`
		Preset      *url.URL
		Zone        *time.Location
	}
	presets := settings{Preset: &url.URL{Scheme: "https", Host: "c.example"}}
	cfg, err := loadSettings(t, presets, "zone: UTC", "APP_HOME", "https://a.example/?q=1", "APP_UNSET", "")
	if err != nil {
		t.Fatal(err)
	}
	s, _ := config.Settings[settings](cfg)
	preset, _ := cfg.GetString("preset")
	if s.Home.RawQuery != "q=1" || s.Unset != nil || s.Mirror.Path != "/x" || s.Zone.String() != "UTC" || preset != "https://c.example" {
		t.Errorf("got %+v and %q", s, preset)
	}
	if err := errors.Join(cfg.Set("home", s.Mirror), cfg.Set("mirror", s.Preset), cfg.Set("zone", time.Local)); err != nil {
		t.Fatal(err)
	}
	if s, _ = config.Settings[settings](cfg); s.Home.Host != "b.example" || s.Mirror.Host != "c.example" {
		t.Errorf("got %+v", s)
	}
	_, err = loadSettings(t, presets, "zone: Nowhere", "APP_HOME", "https://app:hunter2/x@a.example")
	if err == nil || !strings.Contains(err.Error(), "expected a URL") || !strings.Contains(err.Error(), "time zone") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
