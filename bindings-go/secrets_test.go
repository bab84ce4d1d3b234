package config_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

// funcSecrets is a user's own source for the scheme "own".
type funcSecrets struct {
	resolve func(context.Context, string) (config.SecretValue, error)
	closed  atomic.Int64
}

func (s *funcSecrets) Scheme() string { return "own" }
func (s *funcSecrets) ID() string     { return "own:test" }
func (s *funcSecrets) Close() error   { s.closed.Add(1); return nil }

func (s *funcSecrets) Resolve(ctx context.Context, path string) (config.SecretValue, error) {
	return s.resolve(ctx, path)
}

func secret(value string) (config.SecretValue, error) { return config.SecretValue{Value: value}, nil }

func loadSecrets(ctx context.Context, tree config.Tree, source config.SecretSource, opts ...config.LoadOption) (*config.Config, error) {
	return config.LoadFrom(ctx, []config.Source{config.NewDictSource(tree)}, append(opts, config.WithSecretSources(source))...)
}

func TestSecretsAreResolvedSideBySideWithTheCallersContext(t *testing.T) {
	type key struct{}
	var arrived sync.WaitGroup
	source := &funcSecrets{resolve: func(given context.Context, path string) (config.SecretValue, error) {
		arrived.Done()
		arrived.Wait()
		return secret(fmt.Sprint(path, given.Value(key{})))
	}}
	call := func(name string, calls int) context.Context {
		arrived.Add(calls)
		limited, cancel := context.WithTimeout(context.WithValue(ctx, key{}, name), patience)
		t.Cleanup(cancel)
		return limited
	}
	tree := config.Tree{"a": "${secret:own:a-}", "b": []any{"${secret:own:b-}"}}
	cfg := must(loadSecrets(call("load", 2), tree, source))
	equal(t, must(cfg.Get("")), config.Tree{"a": "a-load", "b": []any{"b-load"}})
	check(t, cfg.RefreshSecrets(call("refresh", 2)))
	tree["c"], tree["d"] = "${secret:own:c-}", config.SecretRef{Scheme: "own", Path: "d-"}
	check(t, cfg.Reload(call("reload", 2)))
	equal(t, cfg.Snapshot(config.WithIncludeSecrets()), config.Tree{"a": "a-refresh", "b": []any{"b-refresh"}, "c": "c-reload", "d": "d-reload"})
	check(t, errors.Join(cfg.Close(), cfg.Close()))
	equal(t, source.closed.Load(), int64(1))
}

func TestACallThatWaitsForASecretEndsWithItsContext(t *testing.T) {
	var interrupt atomic.Pointer[context.CancelFunc]
	release := make(chan bool)
	source := &funcSecrets{resolve: func(context.Context, string) (config.SecretValue, error) {
		if cancel := interrupt.Swap(nil); cancel != nil {
			(*cancel)()
			<-release
			return secret("late")
		}
		return secret("first")
	}}
	stopped := func(reason config.ErrorReason, call func(context.Context) error) {
		t.Helper()
		limited, cancel := context.WithCancel(ctx)
		interrupt.Store(&cancel)
		equal(t, errors.Is(fails(t, call(limited), reason, ""), context.Canceled), true)
	}
	goroutines, tree := runtime.NumGoroutine(), config.Tree{"a": "${secret:own:a}"}
	stopped(config.ReasonSourceUnavailable, func(ctx context.Context) error { return errorOf(loadSecrets(ctx, tree, source)) })
	cfg := must(loadSecrets(ctx, tree, source))
	stopped(config.ReasonReloadRejected, cfg.RefreshSecrets)
	tree["b"] = "${secret:own:b}"
	stopped(config.ReasonReloadRejected, cfg.Reload)
	close(release)
	eventually(t, "the abandoned calls end", func() bool { return runtime.NumGoroutine() <= goroutines })
	equal(t, []any{must(cfg.Get("")), cfg.Version(), source.closed.Load()}, []any{config.Tree{"a": "first"}, uint64(1), int64(0)})
	fails(t, cfg.RefreshSecrets(nil), config.ReasonValidationFailed, "", "context")
}

func TestASecretSourcesFailureIsAnOutageWithNoCause(t *testing.T) {
	const url = "postgres://app:hunter2@db/app"
	for phrase, fail := range map[string]func() (config.SecretValue, error){
		"dial": func() (v config.SecretValue, _ error) {
			return v, &fs.PathError{Op: "dial", Path: url, Err: fs.ErrNotExist}
		},
		"panicked":  func() (config.SecretValue, error) { panic(url) },
		"no answer": func() (config.SecretValue, error) { runtime.Goexit(); return secret("") },
		"UTF-8":     func() (config.SecretValue, error) { return secret("hunter2\xff") },
	} {
		source := &funcSecrets{resolve: func(context.Context, string) (config.SecretValue, error) { return fail() }}
		_, err := loadSecrets(ctx, config.Tree{"a": "${secret:own:a:-default}"}, source)
		equal(t, fails(t, err, config.ReasonSecretBackendUnavailable, "a", phrase).Wrapped, nil)
		hides(t, err, "hunter2")
	}
	absent := &funcSecrets{resolve: func(context.Context, string) (v config.SecretValue, _ error) {
		return v, fmt.Errorf("wrapped: %w", &config.Error{Reason: config.ReasonSecretUnresolved})
	}}
	equal(t, must(must(loadSecrets(ctx, config.Tree{"a": "${secret:own:a:-default}"}, absent)).Get("a")), "default")
	fails(t, errorOf(loadSecrets(ctx, nil, (*funcSecrets)(nil))), config.ReasonValidationFailed, "", "secret source 0 is nil")
	fails(t, errorOf(loadSecrets(ctx, nil, &config.FileSecretSource{})), config.ReasonValidationFailed, "")
}

