// The shop in net/http. README.md shows how to run it.
package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"go.dagstack.dev/config"
	"go.dagstack.dev/config/vault"
)

type shop struct {
	Greeting   string        `validate:"required"`
	MaxItems   int           `yaml:"max_items" validate:"min=1"`
	SigningKey string        `yaml:"signing_key" validate:"required" secret:"true"`
	CacheFor   time.Duration `yaml:"cache_for"`
}

var defaults = shop{CacheFor: time.Minute}

type reply struct {
	Greeting    string `json:"greeting"`
	MaxItems    int    `json:"max_items"`
	Signature   string `json:"signature"`
	NewCheckout bool   `json:"new_checkout"`
}

func load() (*config.Config, error) {
	var options []config.LoadOption
	if list := os.Getenv("ETCDCTL_ENDPOINTS"); list != "" {
		endpoints := strings.Split(list, ",")
		settings, switches := config.NewEtcdSource(endpoints, "/settings"), config.NewEtcdSource(endpoints, "/switches")
		options = append(options, config.WithSources(settings, switches))
	}
	if address := os.Getenv("VAULT_ADDR"); address != "" {
		login := vault.TokenAuth{Token: os.Getenv("VAULT_TOKEN")}
		secrets, err := vault.NewSource(address, login, vault.WithPollInterval(time.Second))
		if err != nil {
			return nil, err
		}
		options = append(options, config.WithSecretSources(secrets))
	}
	return config.Load(context.Background(), "app-config.yaml", options...)
}

// monitor serves /metrics and /ready.
func monitor(cfg *config.Config, own prometheus.Gatherer) {
	http.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		families, err := own.Gather()
		if err != nil {
			log.Print(err)
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		for _, family := range families {
			expfmt.MetricFamilyToText(w, family)
		}
		fmt.Fprint(w, cfg.Metrics())
	})

	// Once ready, it stays so: a rejected change must not take every process out of service.
	var isReady atomic.Bool
	check := func() bool {
		if !slices.ContainsFunc(cfg.Status(), func(source config.SourceStatus) bool { return !source.Healthy }) {
			isReady.Store(true)
		}
		return isReady.Load()
	}
	check()
	http.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !check() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, cfg.Fingerprint())
	})
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "schema" {
		schema, err := config.ExportSchema(defaults)
		if err != nil {
			log.Fatal(err)
		}
		os.Stdout.Write(schema)
		return
	}
	cfg, err := load()
	if err != nil {
		log.Fatal(err)
	}
	// From here on the sources are watched, and a change that does not fit shop is rejected.
	subscription := cfg.OnSectionChange("shop", &defaults, func(_, _ any) { log.Print("the shop's settings changed") })
	flags, err := cfg.Flags("flags")
	if err := errors.Join(subscription.Err(), err); err != nil {
		log.Fatal(err)
	}

	registry := prometheus.NewRegistry()
	checkouts := prometheus.NewCounter(prometheus.CounterOpts{Name: "shop_checkouts_total", Help: "Checkouts that were served."})
	registry.MustRegister(checkouts)
	monitor(cfg, registry)

	http.HandleFunc("GET /checkout/{customer}", func(w http.ResponseWriter, r *http.Request) {
		checkouts.Inc()
		customer := r.PathValue("customer")
		s := defaults
		enabled, err := flags.Enabled("new_checkout", customer)
		if err := errors.Join(err, cfg.GetSection("shop", &s)); err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		mac := hmac.New(sha256.New, []byte(s.SigningKey))
		mac.Write([]byte(customer))
		w.Header().Set("Cache-Control", fmt.Sprintf("private, max-age=%.0f", s.CacheFor.Seconds()))
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(reply{s.Greeting, s.MaxItems, hex.EncodeToString(mac.Sum(nil))[:8], enabled})
	})
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
