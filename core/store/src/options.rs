use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use dagstack_engine::source::{Credential, SecretBackend, Tls};
use serde::Deserialize;

/// How to open a [`Store`](crate::Store). A binding gives it as JSON, with times in seconds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct StoreOptions {
    pub(super) location: Option<Credential>,
    pub(super) bootstrap: Option<PathBuf>,
    pub(super) variables: Vec<String>,
    pub(super) secrets: bool,
    #[serde(skip)]
    pub(super) secret_sources: Vec<SecretBackend>,
    pub(super) ttl_seconds: Option<f64>,
    pub(super) token: Option<Credential>,
    pub(super) username: Option<String>,
    pub(super) password: Option<Credential>,
    pub(super) tls: Tls,
    pub(super) timeout: Option<f64>,
    pub(super) author: Option<String>,
    pub(super) masked_keys: Vec<String>,
    pub(super) instance_name: Option<String>,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) report: Option<bool>,
    /// For a host, which takes them from `Store::warnings` and logs them its own way.
    pub(super) queue_warnings: bool,
    /// Opens the second store in etcd, in which the servers keep their tokens.
    #[serde(skip)]
    pub(super) is_token_store: bool,
}

impl StoreOptions {
    /// A directory, `etcd://host:port[,host:port…][/prefix]` (`etcd+https` for TLS), or a server's `http(s)://` URL.
    /// By default it is what the bootstrap file says, or else `./config`.
    pub fn location(self, location: impl Into<String>) -> Self {
        StoreOptions { location: Some(Credential::new(location)), ..self }
    }

    /// Seeds entries from the `workers` of this file.
    pub fn bootstrap(self, path: impl Into<PathBuf>) -> Self {
        StoreOptions { bootstrap: Some(path.into()), ..self }
    }

    /// Lets templates read these variables, besides those of this reader's own seeds. `APP_*` allows a prefix.
    pub fn variables(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.variables.extend(names.into_iter().map(Into::into));
        self
    }

    /// Lets templates hold secret references. The `env` scheme reaches only the allowed variables.
    pub fn secrets(self, secrets: bool) -> Self {
        StoreOptions { secrets, ..self }
    }

    /// Lets templates hold secret references, and read anything that this source can.
    pub fn secret_source(mut self, backend: SecretBackend) -> Self {
        self.secret_sources.push(backend);
        self
    }

    /// While this store is open, deletes an entry that long after its last subscriber left.
    pub fn ttl(self, ttl: Duration) -> Self {
        StoreOptions { ttl_seconds: Some(ttl.as_secs_f64()), ..self }
    }

    /// The token for a server.
    pub fn token(self, token: impl Into<String>) -> Self {
        StoreOptions { token: Some(Credential::new(token)), ..self }
    }

    /// The login for etcd.
    pub fn login(self, username: impl Into<String>, password: impl Into<String>) -> Self {
        StoreOptions { username: Some(username.into()), password: Some(Credential::new(password)), ..self }
    }

    /// The certificates for a server or etcd.
    pub fn tls(self, tls: Tls) -> Self {
        StoreOptions { tls, ..self }
    }

    /// How long a request may take; 30 s for a server and 5 s for etcd by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        StoreOptions { timeout: Some(timeout.as_secs_f64()), ..self }
    }

    /// The name for the history; by default the user's. A server goes by the token's name.
    pub fn author(self, author: impl Into<String>) -> Self {
        StoreOptions { author: Some(author.into()), ..self }
    }

    /// Masks these keys too, in the history and in the store's layers, as `ConfigBuilder::masked_keys` does.
    pub fn masked_keys(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.masked_keys.extend(keys.into_iter().map(Into::into));
        self
    }

    /// This process's name in the list of instances; by default its host and process id.
    pub fn instance_name(self, name: impl Into<String>) -> Self {
        StoreOptions { instance_name: Some(name.into()), ..self }
    }

    /// Describes this process in the list of instances, such as by its zone. It may have 16 labels.
    pub fn labels(mut self, labels: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        self.labels.extend(labels.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// With `false`, this process reports nothing and is no instance, as suits a script or a test.
    pub fn report(self, report: bool) -> Self {
        StoreOptions { report: Some(report), ..self }
    }

    /// Keeps the warnings for a host to take.
    #[doc(hidden)]
    pub fn queueing_warnings(self) -> Self {
        StoreOptions { queue_warnings: true, ..self }
    }

    /// Whether the store may have a thread that warns between calls.
    #[doc(hidden)]
    pub fn has_threads(&self) -> bool {
        self.ttl_seconds.is_some_and(|seconds| seconds != 0.0) || self.bootstrap.is_some()
    }
}
