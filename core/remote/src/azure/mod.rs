//! Azure Key Vault.

mod credentials;
mod managed;
mod secrets;

use std::time::Duration;

use dagstack_engine::source::{Credential, SecretBackend, ServerUrl, Tls, check_times, invalid};
use dagstack_values::{Environment, Error, Result};
use serde::Deserialize;

use self::{
    credentials::{Credentials, VARIABLES},
    secrets::Secrets,
};
use crate::cloud::{Client, Login, POLL_INTERVAL, TIMEOUT, Variables, is_label, optional_seconds, secure_address};

pub(crate) struct AzureCloud {
    authority: &'static str,
    vault_domain: &'static str,
}

/// The public cloud comes first.
static CLOUDS: [AzureCloud; 3] = [
    AzureCloud { authority: "login.microsoftonline.com", vault_domain: "vault.azure.net" },
    AzureCloud { authority: "login.microsoftonline.us", vault_domain: "vault.usgovcloudapi.net" },
    AzureCloud { authority: "login.chinacloudapi.cn", vault_domain: "vault.azure.cn" },
];

/// Azure Key Vault, as `${secret:azure:[vault/]name[#field]}`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct AzureSecretSource {
    vault: Option<ServerUrl>,
    token: Option<Credential>,
    tls: Tls,
    #[serde(deserialize_with = "optional_seconds")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_seconds")]
    poll_interval: Option<Duration>,
}

impl AzureSecretSource {
    /// It finds credentials as `DefaultAzureCredential` does.
    pub fn new() -> Self {
        Self::default()
    }

    /// The vault of a reference that names none, as its name or its URL.
    pub fn vault(self, vault: impl Into<String>) -> Self {
        Self { vault: Some(Credential::new(vault)), ..self }
    }

    /// Sends this access token, and looks for no other credentials.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(Credential::new(token)), ..self }
    }

    /// Sets the certificates.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// How long a request may take; 5 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// How often to look for a rotation while the configuration is watched; 60 s by default.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval: Some(poll_interval), ..self }
    }

    pub(crate) fn backend(self, environment: &dyn Environment) -> Result<SecretBackend> {
        let (timeout, poll_interval) = (self.timeout.unwrap_or(TIMEOUT), self.poll_interval.unwrap_or(POLL_INTERVAL));
        check_times(timeout, Some(poll_interval))?;
        let variables = Variables::copy(VARIABLES, environment);
        let (vault, authority) = (self.vault.map(|vault| vault.0), variables.get("AZURE_AUTHORITY_HOST"));
        let by_vault = CLOUDS.iter().find(|cloud| vault.as_ref().is_some_and(|url| url.contains(cloud.vault_domain)));
        let by_authority = CLOUDS.iter().find(|cloud| authority.is_some_and(|url| url.contains(cloud.authority)));
        let cloud = by_vault.or(by_authority).unwrap_or(&CLOUDS[0]);
        let url = vault.map(|vault| if is_label(&vault) { format!("{vault}.{}", cloud.vault_domain) } else { vault });
        let vault = url.map(|url| secure_address(&url, "the option vault")).transpose();
        let vault = vault.map_err(|failure| invalid(failure.into_message()))?;
        let login =
            Login::new(Credentials { token: self.token, cloud, variables, client: Client::new(self.tls, timeout) });
        Ok(SecretBackend::of(Secrets { login, vault, poll_interval }))
    }
}

impl TryFrom<AzureSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: AzureSecretSource) -> Result<Self> {
        SecretBackend::of_variables(move |environment| source.clone().backend(environment))
    }
}
