//! The options that all remote sources share.

use std::{fmt, path::PathBuf, time::Duration};

use dagstack_values::MASKED_PLACEHOLDER;
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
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

pub fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
        .map_err(|_| D::Error::custom("a time must not be negative"))
}

fn optional_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    seconds(deserializer).map(Some)
}

/// The certificates, as PEM. By default a server is verified against the system's authorities.
/// The files are read again at each reconnection.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Tls {
    /// A file, or a directory of files, with the authorities to trust in place of the system's.
    #[doc(hidden)]
    pub ca_file: Option<PathBuf>,
    /// The authorities to trust in place of the system's, as text.
    #[doc(hidden)]
    pub ca_pem: Option<Pem>,
    /// A certificate to present.
    #[doc(hidden)]
    pub cert_file: Option<PathBuf>,
    /// The key of that certificate.
    #[doc(hidden)]
    pub key_file: Option<PathBuf>,
    /// Accepts any certificate, so that anyone on the network can pose as the server.
    #[doc(hidden)]
    pub insecure: bool,
    /// The name that the server's certificate must have, in place of the address's host.
    #[doc(hidden)]
    pub server_name: Option<String>,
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

    /// Asks the server for this name, and checks its certificate against it, in place of the address's host.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Tls { server_name: Some(name.into()), ..self }
    }

    #[doc(hidden)]
    pub fn anchored(mut self) -> Tls {
        self.server_name.take_if(|name| name.is_empty());
        for path in [&mut self.ca_file, &mut self.cert_file, &mut self.key_file].into_iter().flatten() {
            *path = std::path::absolute(&*path).unwrap_or_else(|_| path.clone());
        }
        self
    }
}

/// Certificates as text, which is too long to print.
type Pem = String;

/// A URL, which may hold a password. Node also takes a `URL` object for an option of this type.
pub type ServerUrl = Credential;

/// Text that is never printed.
#[derive(Clone, Default, PartialEq)]
pub struct Credential(pub String);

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
