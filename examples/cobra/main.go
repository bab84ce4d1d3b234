// Command shop is a small service whose settings come from a file, variables and cobra's flags.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"go.dagstack.dev/config"
)

type Settings struct {
	Name           string          `default:"Corner shop"`
	Stage          string          `default:"development" validate:"oneof=development staging production"`
	Host           string          `default:"127.0.0.1"`
	Port           uint16          `default:"8080"`
	LogLevel       string          `default:"info" validate:"oneof=debug info warn error"`
	CORSOrigins    []string        `validate:"dive,url"`
	RequestTimeout time.Duration   `default:"30s"`
	MaxUpload      config.ByteSize `default:"10MiB"`
	SentryDSN      string          `validate:"omitempty,url"`
	GuestCheckout  bool            `default:"true"`
	MaxItems       int             `default:"10" validate:"min=1"`
	DB             struct {
		Host     string `default:"localhost"`
		Port     uint16 `default:"5432"`
		Name     string `default:"shop"`
		User     string `default:"shop"`
		Password string `secret:"true" validate:"required"`
		PoolSize int    `default:"10" validate:"min=1"`
	}
	Cache struct {
		URL string        `default:"redis://localhost:6379" validate:"url"`
		TTL time.Duration `default:"5m"`
	}
	Auth struct {
		SigningKey string `secret:"true" validate:"required,min=16"`
	}
}

func load(cmd *cobra.Command) (*config.Config, error) {
	return config.Load(cmd.Context(), "shop.yaml",
		config.WithSchema(Settings{}), config.WithEnvPrefix("SHOP_"), config.WithFlagSet(cmd.Flags()))
}

func cart(cfg *config.Config) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		s, _ := config.Settings[Settings](cfg) // every version has passed the schema
		json.NewEncoder(w).Encode(map[string]any{"name": s.Name, "max_items": s.MaxItems})
	}
}

func serve(cmd *cobra.Command, _ []string) error {
	cfg, err := load(cmd)
	if err != nil {
		return err
	}
	s, _ := config.Settings[Settings](cfg)
	http.Handle("GET /cart", http.TimeoutHandler(cart(cfg), s.RequestTimeout, ""))
	return http.ListenAndServe(fmt.Sprint(s.Host, ":", s.Port), nil)
}

func main() {
	cmd := &cobra.Command{Use: "shop", RunE: serve, SilenceUsage: true}
	cmd.Flags().Uint16("port", 8080, "the port to listen on")
	cmd.Flags().String("log-level", "info", "debug, info, warn or error")
	if cmd.Execute() != nil {
		os.Exit(1)
	}
}
