//! A remote source written as one URL, as on a command line.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::{
    Tls, invalid,
    net::{TlsVariables, escape, variable},
};
use crate::{Environment, Result, SecretBackend, SecretSpec, SignedDuration, source::SourceSpec};

const QUERY_ADVICE: &str = "options follow '#', and a '?' in a name or a password is written %3F";

/// The source that `url` names. What it leaves out comes from the variables that the server's own tools read.
///
/// | URL | Variables |
/// |---|---|
/// | `etcd[+https]://host:port[,host:port…]/prefix` | `ETCDCTL_USER`, `_PASSWORD`, `_CACERT`, `_CERT`, `_KEY` |
/// | `consul[+https]://host:port/prefix[?dc=NAME]` | `CONSUL_HTTP_TOKEN`, `CONSUL_CACERT`, `_CLIENT_CERT`, `_CLIENT_KEY` |
/// | `postgresql://user@host/database#table=NAME` | `PGPASSWORD`, `PGSSLMODE`, `PGSSLROOTCERT`, `PGSSLCERT`, `PGSSLKEY` |
/// | `sqlite:PATH#table=NAME` | |
/// | `kubernetes://namespace/name` | `KUBERNETES_SERVICE_HOST`, `_PORT` |
/// | `http[s]://…` | |
/// | `vault://mount/path[#at=PATH]` | those of [`SecretSpec::vault_from`] |
///
/// `etcd://` and `consul://` use TLS if an option or those tools' variables ask for it; `+http` never does.
///
/// Options follow `#` as `name=value&…`, under the names that Python gives them. Times have units, as in `timeout=2s`.
pub fn source_from_url(url: &str, environment: &dyn Environment) -> Result<SourceSpec> {
    let (location, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (scheme, rest) = location.split_once(':').unwrap_or_default();
    let (kind, transport) = match scheme.split_once('+') {
        Some((kind @ ("etcd" | "consul"), transport)) => (kind, format!("{transport}://")),
        _ => (scheme, String::new()),
    };
    let rest = rest.strip_prefix("//").unwrap_or(rest);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let path = decode(path);
    let mut spec = Spec { environment, fields: options(fragment)? };
    if matches!(kind, "etcd" | "kubernetes" | "k8s" | "vault") && !query.is_empty() {
        return Err(invalid(format!("{kind}:// takes no query; {QUERY_ADVICE}")));
    }
    let named = match kind {
        "etcd" => {
            if let Some(user) = variable(environment, "ETCDCTL_USER").filter(|_| !authority.contains('@')) {
                let (name, password) =
                    user.split_once(':').map_or((&*user, None), |(name, password)| (name, Some(password)));
                spec.default("username", Some(name.into()));
                spec.default(
                    "password",
                    password.map(str::to_owned).or_else(|| variable(environment, "ETCDCTL_PASSWORD")),
                );
            }
            spec.tls(&TlsVariables::ETCD);
            let endpoints: Vec<_> = authority.split(',').map(|member| format!("{transport}{member}")).collect();
            json!({"kind": "etcd", "endpoints": endpoints, "prefix": path})
        }
        "consul" => {
            spec.default("token", variable(environment, "CONSUL_HTTP_TOKEN"));
            spec.tls(&TlsVariables::CONSUL);
            for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
                let only_dc = || invalid(format!("the only query that consul:// takes is ?dc=NAME; {QUERY_ADVICE}"));
                let datacenter = parameter.strip_prefix("dc=").ok_or_else(only_dc)?;
                add_once(&mut spec.fields, "datacenter", decode(datacenter).into())?;
            }
            json!({"kind": "consul", "address": format!("{transport}{authority}"), "prefix": path})
        }
        "postgres" | "postgresql" => {
            let has_password = authority.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
            spec.default("password", variable(environment, "PGPASSWORD").filter(|_| !has_password));
            spec.tls(&TlsVariables::POSTGRES);
            let mut url = location.to_owned();
            let wants_system = spec.fields.get("ca_file").is_some_and(|file| file == "system");
            if wants_system {
                spec.fields.remove("ca_file");
            }
            let wants_tls = wants_system || TlsVariables::POSTGRES.is_switched_on(environment);
            let mode = variable(environment, "PGSSLMODE");
            let mode = if wants_tls && mode.as_deref().is_none_or(|mode| mode == "prefer" || mode == "allow") {
                Some("verify-full".into())
            } else {
                mode
            };
            if let Some(mode) = mode.filter(|_| !location.contains("sslmode=")) {
                url.extend([if location.contains('?') { "&" } else { "?" }, "sslmode=", &escape(&mode)]);
            }
            json!({"kind": "sql", "url": url})
        }
        "sqlite" => json!({"kind": "sql", "url": location}),
        "kubernetes" | "k8s" => json!({"kind": "kubernetes", "namespace": authority, "name": path.trim_matches('/')}),
        "http" | "https" => json!({"kind": "http", "url": location}),
        "vault" => {
            let at = spec.fields.remove("at").unwrap_or_default();
            let vault = spec.vault()?.ok_or_else(|| invalid("a vault:// source needs the variable VAULT_ADDR"))?;
            let layer = SecretBackend::new(vault)?.layer(format!("{authority}{path}"));
            return Ok(SourceSpec::Vault(layer.at(at.as_str().unwrap_or_default())));
        }
        _ => {
            return Err(invalid(
                "a source's URL starts with etcd, consul, postgresql, sqlite, kubernetes, http, https or vault",
            ));
        }
    };
    Ok(match spec.finish(named)? {
        SourceSpec::Etcd(source) => SourceSpec::Etcd(source.secured(environment)),
        SourceSpec::Consul(source) => SourceSpec::Consul(source.secured(environment)),
        source => source,
    })
}

