package main

import (
	"reflect"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"go.dagstack.dev/config"
)

// The library's own module does not depend on pflag, so its tests of pflag are here.
func TestEachKindOfPflag(t *testing.T) {
	type settings struct {
		Port, Workers int `default:"1"`
		Debug         bool
		Wait          time.Duration
		Hosts, Nets   []string
		Labels        map[string]string
		Limits        map[string]int
		DB            struct{ PoolSize int }
	}
	var got settings
	root := &cobra.Command{Use: "root"}
	root.PersistentFlags().Bool("debug", false, "")
	child := &cobra.Command{Use: "child", RunE: func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(cmd.Context(), "", config.WithSchema(settings{}), config.WithEnvPrefix("APP_"),
			config.WithEnvMap(map[string]string{"APP_PORT": "2", "APP_WORKERS": "2"}),
			config.WithFlagSet(root.PersistentFlags()), config.WithFlagSet(cmd.LocalFlags()))
		if err == nil {
			got, err = config.Settings[settings](cfg)
		}
		return err
	}}
	flags := child.Flags()
	flags.Int("port", 9, "")
	flags.Int("workers", 9, "")
	flags.Int("db-pool-size", 9, "")
	flags.Duration("wait", 0, "")
	flags.StringArray("hosts", nil, "")
	flags.IPNetSlice("nets", nil, "")
	flags.StringToString("labels", nil, "")
	flags.StringToInt("limits", nil, "")
	flags.Count("verbose", "")
	root.AddCommand(child)
	root.SetArgs([]string{
		"child", "--debug", "--port=3", "--db-pool-size=4", "--wait=90s", "--hosts=a,b", "--hosts=c", "--verbose",
		"--nets=10.0.0.0/8", `--labels="a=1,2",b=x=y`, "--limits=a=1,b=2",
	})
	check(t, root.Execute())
	want := settings{
		3, 2, true, 90 * time.Second, []string{"a,b", "c"}, []string{"10.0.0.0/8"},
		map[string]string{"a": "1,2", "b": "x=y"}, map[string]int{"a": 1, "b": 2}, struct{ PoolSize int }{4},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
