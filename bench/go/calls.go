//go:build ours

package main

import (
	"context"
	"encoding/json"
	"io"
	"os"

	"go.dagstack.dev/config"
)

const levelPath = "dial.level"

var (
	ctx  = context.Background()
	plan struct {
		Int, Number, Bool, String, Duration, List   []string
		Tenant, Loose, Absent, Tenth, Secret, Entry []string
		Team                                        []string
		Flag                                        [][2]string
		Variables                                   map[string]string
		Schema, Wide                                map[string]any
		Records                                     []int
		Text                                        string
	}
	whole config.Tree
	// What the call in hand has opened.
	opened []io.Closer
)

type (
	tenant struct {
		Quota int    `json:"quota"`
		Plan  string `json:"plan"`
	}
	dial struct {
		Level int64 `json:"level"`
	}
	ownSource  struct{}
	ownSecrets struct{}
)

func (ownSource) ID() string                                { return "own" }
func (ownSource) Interpolate() bool                         { return false }
func (ownSource) Load(context.Context) (config.Tree, error) { return whole, nil }

func (ownSecrets) ID() string     { return "file" }
func (ownSecrets) Scheme() string { return "file" }
func (ownSecrets) Close() error   { return nil }
func (ownSecrets) Resolve(_ context.Context, path string) (config.SecretValue, error) {
	return config.SecretValue{Value: path, SourceID: "file"}, nil
}

func init() {
	prepareCall = func(name string) runner {
		for _, handle := range opened {
			check(handle.Close())
		}
		opened = nil
		if whole == nil {
			check(json.Unmarshal(must(os.ReadFile("plan.json")), &plan))
			check(json.Unmarshal(must(os.ReadFile("app.json")), &whole))
		}
		return call(name)
	}
}

func keep[T io.Closer](handle T) T {
	opened = append(opened, handle)
	return handle
}

func layers(more ...string) []string { return append([]string{"app.yaml", "app.local.yaml"}, more...) }

func loaded(more ...string) settings { return keep(load(layers(more...))) }

func from(source config.Source, options ...config.LoadOption) settings {
	return must(config.LoadFrom(ctx, []config.Source{source}, options...))
}

func withSecrets(source config.SecretSource) settings {
	return must(config.LoadPaths(ctx, []string{"secrets.yaml"}, config.WithSecretSources(source)))
}

func withFileSecrets() settings { return withSecrets(config.NewFileSecretSource("secrets")) }

func nextLevel() int64 {
	revision++
	return revision
}

// call prepares one of the public calls that bench/calls.py lists.
func call(name string) runner {
	for _, group := range []func(string) runner{loadCall, readCall, changeCall, flagCall, storeCall, helperCall, settingsCall} {
		if run := group(name); run != nil {
			return run
		}
	}
	panic("no call is named " + name)
}
