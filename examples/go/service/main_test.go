package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The test runs its own program again, as the service.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SERVICE") != "" {
		main()
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnEditShowsWithoutARestart(t *testing.T) {
	path, original := filepath.Join(t.TempDir(), "app-config.yaml"), string(must(os.ReadFile("app-config.yaml")))
	save := func(replacements ...string) {
		if err := os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(original)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	service := exec.CommandContext(ctx, must(os.Executable()), path)
	service.Env = []string{"RUN_AS_SERVICE=1", "PORT=0"}
	output := bufio.NewScanner(must(service.StdoutPipe()))
	service.Stderr = service.Stdout
	defer func() {
		cancel()
		_ = service.Wait()
	}()
	if err := service.Start(); err != nil {
		t.Fatal(err)
	}
	await := func(phrase string) (rest string) {
		for output.Scan() {
			if _, rest, found := strings.Cut(output.Text(), phrase); found {
				return rest
			}
			t.Log(output.Text())
		}
		t.Fatalf("the service never said %q", phrase)
		return ""
	}
	url := await("listening on ")
	expect := func(want string) {
		t.Helper()
		response := must(http.Get(url))
		defer response.Body.Close()
		if got := string(must(io.ReadAll(response.Body))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	expect("Hello (version 1)\n")
	save("repeat: 1", "repeat: 99")
	await("reload_rejected")
	expect("Hello (version 1)\n")
	save("Hello", "Hi", "repeat: 1", "repeat: 2")
	await("the greeting changed")
	expect("Hi Hi (version 2)\n")
}
