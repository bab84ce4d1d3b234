use std::{path::PathBuf, time::Duration};

use dagstack_engine::source::{Credential, SecretBackend, ServerUrl, Tls, seconds};
use dagstack_values::{Error, Result};
use serde::Deserialize;

use super::Vault;

/// Vault, as `${secret:vault:mount/path[?version=N][#field]}`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct VaultSource {
    /// The server's URL, or `unix://` and the path of an Agent's socket.
    pub(super) addr: ServerUrl,
    /// How to get a token.
    pub(super) auth: VaultAuth,
    pub(super) namespace: Option<String>,
    #[serde(default)]
    pub(super) tls: Tls,
    #[serde(default = "half_a_minute", deserialize_with = "seconds")]
    pub(super) timeout: Duration,
    #[serde(default = "half_a_minute", deserialize_with = "seconds")]
    pub(super) poll_interval: Duration,
}

fn half_a_minute() -> Duration {
    Duration::from_secs(30)
}

impl VaultSource {
    /// `addr` is the server's URL.
    pub fn new(addr: impl Into<String>, auth: VaultAuth) -> Self {
        let (timeout, poll_interval) = (half_a_minute(), half_a_minute());
        VaultSource { addr: Credential::new(addr), auth, namespace: None, tls: Tls::default(), timeout, poll_interval }
    }

    /// A namespace of Vault Enterprise.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        VaultSource { namespace: Some(namespace.into()), ..self }
    }

    /// Sets the certificates.
    pub fn tls(self, tls: Tls) -> Self {
        VaultSource { tls, ..self }
    }

    /// How long a request may take; 30 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        VaultSource { timeout, ..self }
    }

    /// How often to look for a rotation while the configuration is watched; 30 s by default.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        VaultSource { poll_interval, ..self }
    }

    /// A handle for [`layer`](SecretBackend::layer)s and references that share one login.
    pub fn backend(self) -> Result<SecretBackend> {
        self.try_into()
    }
}

impl TryFrom<VaultSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: VaultSource) -> Result<Self> {
        Vault::new(source).map(SecretBackend::of)
    }
}

/// How to get a token. It is renewed while a configuration uses it, and a login is repeated when it cannot be.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct VaultAuth(pub(super) Method);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Method {
    /// A Vault token that the program already has.
    Token {
        /// The token.
        token: Credential,
    },
    /// An AppRole login.
    AppRole {
        /// The role's id.
        role_id: Credential,
        /// A secret id of that role.
        secret_id: Credential,
        /// The mount to log in at.
        #[serde(default = "approle_mount")]
        mount_point: String,
    },
    /// A login with a service account's token.
    Kubernetes {
        /// The role in Vault.
        role: String,
        /// The file that holds the token.
        #[serde(default = "pod_token")]
        jwt_path: PathBuf,
        /// The mount to log in at.
        #[serde(default = "kubernetes_mount")]
        mount_point: String,
    },
    /// A token that Vault Agent gets and renews.
    Agent {
        /// The file that the Agent writes its token to. Without one, no token is sent, and the Agent adds its own.
        token_file: Option<PathBuf>,
    },
}

fn approle_mount() -> String {
    "approle".into()
}

fn kubernetes_mount() -> String {
    "kubernetes".into()
}

fn pod_token() -> PathBuf {
    "/var/run/secrets/kubernetes.io/serviceaccount/token".into()
}

impl VaultAuth {
    /// A token that the program already has.
    pub fn token(token: impl Into<String>) -> Self {
        VaultAuth(Method::Token { token: Credential::new(token) })
    }

    /// An AppRole login, at the mount `approle`.
    pub fn approle(role_id: impl Into<String>, secret_id: impl Into<String>) -> Self {
        VaultAuth(Method::AppRole {
            role_id: Credential::new(role_id),
            secret_id: Credential::new(secret_id),
            mount_point: approle_mount(),
        })
    }

    /// A login with the pod's service account token, at the mount `kubernetes`.
    pub fn kubernetes(role: impl Into<String>) -> Self {
        VaultAuth(Method::Kubernetes { role: role.into(), jwt_path: pod_token(), mount_point: kubernetes_mount() })
    }

    /// Sends no token, for an address at which Vault Agent or Vault Proxy adds its own.
    pub fn agent() -> Self {
        VaultAuth(Method::Agent { token_file: None })
    }

    /// Takes an Agent's token from this file, which is read again for each request.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        if let Method::Agent { token_file } = &mut self.0 {
            *token_file = Some(path.into());
        }
        self
    }

    /// Logs in at another mount.
    pub fn mount_point(mut self, mount: impl Into<String>) -> Self {
        if let Method::AppRole { mount_point, .. } | Method::Kubernetes { mount_point, .. } = &mut self.0 {
            *mount_point = mount.into();
        }
        self
    }

    /// Takes a Kubernetes login's token from another file.
    pub fn jwt_path(mut self, path: impl Into<PathBuf>) -> Self {
        if let Method::Kubernetes { jwt_path, .. } = &mut self.0 {
            *jwt_path = path.into();
        }
        self
    }
}
