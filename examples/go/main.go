// Loads a three-layer configuration and reads it in four ways.
//
//	DAGSTACK_ENV=production go run . ../config/app-config.yaml
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.dagstack.dev/config"
)

type database struct {
	Host     string `validate:"required"`
	Port     int    `validate:"min=1,max=65535"`
	PoolSize int    `yaml:"pool_size"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: example APP-CONFIG.yaml")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	cfg, err := config.Load(context.Background(), path)
	if err != nil {
		return err
	}

	var db database
	if err := cfg.GetSection("database", &db); err != nil {
		return err
	}
	fmt.Printf("database: %s:%d, pool of %d\n", db.Host, db.Port, db.PoolSize)

	timeout, err := cfg.GetDuration("api.timeout")
	if err != nil {
		return err
	}
	fmt.Printf("timeout: %g s\n", timeout.Seconds())

	origin, err := cfg.Explain("database.pool_size")
	if err != nil {
		return err
	}
	fmt.Printf("pool_size comes from line %d, over %d lower layers\n", origin.Line, len(origin.Overridden))

	masked, err := config.CanonicalJSON(cfg.Snapshot()["database"])
	if err != nil {
		return err
	}
	fmt.Println(string(masked))
	return nil
}
