package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/spf13/cobra"
)

func TestItReadsTheSameFileAndVariables(t *testing.T) {
	if err := os.Chdir(".."); err != nil {
		t.Fatal(err)
	}
	defer os.Chdir("comparison")
	t.Setenv("SHOP_DB_POOL_SIZE", "3")
	s, err := load(new(cobra.Command))
	if err != nil || s.DB.PoolSize != 3 || s.DB.Password != "development" || s.MaxItems != 10 {
		t.Fatal(s, err)
	}
}

func TestOursTakesNoMoreLines(t *testing.T) {
	lines := func(file string) int {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return bytes.Count(text, []byte("\n"))
	}
	if ours, theirs := lines("../main.go"), lines("main.go"); ours > theirs {
		t.Fatalf("%d lines, and %d with viper", ours, theirs)
	}
}
