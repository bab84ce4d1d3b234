package config_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// clientMarks has, for each part that a program may go without, a piece of the names of its functions.
var clientMarks = map[string]string{
	"aws":    "dagstack_remote3aws",
	"azure":  "dagstack_remote5azure",
	"gcp":    "dagstack_remote3gcp",
	"consul": "dagstack_remote6consul",
	"etcd":   "dagstack_remote4etcd",
	"schema": "10jsonschema8compiler",
	"sqlite": "sqlite3_open",
	"tls":    "6rustls6client",
	"vault":  "dagstack_remote5vault",
}

const linkingProgram = `package main

import (
	"context"
	"fmt"

	"go.dagstack.dev/config"
)

func main() {
	ctx := context.Background()
	_, err := %s
	fmt.Println(err)
}
`

func TestAProgramHoldsOnlyTheClientsThatItUses(t *testing.T) {
	for _, test := range []struct {
		call, printed string
		holds         []string
	}{
		{`config.Load(ctx, "absent.yaml")`, "source_unavailable", nil},
		{`config.NewConsulSource("http://127.0.0.1:1", "..").Load(ctx)`, "'..'", []string{"consul", "tls"}},
		{`config.NewAwsParameterSource("no-slash").Load(ctx)`, "starts with '/'", []string{"aws", "tls"}},
		{`func() (any, error) { config.EnableSopsKMS(); return config.Load(ctx, "absent.yaml") }()`, "source_unavailable", []string{"aws", "tls"}},
		{`config.NewSqlSource("sqlite:absent.db", "t").Load(ctx)`, "source_unavailable", []string{"sqlite", "tls"}},
		{`config.JSONSchemaFromFile(fmt.Sprint(ctx.Err(), ".json"))`, "source_unavailable", []string{"schema"}},
		{`config.OpenStore(ctx, "store", config.StoreOptions{})`, "<nil>", []string{"etcd", "schema", "tls"}},
	} {
		t.Run(test.call, func(t *testing.T) {
			folder := t.TempDir()
			source, program := filepath.Join(folder, "main.go"), filepath.Join(folder, "program")
			if err := os.WriteFile(source, fmt.Appendf(nil, linkingProgram, test.call), 0o600); err != nil {
				t.Fatal(err)
			}
			if printed, err := exec.Command("go", "build", "-o", program, source).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, printed)
			}
			if held := clientsIn(t, program); !slices.Equal(held, test.holds) {
				t.Errorf("it holds %v, and should hold %v", held, test.holds)
			}
			run := exec.Command(program)
			run.Dir = folder
			if printed, err := run.CombinedOutput(); err != nil || !strings.Contains(string(printed), test.printed) {
				t.Errorf("it printed %s and ended with %v", printed, err)
			}
		})
	}
}

func clientsIn(t *testing.T, program string) (held []string) {
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for client, mark := range clientMarks {
		if slices.ContainsFunc(symbols, func(symbol elf.Symbol) bool { return strings.Contains(symbol.Name, mark) }) {
			held = append(held, client)
		}
	}
	slices.Sort(held)
	return held
}
