// Command comparison is the same service with viper.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-playground/validator/v10"
	"github.com/spf13/cobra"
	"github.com/spf13/viper"
)

type Settings struct {
	Name           string
	Stage          string `validate:"oneof=development staging production"`
	Host           string
	Port           uint16
	LogLevel       string        `mapstructure:"log_level" validate:"oneof=debug info warn error"`
	CORSOrigins    []string      `mapstructure:"cors_origins" validate:"dive,url"`
	RequestTimeout time.Duration `mapstructure:"request_timeout"`
	MaxUpload      int64         `mapstructure:"max_upload"`
	SentryDSN      string        `mapstructure:"sentry_dsn" validate:"omitempty,url"`
	GuestCheckout  bool          `mapstructure:"guest_checkout"`
	MaxItems       int           `mapstructure:"max_items" validate:"min=1"`
	DB             struct {
		Host     string
		Port     uint16
		Name     string
		User     string
		Password string `validate:"required"`
		PoolSize int    `mapstructure:"pool_size" validate:"min=1"`
	}
	Cache struct {
		URL string `validate:"url"`
		TTL time.Duration
	}
	Auth struct {
		SigningKey string `mapstructure:"signing_key" validate:"required,min=16"`
	}
}

func load(cmd *cobra.Command) (Settings, error) {
	s := Settings{Name: "Corner shop", Stage: "development", Host: "127.0.0.1", Port: 8080, LogLevel: "info"}
	s.RequestTimeout, s.MaxUpload, s.GuestCheckout, s.MaxItems = 30*time.Second, 10<<20, true, 10
	s.DB.Host, s.DB.Port, s.DB.Name, s.DB.User, s.DB.PoolSize = "localhost", 5432, "shop", "shop", 10
	s.Cache.URL, s.Cache.TTL = "redis://localhost:6379", 5*time.Minute
	v := viper.NewWithOptions(viper.ExperimentalBindStruct(), viper.EnvKeyReplacer(strings.NewReplacer(".", "_")))
	v.SetConfigFile("shop.yaml")
	v.SetEnvPrefix("SHOP")
	v.AutomaticEnv()
	v.BindPFlag("port", cmd.Flags().Lookup("port"))
	v.BindPFlag("log_level", cmd.Flags().Lookup("log-level"))
	if err := v.ReadInConfig(); err != nil {
		return s, err
	}
	if err := v.Unmarshal(&s); err != nil {
		return s, err
	}
	return s, validator.New().Struct(s)
}

func cart(s Settings) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		json.NewEncoder(w).Encode(map[string]any{"name": s.Name, "max_items": s.MaxItems})
	}
}

func serve(cmd *cobra.Command, _ []string) error {
	s, err := load(cmd)
	if err != nil {
		return err
	}
	http.Handle("GET /cart", http.TimeoutHandler(cart(s), s.RequestTimeout, ""))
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
