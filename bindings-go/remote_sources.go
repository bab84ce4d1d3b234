package config

import (
	"maps"
	"slices"
	"time"
)

// TLS names certificates, as PEM. The zero value verifies a server against the system's authorities.
type TLS struct {
	// CAFile is a file, or a directory of files, with the authorities to trust in place of the system's.
	CAFile string
	// CAPEM is such authorities, as text.
	CAPEM string
	// CertFile and KeyFile are the certificate to present, and its key.
	CertFile, KeyFile string
	// Insecure accepts any certificate, so that anyone on the network can pose as the server.
	Insecure bool
}

func (t TLS) spec() Tree {
	spec := Tree{"ca_file": t.CAFile, "ca_pem": t.CAPEM, "cert_file": t.CertFile, "key_file": t.KeyFile, "insecure": t.Insecure}
	maps.DeleteFunc(spec, func(_ string, value any) bool { return value == "" })
	return spec
}

// remote has the options that every source on a server takes. S is the source's own type.
type remote[S any] struct {
	builtIn
	self *S
}

func (r *remote[S]) init(self *S, spec Tree) *S {
	r.self, r.description = self, described(spec)
	return self
}

func (r *remote[S]) with(key string, value any) *S {
	r.set(key, value)
	return r.self
}

// WithTimeout sets how long a request may take; 5 s by default.
func (r *remote[S]) WithTimeout(timeout time.Duration) *S {
	return r.with("timeout", timeout.Seconds())
}

// WithCache keeps the last accepted content in this file, for a load that cannot reach the server.
func (r *remote[S]) WithCache(path string) *S { return r.with("cache", path) }

// WithInterpolation substitutes the references in the server's text, which lets whoever writes it
// read this process's variables and secrets.
func (r *remote[S]) WithInterpolation() *S { return r.with("interpolate", true) }

// WithTLS sets the certificates.
func (r *remote[S]) WithTLS(tls TLS) *S { return r.with("tls", tls.spec()) }

// EtcdSource is the keys under a prefix in etcd. Each of its With methods returns the source.
type EtcdSource struct{ remote[EtcdSource] }

// NewEtcdSource takes the members' client URLs, such as "http://127.0.0.1:2379".
func NewEtcdSource(endpoints []string, prefix string) *EtcdSource {
	s := new(EtcdSource)
	return s.init(s, Tree{"kind": "etcd", "endpoints": slices.Clone(endpoints), "prefix": prefix})
}

// WithLogin logs in, and again whenever the token expires.
func (s *EtcdSource) WithLogin(username, password string) *EtcdSource {
	return s.with("username", username).with("password", password)
}

// WithPersistFrozen writes each frozen key's start-up value if etcd has none, so that every process agrees on it.
func (s *EtcdSource) WithPersistFrozen() *EtcdSource { return s.with("persist_frozen", true) }

// ConsulSource is the keys under a prefix in Consul. Each of its With methods returns the source.
type ConsulSource struct{ remote[ConsulSource] }

// NewConsulSource takes an agent's address, such as "http://127.0.0.1:8500".
func NewConsulSource(address, prefix string) *ConsulSource {
	s := new(ConsulSource)
	return s.init(s, Tree{"kind": "consul", "address": address, "prefix": prefix})
}

// WithToken sends an ACL token, which must be able to read the whole prefix.
func (s *ConsulSource) WithToken(token string) *ConsulSource { return s.with("token", token) }

// WithDatacenter reads from another datacenter than the agent's.
func (s *ConsulSource) WithDatacenter(name string) *ConsulSource { return s.with("datacenter", name) }

// SqlSource is the key and value columns of a PostgreSQL or SQLite table. Each of its With methods
// returns the source.
type SqlSource struct{ remote[SqlSource] }

// NewSqlSource takes "postgresql://user:password@host/database" or "sqlite:PATH", and a table as
// "name" or "schema.name".
func NewSqlSource(url, table string) *SqlSource {
	s := new(SqlSource)
	return s.init(s, Tree{"kind": "sql", "url": url, "table": table})
}

// WithPassword gives PostgreSQL's password apart from the URL, where it would have to be percent-encoded.
func (s *SqlSource) WithPassword(password string) *SqlSource { return s.with("password", password) }

// WithPollInterval sets how often to read the table; 30 s for PostgreSQL and 1 s for SQLite by default.
func (s *SqlSource) WithPollInterval(interval time.Duration) *SqlSource {
	return s.with("poll_interval", interval.Seconds())
}

// KubernetesSource is a ConfigMap, read through the API. Each of its With methods returns the source.
type KubernetesSource struct{ remote[KubernetesSource] }

// NewKubernetesSource gives a source that, in a pod, uses the service account. An empty namespace is the pod's own.
func NewKubernetesSource(namespace, name string) *KubernetesSource {
	s := new(KubernetesSource)
	return s.init(s, Tree{"kind": "kubernetes", "namespace": namespace, "name": name})
}

// WithAPIServer names the API server. The pod's token and authority are then not used.
func (s *KubernetesSource) WithAPIServer(url string) *KubernetesSource {
	return s.with("api_server", url)
}

// WithToken sends a bearer token.
func (s *KubernetesSource) WithToken(token string) *KubernetesSource { return s.with("token", token) }

// WithTokenFile sends the bearer token that the file holds at the time.
func (s *KubernetesSource) WithTokenFile(path string) *KubernetesSource {
	return s.with("token_file", path)
}

// WithOptional reads a ConfigMap that does not exist as an empty layer, and not as an error.
func (s *KubernetesSource) WithOptional() *KubernetesSource { return s.with("optional", true) }

// HttpSource is one YAML or JSON document at a URL. Each of its With methods returns the source.
type HttpSource struct{ remote[HttpSource] }

// NewHttpSource gives a source for url. A user and password in it are sent as basic authentication.
func NewHttpSource(url string) *HttpSource {
	s := new(HttpSource)
	return s.init(s, Tree{"kind": "http", "url": url})
}

// WithFormat takes "yaml" or "json". By default the document is JSON if the reply's type or the
// URL's extension says so.
func (s *HttpSource) WithFormat(format string) *HttpSource { return s.with("format", format) }

// WithToken sends a bearer token.
func (s *HttpSource) WithToken(token string) *HttpSource { return s.with("token", token) }

// WithHeader sends one more header, which is treated as a credential.
func (s *HttpSource) WithHeader(name, value string) *HttpSource {
	headers := Tree{}
	earlier, _ := s.spec()["headers"].(Tree)
	maps.Copy(headers, earlier)
	headers[name] = value
	return s.with("headers", headers)
}

// WithPollInterval sets how often to ask; 30 s by default.
func (s *HttpSource) WithPollInterval(interval time.Duration) *HttpSource {
	return s.with("poll_interval", interval.Seconds())
}
