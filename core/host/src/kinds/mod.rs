//! The one list of built-in kinds. Nothing below this module names a client.
//!
//! A line in the list makes a kind public in Rust, and readable from its options and from a URL.

mod secret_sources;
mod table;

use dagstack_engine::source::SourceSpec;
pub use secret_sources::SecretKind;
pub use secret_sources::{AnySecretSource, SecretSource};
use serde_json::Value;
use table::kinds;

#[cfg(feature = "_remote")]
use dagstack_engine::source::invalid;
#[cfg(feature = "_remote")]
use dagstack_remote::url::SourceUrl;
#[cfg(feature = "_remote")]
use dagstack_values::{Environment, Result};

kinds! {
    sources {
        #[cfg(feature = "etcd")] "etcd" => dagstack_remote::etcd::{EtcdSource},
        #[cfg(feature = "consul")] "consul" => dagstack_remote::consul::{ConsulSource},
        #[cfg(any(feature = "postgres", feature = "sqlite"))] "sql" => dagstack_remote::sql::{SqlSource},
        #[cfg(feature = "kubernetes")] "kubernetes" => dagstack_remote::kubernetes::{KubernetesSource},
        #[cfg(feature = "http")] "http" => dagstack_remote::document::{HttpSource},
    }
    secret_sources {
        File => dagstack_engine::source::{FileSecretSource},
        #[cfg(feature = "vault")] Vault => dagstack_remote::vault::{VaultSource},
        #[cfg(feature = "kubernetes")] Kubernetes => dagstack_remote::kubernetes::{KubernetesSecretSource},
    }
    // The secret sources that a URL names as a layer.
    secret_layers {
        #[cfg(feature = "vault")] VaultSource,
    }
}

/// The source that `{"kind": …, …options}` describes. An error may quote an option's value.
///
/// A program that can reach this function holds every client. [`local_source_from_options`] names none.
pub fn source_from_options(mut described: Value) -> serde_json::Result<SourceSpec> {
    let Some((_, read)) = FROM_OPTIONS.iter().find(|(kind, _)| described["kind"] == *kind) else {
        return local_source_from_options(described);
    };
    described.as_object_mut().and_then(|options| options.remove("kind"));
    read(described)
}

/// As [`source_from_options`], for files and variables alone.
pub fn local_source_from_options(described: Value) -> serde_json::Result<SourceSpec> {
    SourceSpec::deserialize(described)
}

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
/// | `vault://mount/path[#at=PATH]` | those of `SecretSpec::vault_from` |
///
/// `etcd://` and `consul://` use TLS if an option or those tools' variables ask for it; `+http` never does.
///
/// Options follow `#` as `name=value&…`, under the names that Python gives them. Times have units, as in `timeout=2s`.
#[cfg(feature = "_remote")]
pub fn source_from_url(url: &str, environment: &dyn Environment) -> Result<SourceSpec> {
    let url = SourceUrl::parse(url, environment)?;
    match FROM_URL.iter().find(|form| form.schemes.contains(&url.scheme) || form.aliases.contains(&url.scheme)) {
        Some(form) => (form.read)(url),
        None => {
            let schemes: Vec<_> = FROM_URL.iter().flat_map(|form| form.schemes).copied().collect();
            Err(invalid(format!("a source's URL starts with one of {}", schemes.join(", "))))
        }
    }
}

#[cfg(feature = "vault")]
impl SecretSpec {
    /// Vault as the variables describe it, if `VAULT_ADDR` is set: `VAULT_TOKEN`, or `VAULT_ROLE_ID` and
    /// `VAULT_SECRET_ID`; `VAULT_NAMESPACE`; `VAULT_CACERT` or `VAULT_CAPATH`, `VAULT_CLIENT_CERT` and `VAULT_CLIENT_KEY`.
    pub fn vault_from(environment: &dyn Environment) -> Result<Option<SecretSpec>> {
        Ok(types::VaultSource::from_variables(environment)?.map(SecretSpec::Vault))
    }
}
