//go:build ignore

// Prints a value from the HTTP source at the URL given. It imports another module, as most programs do.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/google/uuid"

	"go.dagstack.dev/config"
)

func main() {
	source := config.NewHttpSource(os.Args[1]).WithHeader("X-Request-Id", uuid.NewString())
	cfg, err := config.LoadFrom(context.Background(), []config.Source{source})
	if err != nil {
		log.Fatal(err)
	}
	greeting, err := cfg.GetString("greeting")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(greeting)
}
