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
	var pairs native.Args
	count := 0
	for _, name := range e.names() {
		if value, set := e.get(name); set {
			pairs, count = pairs.Text(name).Text(value), count+1
		}
	}
	return append(to.Count(count), pairs...)
}

func (e environment) or(fallback environment) environment {
	if e.get == nil {
		return fallback
	}
	return e
}

// environments has one environment for each source of a load, and then that of the env scheme.
type environments []environment

// answer is a [native.Host] for the requests about variables.
func (all environments) answer(request native.Request, _ *native.Object, args native.Results) (native.Args, *native.Object) {
	env := all[args.Count()]
	var answer native.Args
	if request == native.Variable {
		if value, set := env.get(args.Text()); set {
			answer = answer.Text(value)
		}
	} else if env.names != nil {
		answer = answer.Texts(env.names())
	}
	return answer, nil
}
