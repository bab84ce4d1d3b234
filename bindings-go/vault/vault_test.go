package vault_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/vault"
)

var (
	ctx     = context.Background()
	appRole = vault.AppRoleAuth{RoleID: "role", SecretID: "hunter2"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func fails(t *testing.T, err error, reason config.ErrorReason, phrase string) {
	t.Helper()
	var failure *config.Error
	if !errors.As(err, &failure) || failure.Reason != reason || !strings.Contains(failure.Details, phrase) {
		t.Errorf("got %v, want %s with %q", err, reason, phrase)
	}
}

// mock is a Vault with one AppRole and one secret, which holds the namespace that was asked for.
type mock struct {
	*httptest.Server
	logins atomic.Int64
}

func newMock(t *testing.T, start func(*httptest.Server)) *mock {
	m, routes := new(mock), http.NewServeMux()
	routes.HandleFunc("POST /v1/auth/approle/login", func(w http.ResponseWriter, r *http.Request) {
		var login map[string]string
		if json.NewDecoder(r.Body).Decode(&login) != nil || login["secret_id"] != appRole.SecretID {
			http.Error(w, `{"errors": ["invalid role or secret ID"]}`, http.StatusBadRequest)
			return
		}
		m.logins.Add(1)
		fmt.Fprint(w, `{"auth": {"client_token": "granted", "lease_duration": 3600, "renewable": true}}`)
	})
	routes.HandleFunc("GET /v1/secret/data/db", func(w http.ResponseWriter, r *http.Request) {
		equal(t, r.Header.Get("X-Vault-Token"), "granted")
		fmt.Fprintf(w, `{"data": {"data": {"team": %q}, "metadata": {"version": 3}}}`, r.Header.Get("X-Vault-Namespace"))
	})
	m.Server = httptest.NewUnstartedServer(routes)
	m.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(m.Server)
	t.Cleanup(m.Close)
	return m
}

func TestOneLoginServesReferencesLayersAndResolve(t *testing.T) {
	server := newMock(t, (*httptest.Server).Start)
	source := must(vault.NewSource(server.URL, appRole, vault.WithNamespace("red"), vault.WithTLSConfig(nil)))
	equal(t, server.logins.Load(), int64(1))
	sources := []config.Source{config.NewDictSource(config.Tree{"a": "${secret:vault:secret/db#team}"}), source.Layer("secret/db", "b")}
	cfg := must(config.LoadFrom(ctx, sources, config.WithSecretSources(source)))
	equal(t, must(cfg.Get("")), config.Tree{"a": "red", "b": config.Tree{"team": "red"}})
	equal(t, cfg.SourceIDs()[1], sources[1].ID())
	equal(t, cfg.Close(), nil)
	equal(t, must(source.Resolve(ctx, "secret/db")), config.SecretValue{Value: "red", Version: "3", SourceID: "vault:" + server.URL + "?namespace=red"})
	equal(t, server.logins.Load(), int64(1))
}

func TestNewSourceReportsAFailedLogin(t *testing.T) {
	server := newMock(t, (*httptest.Server).Start)
	_, err := vault.NewSource(server.URL, vault.AppRoleAuth{RoleID: "role", SecretID: "wrong"})
	fails(t, err, config.ReasonSecretPermissionDenied, "login")
	_, err = vault.NewSource(server.URL, nil)
	fails(t, err, config.ReasonValidationFailed, "nil")
}

// tlsConfig is HashiCorp's api.TLSConfig, and a field that it might gain.
type tlsConfig struct {
	CACert                                       string
	CACertBytes                                  []byte
	CAPath, ClientCert, ClientKey, TLSServerName string
	Insecure                                     bool
	MinVersion                                   uint16
}

func TestTLSOptionsAreHonouredOrRefused(t *testing.T) {
	server := newMock(t, (*httptest.Server).StartTLS)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	file := filepath.Join(t.TempDir(), "ca.pem")
	equal(t, os.WriteFile(file, authority, 0o600), nil)
	logIn := func(tls any) error {
		_, err := vault.NewSource(server.URL, appRole, vault.WithTLSConfig(tls))
		return err
	}
	for _, tls := range []any{
		&tlsConfig{CACert: file, TLSServerName: "127.0.0.1"}, &tlsConfig{CACertBytes: authority, CAPath: "absent"},
		tlsConfig{CAPath: filepath.Dir(file)}, &tlsConfig{Insecure: true}, config.TLS{CAFile: file},
	} {
		equal(t, logIn(tls), nil)
	}
	fails(t, logIn((*tlsConfig)(nil)), config.ReasonSecretBackendUnavailable, "TLS")
	fails(t, logIn(&tlsConfig{CACert: "absent", CACertBytes: authority}), config.ReasonSecretBackendUnavailable, "absent")
	fails(t, logIn(&tlsConfig{CACert: file, ClientCert: "absent", ClientKey: "absent"}), config.ReasonSecretBackendUnavailable, "absent")
	fails(t, logIn(&tlsConfig{CACert: file, TLSServerName: "other.test"}), config.ReasonSecretBackendUnavailable, "other.test")
	fails(t, logIn(&tlsConfig{ClientCert: file}), config.ReasonValidationFailed, "ClientKey")
	fails(t, logIn(&tlsConfig{MinVersion: 0x304}), config.ReasonValidationFailed, "MinVersion")
	fails(t, logIn(file), config.ReasonValidationFailed, "not string")
}

func TestNoCredentialIsPrinted(t *testing.T) {
	token := vault.TokenAuth{Token: "hunter2"}
	source := must(vault.NewSource("http://app:hunter2@127.0.0.1:1", token))
	var text strings.Builder
	for _, thing := range []any{token, &token, appRole, source, *source, source.Layer("secret/db", "")} {
		fmt.Fprintf(&text, "%v %+[1]v %#[1]v %[1]s %[1]d\n", thing)
		slog.New(slog.NewJSONHandler(&text, nil)).Info("", "thing", thing)
	}
	if strings.Contains(text.String(), "hunter2") || strings.Contains(text.String(), "%!") {
		t.Error(text.String())
	}
}
