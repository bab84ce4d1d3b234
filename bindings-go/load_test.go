package config_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

func TestVersionIsTheWorkspaces(t *testing.T) {
	equal(t, strings.Contains(string(must(os.ReadFile("../Cargo.toml"))), "\nversion = \""+config.Version+"\"\n"), true)
}

func TestDagstackEnvOptionBeatsTheVariable(t *testing.T) {
	base := writeFile(t, "app.yaml", "layer: base")
	for _, name := range []string{"prod", "test"} {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(base), "app."+name+".yaml"), []byte("layer: "+name), 0o600))
	}
	t.Setenv("DAGSTACK_ENV", "prod")
	layer := func(opts ...config.LoadOption) string {
		return must(must(config.Load(ctx, base, opts...)).GetString("layer"))
	}
	equal(t, layer(), "prod")
	equal(t, layer(config.WithEnv(nil), nil), "prod")
	equal(t, layer(config.WithEnv(env())), "base")
	equal(t, layer(config.WithDagstackEnv("test")), "test")
	equal(t, layer(config.WithDagstackEnv("")), "base")
}

func TestWarningsGoToTheLogger(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	must(config.Load(ctx, writeFile(t, "app.yaml", ""), config.WithDagstackEnv("stagign"), config.WithLogger(logger)))
	if text := log.String(); !strings.Contains(text, "level=WARN") || !strings.Contains(text, "stagign") {
		t.Errorf("logged %q", text)
	}
}

func TestVariablesCrossIntact(t *testing.T) {
	path := writeFile(t, "app.yaml", "a: ${A}\nb: ${B}")
	cfg := must(config.LoadFrom(ctx, []config.Source{config.NewYamlFileSourceWithEnv(path, env("A", "x\x00é", "B", ""))},
		config.WithEnv(env("A", "not the source's own"))))
	equal(t, must(cfg.Get("")), config.Tree{"a": "x\x00é", "b": ""})
}

func TestAPanicInGetenvReachesTheCaller(t *testing.T) {
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, ctx := range []context.Context{ctx, cancellable} {
		func() {
			defer func() { equal(t, recover(), "boom") }()
			_, _ = config.Load(ctx, writeFile(t, "app.yaml", "a: ${A}"), config.WithEnv(func(string) (string, bool) { panic("boom") }))
		}()
	}
}

func TestMissingFile(t *testing.T) {
	_, err := config.Load(ctx, filepath.Join(t.TempDir(), "absent.yaml"))
	fails(t, err, config.ReasonSourceUnavailable, "")
	equal(t, config.IsFileNotFound(err), true)
	equal(t, config.IsFileNotFound(errorOf(config.Load(ctx, t.TempDir()))), false)
}

func TestBadArguments(t *testing.T) {
	fails(t, errorOf(loadFrom(nil)), config.ReasonValidationFailed, "", "source 0 is nil")
	fails(t, errorOf(loadFrom((*config.YamlFileSource)(nil))), config.ReasonValidationFailed, "", "source 0 is nil")
	fails(t, errorOf(config.LoadFrom(nil, nil)), config.ReasonValidationFailed, "", "context")
	fails(t, errorOf(config.Load(ctx, "a\x00b")), config.ReasonSourceUnavailable, "")
	fails(t, errorOf(config.Load(ctx, "a\xffb")), config.ReasonTypeMismatch, "path", "UTF-8")
	equal(t, must(must(loadFrom(&config.DictSource{})).Get("")), config.Tree{})
}

func TestACancelledContextLoadsNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for _, sources := range [][]config.Source{nil, {funcSource{}}, {config.NewYamlFileSource("app.yaml")}} {
		_, err := config.LoadFrom(cancelled, sources)
		fails(t, err, config.ReasonSourceUnavailable, "")
		equal(t, errors.Is(err, context.Canceled), true)
	}
}

func TestADeadlineEndsAStalledRead(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "app.yaml")
	check(t, syscall.Mkfifo(pipe, 0o600))
	writer := must(os.OpenFile(pipe, os.O_RDWR, 0))
	defer writer.Close()
	limited, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	equal(t, errors.Is(errorOf(config.Load(limited, pipe)), context.DeadlineExceeded), true)
	runtime.GC() // the abandoned read must keep what it uses
	must(writer.WriteString("a: 1"))
}

