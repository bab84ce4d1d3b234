package main

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"go.dagstack.dev/config"
)

// schema is what needs a type to be known when the driver is compiled.
type schema struct {
	// target gives a pointer to a new one, with its defaults preset.
	target   func() any
	settings func(*config.Reader) (any, error)
	// argument gives what the library is passed for a target.
	argument func(target any) any
}

func schemaOf[T any](presets T) schema {
	return schema{func() any { target := presets; return &target }, settingsOf[T], func(target any) any { return target }}
}

func settingsOf[T any](r *config.Reader) (any, error) { return encoded(config.Settings[T](r)) }

// schemaFor takes a schema's name, or the text of a JSON Schema.
func schemaFor(given string) schema {
	if !strings.HasPrefix(given, "{") {
		return schemas[given]
	}
	compiled, err := config.NewJSONSchema([]byte(given))
	if err != nil {
		panic(err)
	}
	found := schemaOf(map[string]any(nil))
	found.argument = compiled.Into
	return found
}

var schemas = map[string]schema{
	"app":       schemaOf(app{Hosts: []string{"localhost"}}),
	"server":    schemaOf(server{}),
	"pool":      schemaOf(pool{}),
	"database":  schemaOf(database{}),
	"cluster":   schemaOf(cluster{}),
	"optionals": schemaOf(optionals{}),
	"sizes":     schemaOf(sizes{}),
	"login":     schemaOf(login{}),
	"tree":      schemaOf(tree{Children: []tree{}}),
	"service":   schemaOf(service{Port: 8080, Ratio: 0.5, Timeout: 30 * time.Second, Retries: 3, Mode: "dev"}),
}

// app has defaults of both kinds: tags, and a preset.
type app struct {
	Name    string `validate:"required"`
	Port    int    `default:"8080" validate:"min=1,max=65535"`
	Debug   bool
	Timeout time.Duration `default:"30s"`
	Hosts   []string
	Limits  map[string]int
	Workers *int
	Note    *string
	Pin     string `secret:"true"`
	DB      struct {
		Host     string `default:"localhost"`
		PoolSize int    `yaml:"pool_size" default:"5"`
	}
	Cache *server
}

type server struct {
	Host string `validate:"required"`
	Port int    `validate:"required"`
}

type pool struct {
	Host     string `validate:"required"`
	PoolSize int    `yaml:"pool_size" validate:"required"`
}

type database struct {
	Host     string `validate:"required"`
	Port     int    `validate:"required"`
	PoolSize int    `yaml:"pool_size" validate:"required"`
}

type cluster struct {
	Servers []server `validate:"dive"`
}

type optionals struct {
	Text  *string
	Count *int
	Ratio *float64
	Flag  *bool
	Wait  *time.Duration
	ID    *int64
}

type sizes struct {
	Body  config.ByteSize `validate:"required"`
	Cache *config.ByteSize
}

type service struct {
	Name    string `validate:"required"`
	Port    int    `validate:"min=1,max=65535"`
	Debug   bool
	Ratio   float64
	Timeout time.Duration
	Retries uint8
	Mode    string `validate:"oneof=dev prod"`
	Tags    []string
	Weights []float64
	Limits  map[string]int
	Primary *server
	Zones   map[string][]server `validate:"dive,dive"`
	Extra   any
}

type login struct {
	User     string `validate:"required"`
	Password string `validate:"required"`
}

func (l login) Validate() error {
	if utf8.RuneCountInString(l.Password) < 12 {
		return fmt.Errorf("password %s is too short", l.Password)
	}
	return nil
}

type tree struct {
	Value    int
	Children []tree
}
