//go:build ours

package main

import (
	"os"

	"go.dagstack.dev/config"
)

func withSchema() func() settings {
	schema := must(config.JSONSchemaFromFile("fields.schema.json")).Into(map[string]any{})
	return func() settings {
		return must(config.LoadPaths(ctx, nil, config.WithSchema(schema), config.WithEnvPrefix(""), config.WithEnvFile("fields.env")))
	}
}

func withEnvFile() settings {
	return must(config.LoadPaths(ctx, []string{"variables.yaml"}, config.WithEnvFile("fields.env")))
}

func settingsCall(name string) runner {
	switch name {
	case "JsonSchema.new":
		text := must(os.ReadFile("fields.schema.json"))
		return timed(func() bool { return must(config.NewJSONSchema(text)) != nil })
	case "Config.load, with a schema":
		return loading("", withSchema())
	case "Config.load, with a .env file":
		return loading("", withEnvFile)
	case "Config.load, with references":
		return loading("copies", func() settings { return load([]string{"references.yaml"}) })
	case "Config.reload, with a .env file":
		c := keep(withEnvFile())
		return timed(func() bool { return reload(c, nil).Version() == 1 })
	case "Config.set, with a schema":
		return setting(keep(withSchema()()), levelPath)
	case "Reader.get_bytes":
		return each(loaded("rules.yaml").GetBytes, "upload")
	case "Flags.value":
		flags := must(loaded("rules.yaml").Flags("flags"))
		return each(func(team string) (any, error) { return flags.Value("theme", "", map[string]any{"team": team}) }, plan.Team...)
	}
	return nil
}