impl SecretSpec {
    /// Vault as the variables describe it, if `VAULT_ADDR` is set: `VAULT_TOKEN`, or `VAULT_ROLE_ID` and
    /// `VAULT_SECRET_ID`; `VAULT_NAMESPACE`; `VAULT_CACERT` or `VAULT_CAPATH`, `VAULT_CLIENT_CERT` and `VAULT_CLIENT_KEY`.
    pub fn vault_from(environment: &dyn Environment) -> Result<Option<SecretSpec>> {
        Spec { environment, fields: Map::new() }.vault()
    }
}

struct Spec<'a> {
    environment: &'a dyn Environment,
    fields: Map<String, Value>,
}

impl Spec<'_> {
    fn default(&mut self, name: &str, value: Option<String>) {
        if let Some(value) = value {
            self.fields.entry(name).or_insert(value.into());
        }
    }

    fn tls(&mut self, variables: &TlsVariables) {
        let Tls { ca_file, cert_file, key_file, .. } = variables.tls(self.environment);
        for (field, path) in [("ca_file", ca_file), ("cert_file", cert_file), ("key_file", key_file)] {
            self.default(field, path.map(|path| path.to_string_lossy().into()));
        }
    }

    fn vault(mut self) -> Result<Option<SecretSpec>> {
        let variable = |name| variable(self.environment, name);
        let Some(addr) = variable("VAULT_ADDR") else { return Ok(None) };
        let auth = match (variable("VAULT_TOKEN"), variable("VAULT_ROLE_ID"), variable("VAULT_SECRET_ID")) {
            (Some(token), ..) => json!({"kind": "token", "token": token}),
            (None, Some(role_id), Some(secret_id)) => {
                json!({"kind": "approle", "role_id": role_id, "secret_id": secret_id})
            }
            _ => return Err(invalid("Vault needs the variable VAULT_TOKEN, or VAULT_ROLE_ID and VAULT_SECRET_ID")),
        };
        self.default("namespace", variable("VAULT_NAMESPACE"));
        self.tls(&TlsVariables::VAULT);
        let is_secure = !addr.contains("://") && TlsVariables::VAULT.is_switched_on(self.environment);
        let addr = if is_secure { format!("https://{addr}") } else { addr };
        self.finish(json!({"kind": "vault", "addr": addr, "auth": auth})).map(Some)
    }

    fn finish<T: serde::de::DeserializeOwned>(mut self, mut named: Value) -> Result<T> {
        let names = ["ca_file", "cert_file", "key_file", "insecure"];
        named["tls"] =
            names.into_iter().filter_map(|name| self.fields.remove_entry(name)).collect::<Map<_, _>>().into();
        for (name, value) in self.fields {
            if named.get(&name).is_some_and(|given| given != "" && given != "/") {
                return Err(invalid(format!("the option {name} would replace a part of the URL")));
            }
            named[name] = value;
        }
        serde_json::from_value(named)
            .map_err(|error| invalid(format!("the source's options, after '#', are wrong: {error}")))
    }
}

fn options(fragment: &str) -> Result<Map<String, Value>> {
    let option = |option: &str| -> Result<_> {
        // Anything else may be the rest of a password with `#` in it, which no error may quote.
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let named = option.split_once('=').filter(|(name, _)| is_name(name));
        let (name, text) = named.ok_or_else(|| invalid("an option after '#' is written name=value"))?;
        let text = decode(text);
        let value = match name {
            "timeout" | "poll_interval" => {
                SignedDuration::parse(&text).and_then(|time| time.to_std()).map(|time| time.as_secs_f64().into())
            }
            "interpolate" | "optional" | "insecure" | "persist_frozen" => text.parse::<bool>().ok().map(Value::from),
            _ => Some(text.into()),
        };
        Ok((
            name.to_owned(),
            value.ok_or_else(|| invalid(format!("the option {name} takes a time such as 2s, or true or false")))?,
        ))
    };
    let mut fields = Map::new();
    for written in fragment.split('&').filter(|written| !written.is_empty()) {
        let (name, value) = option(written)?;
        add_once(&mut fields, &name, value)?;
    }
    Ok(fields)
}

fn add_once(fields: &mut Map<String, Value>, name: &str, value: Value) -> Result<()> {
    match fields.insert(name.into(), value) {
        Some(_) => Err(invalid(format!("the URL gives the option {name} twice"))),
        None => Ok(()),
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
