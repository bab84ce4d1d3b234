module bench

go 1.24

require (
	github.com/go-playground/validator/v10 v10.27.0
	github.com/knadh/koanf/parsers/yaml v1.1.1
	github.com/knadh/koanf/providers/file v1.2.1
	github.com/knadh/koanf/v2 v2.4.1
	github.com/spf13/viper v1.21.0
	go.dagstack.dev/config v1.1.0
	gopkg.in/yaml.v3 v3.0.1
)
