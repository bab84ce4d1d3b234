//! The options that all remote sources share.

use std::{fmt, path::PathBuf, time::Duration};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};

use crate::MASKED_PLACEHOLDER;

/// A source on a server of the kind `S`. Its type aliases, such as `EtcdSource`, have the constructors.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Remote<S> {
    pub(crate) server: S,
    pub(crate) options: Options,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    #[serde(deserialize_with = "seconds")]
    pub timeout: Duration,
    #[serde(deserialize_with = "optional_seconds")]
    pub poll_interval: Option<Duration>,
    pub cache: Option<PathBuf>,
    pub interpolate: bool,
    pub tls: Tls,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            timeout: Duration::from_secs(5),
            poll_interval: None,
            cache: None,
            interpolate: false,
            tls: Tls::default(),
        }
    }
}

impl<S> Remote<S> {
    pub(crate) fn of(server: S) -> Self {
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

pub(crate) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
        .map_err(|_| D::Error::custom("a time must not be negative"))
}

fn optional_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    seconds(deserializer).map(Some)
}

/// Certificates, as PEM. By default a server is verified against the system's authorities.
/// The files are read again at each reconnection.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Tls {
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) ca_pem: Option<String>,
    pub(crate) cert_file: Option<PathBuf>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) insecure: bool,
}

impl Tls {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts the authorities in this file, or in the files of this directory, in place of the system's.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Tls { ca_file: Some(path.into()), ..self }
    }

    /// Trusts these authorities in place of the system's.
    pub fn ca_pem(self, pem: impl Into<String>) -> Self {
        Tls { ca_pem: Some(pem.into()), ..self }
    }

    /// Presents this certificate.
    pub fn identity(self, cert_file: impl Into<PathBuf>, key_file: impl Into<PathBuf>) -> Self {
        Tls { cert_file: Some(cert_file.into()), key_file: Some(key_file.into()), ..self }
    }

    /// Accepts any certificate, so that anyone on the network can pose as the server. PostgreSQL refuses it.
    pub fn insecure(self, insecure: bool) -> Self {
        Tls { insecure, ..self }
    }

    pub(crate) fn anchored(mut self) -> Tls {
        for path in [&mut self.ca_file, &mut self.cert_file, &mut self.key_file].into_iter().flatten() {
            *path = std::path::absolute(&*path).unwrap_or_else(|_| path.clone());
        }
        self
    }
}

/// Text that is never printed.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Credential(pub String);

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASKED_PLACEHOLDER)
    }
}

impl<'de> Deserialize<'de> for Credential {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's own message would quote a value of another type.
        String::deserialize(deserializer)
            .map(Credential)
            .map_err(|_| D::Error::custom("a credential or a URL must be a string"))
    }
}

impl Credential {
    pub fn new(text: impl Into<String>) -> Credential {
        Credential(text.into())
    }
}
