package config_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

var ctx = context.Background()

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loadYAML(t testing.TB, text string) *config.Config {
	t.Helper()
	return must(config.LoadPaths(ctx, []string{writeFile(t, "app.yaml", text)}, config.WithEnv(env())))
}

func loadFrom(sources ...config.Source) (*config.Config, error) { return config.LoadFrom(ctx, sources) }

func env(pairs ...string) config.Getenv {
	return func(name string) (string, bool) {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1], true
			}
		}
		return "", false
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func fails(t testing.TB, err error, reason config.ErrorReason, path string, phrases ...string) *config.Error {
	t.Helper()
	var failure *config.Error
	if !errors.As(err, &failure) || failure.Reason != reason || failure.Path != path {
		t.Fatalf("got %v, want %s at %q", err, reason, path)
	}
	for _, phrase := range phrases {
		if !strings.Contains(failure.Details, phrase) {
			t.Errorf("%q is not in: %v", phrase, err)
		}
	}
	return failure
}

// funcSource is a user's own source.
type funcSource struct {
	load        func(context.Context) (config.Tree, error)
	interpolate bool
}

func (s funcSource) ID() string                                    { return "custom" }
func (s funcSource) Interpolate() bool                             { return s.interpolate }
func (s funcSource) Load(ctx context.Context) (config.Tree, error) { return s.load(ctx) }

const patience = 60 * time.Second

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// logBook keeps what a configuration logs.
type logBook struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *logBook) count(phrase string) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return strings.Count(l.text.String(), phrase)
}

func (l *logBook) option() config.LoadOption {
	return config.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

// liveFile is a configuration, and the one file that it was loaded from.
type liveFile struct {
	*config.Config
	path string
	log  *logBook
}

func openFile(t testing.TB, text string, opts ...config.LoadOption) liveFile {
	t.Helper()
	f := liveFile{path: writeFile(t, "app.yaml", text), log: new(logBook)}
	f.Config = must(config.LoadPaths(ctx, []string{f.path}, append(opts, f.log.option())...))
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

func save(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path+".new", []byte(text), 0o600))
	check(t, os.Rename(path+".new", path))
}

func follow(cfg *config.Config, path string) <-chan config.ChangeEvent {
	events := make(chan config.ChangeEvent, 100)
	cfg.OnChange(path, func(e config.ChangeEvent) { events <- e })
	return events
}

func ignore(_, _ any) {}
