// A whole program that does nothing but fill and validate a struct. Unlike the worker it uses no client, so its size
// and its start are those of a service that reads files. A build tag picks the library.
package main

import (
	"fmt"
	"os"
)

type database struct {
	Host        string  `validate:"required"`
	Port        int     `validate:"min=1,max=65535"`
	Name        string  `validate:"required"`
	User        string  `validate:"required"`
	Region      string  `validate:"oneof=eu-west-1 us-east-1"`
	PoolSize    int     `mapstructure:"pool_size" validate:"min=1"`
	MaxOverflow int     `mapstructure:"max_overflow" validate:"min=0"`
	Retries     int     `validate:"max=100"`
	Timeout     float64 `validate:"gt=0"`
	TLS         bool
}

// Its arguments are those of the worker's `start`, and it always reads database.pool_size.
func main() {
	var section database
	if err := fill(os.Args[3:], &section); err != nil {
		panic(err)
	}
	fmt.Println(section.PoolSize)
}
