package config

import (
	"maps"
	"os"
	"strings"

	"go.dagstack.dev/config/internal/native"
)

// Getenv looks a variable up, as [os.LookupEnv] does. A nil Getenv is the process environment.
type Getenv func(key string) (string, bool)

// environment is the variables that a source sees.
type environment struct {
	get Getenv
	// names is nil if the variables cannot be listed.
	names func() []string
}

var processEnvironment = environment{os.LookupEnv, processVariables}

func processVariables() []string {
	names := os.Environ()
	for i, entry := range names {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return names
}

// mapEnvironment has a copy of vars.
func mapEnvironment(vars map[string]string) environment {
	vars = maps.Clone(vars)
	var names []string
	for name := range vars {
		names = append(names, name)
	}
	get := func(name string) (string, bool) {
		value, set := vars[name]
		return value, set
	}
	return environment{get, func() []string { return names }}
}

// appendCopy appends every name and value, for the core's own threads, which cannot ask for them.
func (e environment) appendCopy(to native.Args) native.Args {
	for _, name := range e.names() {
		if value, set := e.get(name); set && name != "" {
			to = to.Text(name).Text(value)
		}
	}
	return to.Text("")
}

func (e environment) or(fallback environment) environment {
	if e.get == nil {
		return fallback
	}
	return e
}

// answer answers the core's request for some variables, or for the names of all.
func (e environment) answer(request string, fields native.Results) (answer native.Args) {
	if request == "Variables" {
		for range fields.Len() {
			name := fields.Str()
			if value, set := e.get(name); set {
				answer = answer.Text(name).Text(value)
			}
		}
	} else if e.names != nil {
		answer = answer.Text("")
		for _, name := range e.names() {
			answer = answer.Text(name)
		}
	}
	return answer
}