func TestASourcesErrorIsMatchableButMasked(t *testing.T) {
	cause := &fs.PathError{Op: "dial", Path: "postgres://app:hunter2@db/app", Err: fs.ErrPermission}
	_, err := loadFrom(funcSource{load: func(context.Context) (config.Tree, error) { return nil, cause }})
	equal(t, fails(t, err, config.ReasonSourceUnavailable, "", "[MASKED]").SourceID, "custom")
	var found *fs.PathError
	equal(t, errors.Is(err, fs.ErrPermission) && errors.As(err, &found), true)
	for ; err != nil; err = errors.Unwrap(err) {
		hides(t, err, "hunter2")
	}
}

func hides(t *testing.T, thing any, secret string) {
	t.Helper()
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d"} {
		if text := fmt.Sprintf(verb+verb, thing, struct{ hidden any }{thing}); strings.Contains(text, secret) {
			t.Errorf("%s shows the secret: %s", verb, text)
		}
	}
}

func TestPrintedFormsShowNoValue(t *testing.T) {
	source := config.NewDictSource(config.Tree{"db": config.Tree{"note": "hunter2"}})
	cfg := must(loadFrom(source))
	scope := must(cfg.Scope("db"))
	must(scope.GetString("note"))
	for _, thing := range []any{source, *source, cfg, *cfg, scope, *scope} {
		hides(t, thing, "hunter2")
		equal(t, strings.Contains(fmt.Sprint(thing), "dict:in-memory"), true)
	}
}

type embeddingSource struct{ *config.YamlFileSource }

func (embeddingSource) Interpolate() bool { return true }

func (s embeddingSource) Load(ctx context.Context) (config.Tree, error) {
	tree, err := s.YamlFileSource.Load(ctx)
	if err == nil {
		tree["own"] = "${B}"
	}
	return tree, err
}

func TestNothingIsSubstitutedTwice(t *testing.T) {
	t.Setenv("B", "b")
	file := config.NewYamlFileSourceWithEnv(writeFile(t, "app.yaml", "a: ['${A}', '$${B}']"), env("A", "${B}$$"))
	cached := must(file.Load(ctx))
	runtime.GC()
	for _, source := range []config.Source{
		file,
		embeddingSource{file},
		funcSource{file.Load, true},
		config.NewDictSource(cached).WithInterpolation(),
		funcSource{config.NewDictSource(cached).Load, true},
	} {
		equal(t, must(must(loadFrom(source)).GetList("a")), []any{"${B}$$", "${B}"})
	}
	equal(t, must(must(loadFrom(embeddingSource{file})).GetString("own")), "b")

	verbatim := config.NewYamlFileSource(writeFile(t, "app.yaml", "a: ${B}")).WithoutInterpolation()
	equal(t, must(must(loadFrom(funcSource{verbatim.Load, true})).GetString("a")), "b")
}

func TestFileSourcesStandAlone(t *testing.T) {
	path := writeFile(t, "app.json", `{"a": {"b": 1}}`)
	equal(t, config.NewJsonFileSource(path).ID(), "json:"+path)
	equal(t, config.NewYamlFileSource(path).ID(), "yaml:"+path)
	equal(t, must(config.NewJsonFileSource(path).Load(ctx)), config.Tree{"a": map[string]any{"b": 1}})
}

type closingSource struct {
	*config.DictSource
	closed *int
}

func (s closingSource) Close() error {
	*s.closed++
	return fs.ErrClosed
}

func TestCloseClosesEachSourceOnceAndKeepsTheValues(t *testing.T) {
	source := closingSource{config.NewDictSource(config.Tree{"a": 1}), new(int)}
	cfg := must(loadFrom(source, source))
	for range 2 {
		equal(t, errors.Is(cfg.Close(), fs.ErrClosed), true)
	}
	equal(t, *source.closed, 2)
	equal(t, must(cfg.GetInt("a")), int64(1))
	check(t, loadYAML(t, "").Close())
}