func TestAnExpiredSecretIsFetchedAgainUntilClose(t *testing.T) {
	var calls atomic.Int64
	waiting, ended := make(chan bool), make(chan bool)
	source := &funcSecrets{resolve: func(given context.Context, _ string) (config.SecretValue, error) {
		n := calls.Add(1)
		if n == 3 {
			close(waiting)
			<-given.Done()
			close(ended)
		}
		return config.SecretValue{Value: fmt.Sprint("hunter", n), ExpiresAt: time.Unix(-1, 0)}, nil
	}}
	loading, cancel := context.WithCancel(ctx)
	log := new(logBook)
	cfg := must(loadSecrets(loading, config.Tree{"note": "${secret:own:a}"}, source, log.option()))
	cancel()
	cfg.OnChange("", func(e config.ChangeEvent) { panic(fmt.Sprint(e.OldValue, " became ", e.NewValue)) })
	receive(t, waiting)
	check(t, cfg.Close())
	receive(t, ended)
	equal(t, must(cfg.Get("note")), "hunter2")
	eventually(t, "the panic is logged", func() bool { return log.count("became") == 1 })
	equal(t, log.count("hunter"), 0)
}

func TestTheEnvSchemeReadsTheLoadsVariables(t *testing.T) {
	t.Setenv("A", "process")
	path := writeFile(t, "app.yaml", "a: ${secret:env:A}")
	read := func(opts ...config.LoadOption) any { return must(must(config.Load(ctx, path, opts...)).Get("a")) }
	equal(t, read(), "process")
	equal(t, read(config.WithEnv(env("A", "option"))), "option")
	equal(t, read(config.WithSecretSources(&config.EnvSecretSource{Lookup: env("A", "own")})), "own")
	equal(t, must(config.NewEnvSecretSource().Resolve(ctx, "A")), config.SecretValue{Value: "process", SourceID: "env:os.environ"})
	fails(t, errorOf(new(config.EnvSecretSource).Resolve(ctx, "A#b")), config.ReasonSecretUnresolved, "")
}

type upperSecrets struct{ *config.FileSecretSource }

func (s upperSecrets) Resolve(ctx context.Context, path string) (config.SecretValue, error) {
	found, err := s.FileSecretSource.Resolve(ctx, path)
	found.Value = strings.ToUpper(found.Value)
	return found, err
}

func TestABuiltInSecretSourceCanBeWrapped(t *testing.T) {
	files := config.NewFileSecretSource(filepath.Dir(writeFile(t, "db", "hunter2\n")))
	tree := config.Tree{"a": "${secret:file:db}", "b": "${secret:file:absent:-default}"}
	equal(t, must(must(loadSecrets(ctx, tree, upperSecrets{files})).Get("")), config.Tree{"a": "HUNTER2", "b": "default"})
}

func TestAWrappedSourceKeepsItsReferences(t *testing.T) {
	file := config.NewYamlFileSourceWithEnv(writeFile(t, "app.yaml", "a: ['${secret:own:x#f:-d}', '${A}']"), env("A", "${secret:own:y}"))
	tree, fallback := must(file.Load(ctx)), "d"
	equal(t, tree["a"], []any{config.SecretRef{Scheme: "own", Path: "x#f", Default: &fallback, OriginSource: file.ID()}, "${secret:own:y}"})
	echo := config.WithSecretSources(&funcSecrets{resolve: func(_ context.Context, path string) (config.SecretValue, error) { return secret(path) }})
	for _, source := range []config.Source{
		funcSource{load: file.Load},
		funcSource{file.Load, true},
		config.NewDictSource(tree),
		funcSource{config.NewDictSource(tree).Load, true},
		funcSource{load: config.NewDictSource(config.Tree{"a": []any{"${secret:own:x#f}", tree["a"].([]any)[1]}}).Load},
	} {
		cfg := must(config.LoadFrom(ctx, []config.Source{source}, echo))
		equal(t, must(cfg.Get("a")), []any{"x#f", "${secret:own:y}"})
		equal(t, must(cfg.Explain("a[0]")).Value, config.MaskedPlaceholder)
	}
}

func TestSecretsAndCredentialsAreNotPrinted(t *testing.T) {
	password := "hunter2"
	value, ref := config.SecretValue{Value: password}, config.SecretRef{Scheme: "a", Path: "b", Default: &password}
	log := new(logBook)
	slog.New(slog.NewJSONHandler(log, nil)).Info("", "value", value, "ref", &ref)
	if text := fmt.Sprintf("%v %+v %#v %s", value, &value, []any{value, ref}, ref); log.count(password) > 0 || strings.Contains(text, password) {
		t.Error(text, log.text.String())
	}
	const url = "http://app:hunter2@127.0.0.1:1/"
	for _, source := range []interface{ ID() string }{
		config.NewEtcdSource([]string{url}, "app").WithLogin("app", password),
		config.NewConsulSource(url, "app").WithToken(password),
		config.NewSqlSource("postgresql://app:hunter2@127.0.0.1/app", "settings").WithPassword(password),
		config.NewKubernetesSource("a", "b").WithAPIServer(url),
		config.NewHttpSource(url+"?key=hunter2").WithHeader("X-Key", password),
		config.NewHttpSource("http://127.0.0.1:1/a.json").WithToken(password),
		config.NewKubernetesSecretSource().WithAPIServer("http://127.0.0.1:1").WithToken(password),
	} {
		hides(t, source, password)
		equal(t, source.ID() != "invalid" && strings.Contains(fmt.Sprint(source), source.ID()), true)
	}
}
