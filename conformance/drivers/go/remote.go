package main

import (
	"encoding/json"
	"time"

	"go.dagstack.dev/config"
)

// written has the fields of a source, as the request gives them.
type written map[string]json.RawMessage

func (o written) has(name string) bool { return o[name] != nil }

func (o written) duration(name string) time.Duration { return *field[*span](o, name).duration() }

// field gives one field, or zero if it is absent.
func field[T any](o written, name string) (value T) {
	if o.has(name) {
		if err := json.Unmarshal(o[name], &value); err != nil {
			panic(err)
		}
	}
	return value
}

// span is a number of seconds.
type span float64

func (s *span) duration() *time.Duration {
	if s == nil {
		return nil
	}
	duration := time.Duration(float64(*s) * float64(time.Second))
	return &duration
}

type tlsSpec struct {
	CAFile     string `json:"ca_file"`
	CAPEM      string `json:"ca_pem"`
	CertFile   string `json:"cert_file"`
	KeyFile    string `json:"key_file"`
	Insecure   bool
	ServerName string `json:"server_name"`
}

func (d *driver) tls(o written) config.TLS {
	tls := config.TLS(field[tlsSpec](o, "tls"))
	d.made = append(d.made, tls)
	return tls
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
