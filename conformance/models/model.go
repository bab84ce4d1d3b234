// Prints the export of the model in shared.schema.json, written as a struct.
package main

import (
	"log"
	"os"
	"time"

	"go.dagstack.dev/config"
)

type route struct {
	Weight int `validate:"min=1"`
	Next   []route
}

type service struct {
	Name    string `validate:"required" help:"Shown in logs."`
	Port    uint16 `validate:"min=1" default:"8080"`
	Debug   bool
	Ratio   float64         `validate:"gt=0"`
	Mode    string          `validate:"oneof=dev prod" default:"dev"`
	Timeout time.Duration   `validate:"max=5m"`
	MaxBody config.ByteSize `default:"10MiB"`
	Pin     string          `secret:"true" default:"hunter2"`
	Workers *int
	Hosts   []string `default:"a,b"`
	Limits  map[string]int
	Pool    struct {
		Size int           `default:"5"`
		Idle time.Duration `default:"0.25s"`
	}
	Route *route
}

func main() {
	schema, err := config.ExportSchema(service{Ratio: 0.5, Timeout: 90 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	os.Stdout.Write(schema)
}
