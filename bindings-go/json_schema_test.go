package config_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func schemaFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "schema.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAJSONSchemaChecksWhatFillsAStruct(t *testing.T) {
	schema, err := config.JSONSchemaFromFile(schemaFile(t, `properties:
  size: {type: integer, maximum: 9}
  idle: {type: string, format: duration, default: 1m}`))
	if err != nil {
		t.Fatal(err)
	}
	source := config.NewDictSource(config.Tree{"pool": config.Tree{"size": "3"}})
	cfg, err := config.LoadFrom(context.Background(), []config.Source{source})
	if err != nil {
		t.Fatal(err)
	}
	defer cfg.Close()
	type pool struct {
		Size int
		Idle time.Duration
	}
	var got pool
	if err := cfg.GetSection("pool", schema.Into(&got)); err != nil || got != (pool{3, time.Minute}) {
		t.Fatal(got, err)
	}
	if err := cfg.GetSection("pool", schema.Into(&struct{ Size bool }{})); err == nil {
		t.Error("a struct that does not fit the schema was filled")
	}

	heard := make(chan any, 1)
	if err := cfg.OnSectionChange("pool", schema.Into(&pool{}), func(_, new any) { heard <- new }).Err(); err != nil {
		t.Fatal(err)
	}
	if err := cfg.Set("pool.size", 10); err == nil || !strings.Contains(err.Error(), "expected at most 9") {
		t.Error(err)
	}
	if err := cfg.Set("pool.size", 4); err != nil {
		t.Fatal(err)
	}
	if got := <-heard; *got.(*pool) != (pool{4, time.Minute}) {
		t.Error(got)
	}
}

func TestAnUnusableJSONSchemaNamesItsFile(t *testing.T) {
	_, err := config.JSONSchemaFromFile(schemaFile(t, "type: whole"))
	if err == nil || !strings.Contains(err.Error(), "schema.yaml") {
		t.Error(err)
	}
}

func TestAnExportHasTheRulesOfEachField(t *testing.T) {
	exported, err := config.ExportSchema(struct {
		Code  string   `validate:"omitempty,len=2"`
		Count int      `validate:"required" env:"WORKERS"`
		Limit *float64 `validate:"omitempty,lt=1.5"`
		Links []string `validate:"unique,lt=3,dive,url"`
		Small int8     `validate:"oneof=1 2"`
	}{})
	if err != nil {
		t.Fatal(err)
	}
	var got, want map[string]any
	expected := `{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["count", "small"],
	"properties": {
		"code": {"anyOf": [{"type": "string", "minLength": 2, "maxLength": 2}, {"const": ""}], "default": ""},
		"count": {"type": "integer", "not": {"const": 0}, "x-variables": ["WORKERS"]},
		"limit": {"anyOf": [{"type": "number", "exclusiveMaximum": 1.5}, {"type": "null"}], "default": null},
		"links": {"type": "array", "items": {"type": "string", "format": "uri"}, "maxItems": 2, "uniqueItems": true, "default": []},
		"small": {"type": "integer", "minimum": -128, "maximum": 127, "enum": [1, 2]}}}`
	if json.Unmarshal(exported, &got) != nil || json.Unmarshal([]byte(expected), &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s", exported)
	}
}

func TestAJSONSchemaDecidesHowAKeyIsSpelt(t *testing.T) {
	type database struct {
		PoolSize int `default:"5"`
		Idle     int `json:"max_idle" default:"2"`
	}
	type settings struct {
		DB       database
		Replicas []database
	}
	exported, err := config.ExportSchema(settings{})
	if err != nil {
		t.Fatal(err)
	}
	schema, err := config.NewJSONSchema(exported)
	if err != nil {
		t.Fatal(err)
	}
	loose := config.Tree{"poolSize": 50, "idle": 20}
	sources := []config.Source{config.NewDictSource(config.Tree{"db": loose, "replicas": []any{loose}})}
	for _, c := range []struct {
		schema any
		want   database
	}{{schema.Into(settings{}), database{5, 2}}, {settings{}, database{50, 20}}} {
		cfg, err := config.LoadFrom(context.Background(), sources, config.WithSchema(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		defer cfg.Close()
		got, err := config.Settings[settings](cfg)
		if err != nil || !reflect.DeepEqual(got, settings{c.want, []database{c.want}}) {
			t.Errorf("settings: %+v, %v", got, err)
		}
		var section database
		if err := cfg.GetSection("db", &section); err != nil || section != c.want {
			t.Errorf("section: %+v, %v", section, err)
		}
	}
}

func TestAJSONSchemaLeavesOtherKeysToTheStructAndVariablesToTheirFields(t *testing.T) {
	schema, err := config.NewJSONSchema([]byte(`{"properties": {"pool_size": {"type": "integer", "default": 5}}}`))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SPELT_DB__POOLSIZE", "7")
	sources := []config.Source{config.NewDictSource(config.Tree{"db": config.Tree{"maxIdle": 3}})}
	cfg, err := config.LoadFrom(context.Background(), sources, config.WithEnvPrefix("SPELT_"))
	if err != nil {
		t.Fatal(err)
	}
	defer cfg.Close()
	var got struct{ PoolSize, MaxIdle int }
	if err := cfg.GetSection("db", schema.Into(&got)); err != nil || got.PoolSize != 7 || got.MaxIdle != 3 {
		t.Errorf("%+v, %v", got, err)
	}
}
