package config_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.dagstack.dev/config"
)

func TestHelpIsPrintedAndIsErrHelp(t *testing.T) {
	type settings struct {
		Port     int    `yaml:"port"`
		Password string `yaml:"password"`
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out

	presets := &settings{Port: 8080, Password: "canary"}
	_, err = config.Load(context.Background(), "absent.yaml", config.WithSchema(presets), config.WithArgs([]string{"-h"}))
	if !errors.Is(err, flag.ErrHelp) {
		t.Fatalf("got %v", err)
	}
	printed, _ := os.ReadFile(out.Name())
	if help := string(printed); !strings.Contains(help, "[default: 8080]") || strings.Contains(help, "canary") {
		t.Errorf("printed %q", help)
	}
}
