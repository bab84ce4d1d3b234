package config_test

import (
	"flag"
	"testing"
	"time"

	"go.dagstack.dev/config"
)

// examples/cobra has the tests of pflag, on which this module does not depend.
func TestOnlyTheFlagsThatWereGivenOverride(t *testing.T) {
	type settings struct {
		Port, Workers int
		Debug         bool `default:"true"`
		Wait          time.Duration
		Hosts         []string
		Note          string `default:"kept"`
		DB            struct{ PoolSize int }
	}
	flags := flag.NewFlagSet("app", flag.ContinueOnError)
	flags.Int("port", 9, "")
	flags.Int("workers", 9, "")
	flags.Bool("debug", true, "")
	flags.Duration("wait", 0, "")
	flags.String("hosts", "", "")
	flags.String("db.pool-size", "", "")
	flags.String("config", "", "")
	flags.Func("note", "", func(string) error { return nil })
	load := func(args ...string) (*config.Config, error) {
		check(t, flags.Parse(args))
		source := config.NewDictSource(config.Tree{"port": 1, "workers": 1})
		return config.Load(ctx, "", config.WithFlagSet(flags), config.WithSchema(settings{}), config.WithSources(source))
	}

	cfg := must(load("-port=2", "-debug=false", "-wait=90s", "-hosts=a,b", "-db.pool-size=3", "-config=x", "-note=x"))
	want := settings{2, 1, false, 90 * time.Second, []string{"a", "b"}, "kept", struct{ PoolSize int }{3}}
	equal(t, must(config.Settings[settings](cfg)), want)
	equal(t, must(cfg.Explain("port")).SourceID, "args")
	fails(t, errorOf(load("-db.pool-size=many")), config.ReasonValidationFailed, "db.pool_size", "-db.pool-size")
}
