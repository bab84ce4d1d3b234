//! A source on a server, with the options that all such sources share.

use std::{path::PathBuf, time::Duration};

use dagstack_engine::source::{Options, Tls};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};

/// A source on a server of the kind `S`. Its type aliases, such as `EtcdSource`, have the constructors.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Remote<S> {
    #[doc(hidden)]
    pub server: S,
    #[doc(hidden)]
    pub options: Options,
}

impl<S> Remote<S> {
    #[doc(hidden)]
    pub fn of(server: S) -> Self {
        Remote { server, options: Options::default() }
    }

    /// How long a request may take; 5 s by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout;
        self
    }

    /// Keeps the last accepted content in this file, for a load that cannot reach the server.
    pub fn cache(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.cache = Some(path.into());
        self
    }

    /// Replaces `${…}` in the server's text, which lets whoever writes it read this process's variables and secrets.
    pub fn interpolate(mut self, interpolate: bool) -> Self {
        self.options.interpolate = interpolate;
        self
    }

    /// Sets the certificates.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.options.tls = tls;
        self
    }
}

/// The server's fields and the shared ones stand side by side. A null is an absent field, and an unknown one is an error.
impl<'de, S: DeserializeOwned> Deserialize<'de> for Remote<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut own = serde_json::Map::deserialize(deserializer)?;
        own.retain(|_, value| !value.is_null());
        let names = ["timeout", "poll_interval", "cache", "interpolate", "tls"];
        let shared: serde_json::Map<_, _> = names.into_iter().filter_map(|name| own.remove_entry(name)).collect();
        Ok(Remote {
            server: serde_json::from_value(own.into()).map_err(D::Error::custom)?,
            options: serde_json::from_value(shared.into()).map_err(D::Error::custom)?,
        })
    }
}
