//! Google Secret Manager.

mod credential_file;
mod credentials;
mod secrets;

use std::{path::PathBuf, time::Duration};

use dagstack_engine::source::{Credential, SecretBackend, ServerUrl, Tls, check_times, invalid};
use dagstack_values::{Environment, Error, Result};
use serde::Deserialize;

use self::{
    credentials::{Credentials, VARIABLES},
    secrets::Secrets,
};
use crate::cloud::{Client, Login, POLL_INTERVAL, TIMEOUT, Variables, optional_seconds, secure_address};

/// Google Secret Manager, as `${secret:gcp:[project/]name[#field]}`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct GcpSecretSource {
    project: Option<String>,
    endpoint: Option<ServerUrl>,
    credentials_file: Option<PathBuf>,
    token: Option<Credential>,
    tls: Tls,
    #[serde(deserialize_with = "optional_seconds")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_seconds")]
    poll_interval: Option<Duration>,
}

impl GcpSecretSource {
    /// It uses Application Default Credentials.
    pub fn new() -> Self {
        Self::default()
    }

    /// The project of a reference that names none, in place of that of `GOOGLE_CLOUD_PROJECT` or the credentials.
    pub fn project(self, project: impl Into<String>) -> Self {
        Self { project: Some(project.into()), ..self }
    }

    /// The service's address, in place of Google's.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(Credential::new(url)), ..self }
    }

    /// The file to use in place of that of `GOOGLE_APPLICATION_CREDENTIALS`.
    pub fn credentials_file(self, path: impl Into<PathBuf>) -> Self {
        Self { credentials_file: Some(path.into()), ..self }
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
        if self.token.is_some() && self.credentials_file.is_some() {
            return Err(invalid("give only one of token and credentials_file"));
        }
        let endpoint = self.endpoint.map(|url| secure_address(&url.0, "the option endpoint")).transpose();
        let endpoint = endpoint.map_err(|failure| invalid(failure.into_message()))?;
        let variables = Variables::copy(VARIABLES, environment);
        let named = variables.get("GOOGLE_CLOUD_PROJECT").or(variables.get("GCLOUD_PROJECT"));
        let project = self.project.filter(|project| !project.is_empty()).or(named.map(String::from));
        let file = self.credentials_file.map(|path| std::path::absolute(&path).unwrap_or(path));
        let login =
            Login::new(Credentials { token: self.token, file, variables, client: Client::new(self.tls, timeout) });
        Ok(SecretBackend::of(Secrets { login, project, endpoint, poll_interval }))
    }
}

impl TryFrom<GcpSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: GcpSecretSource) -> Result<Self> {
        SecretBackend::of_variables(move |environment| source.clone().backend(environment))
    }
}
