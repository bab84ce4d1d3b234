package main

import (
	"time"

	"go.dagstack.dev/config"
	"go.dagstack.dev/config/vault"
)

// serverSpec has the fields of the sources that are on a server. An absent option is nil.
type serverSpec struct {
	Endpoints                                            []string
	Address, Addr, URL, Table, Name, At                  string
	Username, Password, Token, Datacenter, Format, Cache *string
	Namespace                                            *string
	APIServer                                            *string `json:"api_server"`
	TokenFile                                            *string `json:"token_file"`
	Headers                                              map[string]string
	Optional                                             bool
	PersistFrozen                                        bool `json:"persist_frozen"`
	Timeout                                              *span
	PollInterval                                         *span `json:"poll_interval"`
	TLS                                                  *tlsSpec
	Auth                                                 authSpec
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
	CAFile   string `json:"ca_file"`
	CAPEM    string `json:"ca_pem"`
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
	Insecure bool
}

func (d *driver) tls(s sourceSpec) *config.TLS {
	tls := (*config.TLS)(s.TLS)
	d.made = append(d.made, tls)
	return tls
}

// given sets an option if it is present.
func given[T, R any](value *T, set func(T) R) {
	if value != nil {
		set(*value)
	}
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

type remote[S any] interface {
	WithTimeout(time.Duration) S
	WithCache(string) S
	WithInterpolation() S
	WithTLS(config.TLS) S
}

func withShared[S remote[S]](d *driver, source S, s sourceSpec) S {
	given(s.Timeout.duration(), source.WithTimeout)
	given(s.Cache, source.WithCache)
	given(d.tls(s), source.WithTLS)
	if orZero(s.Interpolate) {
		source.WithInterpolation()
	}
	return source
}

func (d *driver) remoteSource(s sourceSpec) config.Source {
	switch s.Kind {
	case "etcd":
		source := withShared(d, config.NewEtcdSource(s.Endpoints, s.Prefix), s)
		if s.Username != nil || s.Password != nil {
			source.WithLogin(orZero(s.Username), orZero(s.Password))
		}
		if s.PersistFrozen {
			source.WithPersistFrozen()
		}
		return source
	case "consul":
		source := withShared(d, config.NewConsulSource(s.Address, s.Prefix), s)
		given(s.Token, source.WithToken)
		given(s.Datacenter, source.WithDatacenter)
		return source
	case "sql":
		source := withShared(d, config.NewSqlSource(s.URL, s.Table), s)
		given(s.Password, source.WithPassword)
		given(s.PollInterval.duration(), source.WithPollInterval)
		return source
	case "kubernetes":
		source := withShared(d, config.NewKubernetesSource(orZero(s.Namespace), s.Name), s)
		given(s.APIServer, source.WithAPIServer)
		given(s.Token, source.WithToken)
		given(s.TokenFile, source.WithTokenFile)
		if s.Optional {
			source.WithOptional()
		}
		return source
	case "http":
		source := withShared(d, config.NewHttpSource(s.URL), s)
		given(s.Format, source.WithFormat)
		given(s.Token, source.WithToken)
		given(s.PollInterval.duration(), source.WithPollInterval)
		for name, value := range s.Headers {
			source.WithHeader(name, value)
		}
		return source
	case "vault":
		return d.secrets["vault"].(*vault.Source).Layer(s.Path, s.At)
	default:
		panic("unknown kind of source: " + s.Kind)
	}
}
