package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/vault"
)

type authSpec struct {
	Kind, Token, Role string
	RoleID            string `json:"role_id"`
	SecretID          string `json:"secret_id"`
	JWTPath           string `json:"jwt_path"`
	MountPoint        string `json:"mount_point"`
	TokenFile         string `json:"token_file"`
}

func (a authSpec) auth() vault.Auth {
	switch a.Kind {
	case "token":
		return vault.TokenAuth{Token: a.Token}
	case "approle":
		return vault.AppRoleAuth{RoleID: a.RoleID, SecretID: a.SecretID, MountPoint: a.MountPoint}
	case "kubernetes":
		return vault.KubernetesAuth{Role: a.Role, JWTPath: a.JWTPath, MountPoint: a.MountPoint}
	case "agent":
		return vault.AgentAuth{TokenFile: a.TokenFile}
	default:
		panic("unknown kind of login: " + a.Kind)
	}
}

func (d *driver) secretSource(s sourceSpec) (config.SecretSource, error) {
	switch s.Kind {
	case "env":
		return &config.EnvSecretSource{Lookup: getenv(s.Vars)}, nil
	case "file":
		return config.NewFileSecretSource(s.Root), nil
	case "vault":
		auth := s.Auth.auth()
		d.made = append(d.made, auth)
		o := s.written
		return vault.NewSource(s.Addr, auth, option(field[*string](o, "namespace"), vault.WithNamespace),
			vault.WithTLSConfig(d.tls(o)), option(field[*span](o, "timeout").duration(), vault.WithTimeout),
			option(field[*span](o, "poll_interval").duration(), vault.WithPollInterval))
	case "custom":
		source := &customSecrets{scheme: s.Scheme, id: s.ID}
		for path, answer := range s.Answers {
			source.answers.Store(path, answer)
		}
		return source, nil
	default:
		return d.remoteSecretSource(s.Kind, s.written), nil
	}
}

func option[T any](value *T, with func(T) vault.Option) vault.Option {
	if value == nil {
		return nil
	}
	return with(*value)
}

// secretRequest handles the requests about secrets, and passes on the rest.
func (d *driver) secretRequest(req request) (any, error) {
	switch source := d.secrets[req.Scheme]; req.Op {
	case "refresh_secrets":
		return nil, d.config.RefreshSecrets(context.Background())
	case "change_secret":
		source.(*customSecrets).answers.Store(req.path(), req.Answer)
		return nil, nil
	case "secret_calls":
		custom := source.(*customSecrets)
		paths := custom.resolved.all()
		slices.Sort(paths)
		return object{"resolve": paths, "close": len(custom.closes.all())}, nil
	case "resolve_secret":
		secret, err := source.Resolve(context.Background(), req.path())
		return object{
			"value": secret.Value, "version": orNull(secret.Version), "expires": !secret.ExpiresAt.IsZero(),
			"printed": printed([]any{secret, &secret}),
		}, err
	default:
		return d.flagRequest(req)
	}
}

type secretAnswer struct {
	Value, Version, Details string
	ExpiresIn               *span `json:"expires_in"`
	Error                   config.ErrorReason
	Fail                    *string
}

// customSecrets is a secret source as a user would write it.
type customSecrets struct {
	scheme, id string
	answers    sync.Map // from a path to its *secretAnswer
	resolved   journal[string]
	closes     journal[struct{}]
}

func (s *customSecrets) Scheme() string             { return s.scheme }
func (s *customSecrets) ID() string                 { return s.id }
func (s *customSecrets) Format(f fmt.State, _ rune) { fmt.Fprint(f, s.id) }

func (s *customSecrets) Resolve(_ context.Context, path string) (secret config.SecretValue, _ error) {
	found, _ := s.answers.Load(path)
	s.resolved.add(path)
	answer, _ := found.(*secretAnswer)
	switch {
	case answer == nil:
		return secret, &config.Error{Reason: config.ReasonSecretUnresolved, Details: "no such secret"}
	case answer.Fail != nil:
		return secret, errors.New(*answer.Fail)
	case answer.Error != "":
		return secret, &config.Error{Reason: answer.Error, Details: answer.Details}
	case answer.ExpiresIn != nil:
		secret.ExpiresAt = time.Now().Add(*answer.ExpiresIn.duration())
	}
	secret.Value, secret.Version, secret.SourceID = answer.Value, answer.Version, s.id
	return secret, nil
}

func (s *customSecrets) Close() error {
	s.closes.add(struct{}{})
	return nil
}
