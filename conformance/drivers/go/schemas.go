package main

import (
	"fmt"
	"time"
	"unicode/utf8"

	"go.dagstack.dev/config"
)

// schemas makes each target, with its defaults preset.
var schemas = map[string]func() any{
	"server":    func() any { return new(server) },
	"pool":      func() any { return new(pool) },
	"database":  func() any { return new(database) },
	"cluster":   func() any { return new(cluster) },
	"optionals": func() any { return new(optionals) },
	"sizes":     func() any { return new(sizes) },
	"login":     func() any { return new(login) },
	"tree":      func() any { return new(tree) },
	"service": func() any {
		return &service{Port: 8080, Ratio: 0.5, Timeout: 30 * time.Second, Retries: 3, Mode: "dev"}
	},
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
