package config_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.dagstack.dev/config"
)

// openStore gives a store with the entry "app", which takes any value.
func openStore(t testing.TB, options config.StoreOptions) *config.Store {
	store := must(config.OpenStore(ctx, t.TempDir(), options))
	t.Cleanup(func() { check(t, store.Close()) })
	must(store.Register(ctx, "app", config.Registration{Schema: config.Tree{}, Name: "App", Seed: 0}))
	return store
}

func storeFails(t testing.TB, err error, code config.StoreErrorCode, phrase string) {
	t.Helper()
	var failure *config.StoreError
	if !errors.As(err, &failure) || failure.Code != code || !strings.Contains(failure.Message, phrase) {
		t.Fatalf("got %v, want %s with %q", err, code, phrase)
	}
}

func TestAStoreReadsTheVariablesOfTheMoment(t *testing.T) {
	store := openStore(t, config.StoreOptions{Variables: []string{"STORE_*"}})
	must(store.Set(ctx, "app", "${STORE_HOST:none}"))
	equal(t, must(store.Get(ctx, "app")), "none")
	t.Setenv("STORE_HOST", "db")
	equal(t, must(store.Get(ctx, "app")), "db")

	own := openStore(t, config.StoreOptions{Variables: []string{"STORE_*"}, Env: map[string]string{"STORE_HOST": "own"}})
	must(own.Set(ctx, "app", "${STORE_HOST}"))
	equal(t, must(own.Get(ctx, "app")), "own")
	cfg := must(loadFrom(own.Source("app")))
	defer cfg.Close()
	equal(t, must(cfg.GetString("app")), "own")
}

func TestAStoreRefusesWhatItCannotUse(t *testing.T) {
	store := openStore(t, config.StoreOptions{})
	storeFails(t, errorOf(store.Set(ctx, "app", config.Tree{"a": struct{}{}})), config.CodeSchemaInvalid, "struct")
	storeFails(t, errorOf(store.Set(ctx, "app", json.RawMessage(`{"a":`))), config.CodeSchemaInvalid, "JSON")
	storeFails(t, errorOf(store.SetIf(ctx, "app", 1, 0)), config.CodeConflict, "")
	storeFails(t, errorOf(store.Subscribe(ctx, "", nil)), config.CodeAdapterError, "nil")
	storeFails(t, errorOf(store.Subscribe(ctx, "", func(config.StoreEvent) {}, "moved")), config.CodeAdapterError, "moved")
	own := config.StoreOptions{SecretSources: []config.SecretSource{config.NewEnvSecretSource()}}
	storeFails(t, errorOf(config.OpenStore(ctx, t.TempDir(), own)), config.CodeAdapterError, "EnvSecretSource")

	ended, cancel := context.WithCancel(ctx)
	cancel()
	equal(t, errors.Is(errorOf(store.Set(ended, "app", 1)), context.Canceled), true)
	equal(t, must(store.Get(ctx, "app")), 0)
}

func TestRawJSONKeepsItsOrderInAStore(t *testing.T) {
	store := openStore(t, config.StoreOptions{})
	must(store.Set(ctx, "app", json.RawMessage(`{"zebra": [1, 2.5, null, {"k": "v"}], "apple": true}`)))
	equal(t, must(store.Get(ctx, "app")), config.Tree{"zebra": []any{1, 2.5, nil, config.Tree{"k": "v"}}, "apple": true})
	file := string(must(os.ReadFile(filepath.Join(store.Location(), "app.yaml"))))
	equal(t, strings.Index(file, "zebra") < strings.Index(file, "apple"), true)
}

func TestAStoreSubscriptionOutlivesItsCallbacksFailures(t *testing.T) {
	var log logBook
	store := openStore(t, config.StoreOptions{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	heard := make(chan any, 3)
	must(store.Subscribe(ctx, "app", func(e config.StoreEvent) {
		switch heard <- e.NewValue; e.NewValue {
		case "hunter2-hunter2":
			panic(fmt.Sprint("cannot use ", e.NewValue))
		case "exit":
			runtime.Goexit()
		}
	}))
	for _, value := range []string{"hunter2-hunter2", "exit", "last"} {
		must(store.Set(ctx, "app", value))
		equal(t, receive(t, heard), value)
	}
	equal(t, []int{log.count("cannot use"), log.count("hunter2")}, []int{1, 0})
}

func TestACallbackMayCloseItsStore(t *testing.T) {
	store := openStore(t, config.StoreOptions{})
	closed := make(chan error)
	must(store.Subscribe(ctx, "", func(config.StoreEvent) { closed <- store.Close() }, config.EventUpdated))
	must(store.Set(ctx, "app", 1))
	check(t, receive(t, closed))
	storeFails(t, errorOf(store.Get(ctx, "app")), config.CodeAdapterError, "closed")
}

func TestAStoreLogsNoValueOrCredential(t *testing.T) {
	const secret = "hunter2"
	var log logBook
	logger := slog.New(slog.NewJSONHandler(&log, nil))
	store := openStore(t, config.StoreOptions{Env: map[string]string{"KEY": secret}})
	for _, thing := range []any{
		store, store.Source("app"), config.StoreOptions{Token: secret}, config.Registration{Seed: secret},
		config.StoreEntry{Value: secret}, config.StoreRevision{Value: secret}, config.StoreEvent{NewValue: secret},
	} {
		logger.Info(fmt.Sprintf("%v %+v %#v", thing, thing, thing), "thing", thing)
	}
	equal(t, []int{log.count(`"thing"`), log.count(secret)}, []int{7, 0})
}
