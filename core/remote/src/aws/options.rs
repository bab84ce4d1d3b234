//! The three AWS sources, as a program describes them. Each spells out its options, as the generator reads them here.

use std::time::Duration;

use dagstack_engine::source::{
    Credential, Link, Options, RemoteSource, SecretBackend, ServerUrl, SourceSpec, Tls, invalid, keys,
};
use dagstack_values::{Environment, Error, Result};
use serde::Deserialize;

use super::{
    api::Api,
    layer::Folder,
    secrets::{PARAMETER_STORE, Parameters, SECRETS_MANAGER, Secrets},
    settings::Access,
};
use crate::{
    cloud::{POLL_INTERVAL, TIMEOUT, optional_seconds},
    url::{FromUrl, SourceUrl},
};

macro_rules! access {
    ($source:expr) => {{
        let Self { region, profile, endpoint, access_key_id, secret_access_key, session_token, tls, timeout, .. } =
            $source.clone();
        let timeout = timeout.unwrap_or(TIMEOUT);
        Access { region, profile, endpoint, access_key_id, secret_access_key, session_token, tls, timeout, role: None }
    }};
}

/// AWS Secrets Manager, as `${secret:aws:name[#field]}`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct AwsSecretSource {
    region: Option<String>,
    profile: Option<String>,
    endpoint: Option<ServerUrl>,
    access_key_id: Option<String>,
    secret_access_key: Option<Credential>,
    session_token: Option<Credential>,
    tls: Tls,
    #[serde(deserialize_with = "optional_seconds")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_seconds")]
    poll_interval: Option<Duration>,
}

impl AwsSecretSource {
    /// It finds its region and credentials as the AWS SDKs do.
    pub fn new() -> Self {
        Self::default()
    }

    /// The region, in place of that of `AWS_REGION` or the profile.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// The profile, whose credentials then come before those in the variables.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// The service's address, in place of the region's.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(Credential::new(url)), ..self }
    }

    /// Signs with this key, and looks for no other credentials.
    pub fn access_key(self, access_key_id: impl Into<String>, secret_access_key: impl Into<String>) -> Self {
        let secret_access_key = Some(Credential::new(secret_access_key));
        Self { access_key_id: Some(access_key_id.into()), secret_access_key, ..self }
    }

    /// The token that goes with a temporary key.
    pub fn session_token(self, token: impl Into<String>) -> Self {
        Self { session_token: Some(Credential::new(token)), ..self }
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
}

impl AwsSecretSource {
    pub(crate) fn backend(self, environment: &dyn Environment) -> Result<SecretBackend> {
        let api = Api::new(SECRETS_MANAGER, access!(self), self.poll_interval, environment)?;
        Ok(SecretBackend::of(Secrets { api, poll_interval: self.poll_interval.unwrap_or(POLL_INTERVAL) }))
    }
}

impl TryFrom<AwsSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: AwsSecretSource) -> Result<Self> {
        SecretBackend::of_variables(move |environment| source.clone().backend(environment))
    }
}

/// AWS Parameter Store, as `${secret:awsssm:/path/name[#field]}`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct AwsParameterSecretSource {
    region: Option<String>,
    profile: Option<String>,
    endpoint: Option<ServerUrl>,
    access_key_id: Option<String>,
    secret_access_key: Option<Credential>,
    session_token: Option<Credential>,
    tls: Tls,
    #[serde(deserialize_with = "optional_seconds")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_seconds")]
    poll_interval: Option<Duration>,
}

impl AwsParameterSecretSource {
    /// It finds its region and credentials as the AWS SDKs do.
    pub fn new() -> Self {
        Self::default()
    }

    /// The region, in place of that of `AWS_REGION` or the profile.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// The profile, whose credentials then come before those in the variables.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// The service's address, in place of the region's.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(Credential::new(url)), ..self }
    }

    /// Signs with this key, and looks for no other credentials.
    pub fn access_key(self, access_key_id: impl Into<String>, secret_access_key: impl Into<String>) -> Self {
        let secret_access_key = Some(Credential::new(secret_access_key));
        Self { access_key_id: Some(access_key_id.into()), secret_access_key, ..self }
    }

    /// The token that goes with a temporary key.
    pub fn session_token(self, token: impl Into<String>) -> Self {
        Self { session_token: Some(Credential::new(token)), ..self }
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
}

impl AwsParameterSecretSource {
    pub(crate) fn backend(self, environment: &dyn Environment) -> Result<SecretBackend> {
        let api = Api::new(PARAMETER_STORE, access!(self), self.poll_interval, environment)?;
        Ok(SecretBackend::of(Parameters { api, poll_interval: self.poll_interval.unwrap_or(POLL_INTERVAL) }))
    }
}

impl TryFrom<AwsParameterSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: AwsParameterSecretSource) -> Result<Self> {
        SecretBackend::of_variables(move |environment| source.clone().backend(environment))
    }
}

/// The parameters below a path of AWS Parameter Store, which are polled. Each `SecureString` is masked.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct AwsParameterSource {
    path: String,
    region: Option<String>,
    profile: Option<String>,
    endpoint: Option<ServerUrl>,
    access_key_id: Option<String>,
    secret_access_key: Option<Credential>,
    session_token: Option<Credential>,
    tls: Tls,
    #[serde(deserialize_with = "optional_seconds")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "optional_seconds")]
    poll_interval: Option<Duration>,
}

impl AwsParameterSource {
    /// Below the `path` /shop, the parameter /shop/db/host is the key db.host.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The region, in place of that of `AWS_REGION` or the profile.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// The profile, whose credentials then come before those in the variables.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// The service's address, in place of the region's.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(Credential::new(url)), ..self }
    }

    /// Signs with this key, and looks for no other credentials.
    pub fn access_key(self, access_key_id: impl Into<String>, secret_access_key: impl Into<String>) -> Self {
        let secret_access_key = Some(Credential::new(secret_access_key));
        Self { access_key_id: Some(access_key_id.into()), secret_access_key, ..self }
    }

    /// The token that goes with a temporary key.
    pub fn session_token(self, token: impl Into<String>) -> Self {
        Self { session_token: Some(Credential::new(token)), ..self }
    }

    /// Sets the certificates.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// How long a request may take; 5 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// How often to look for a change while the configuration is watched; 60 s by default.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval: Some(poll_interval), ..self }
    }
}

impl RemoteSource for AwsParameterSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        if !self.path.starts_with('/') {
            return Err(invalid("a path of Parameter Store starts with '/', as in /shop/production"));
        }
        let api = Api::new(PARAMETER_STORE, access!(self), self.poll_interval, environment)?;
        let timeout = self.timeout.unwrap_or(TIMEOUT);
        let options = Options { timeout, poll_interval: self.poll_interval, ..Options::default() };
        Link::new(Folder { api, path: keys::folder(&self.path) }, &options)
    }
}

impl FromUrl for AwsParameterSource {
    const SCHEMES: &[&str] = &["awsssm"];

    fn from_url(url: SourceUrl<'_>) -> Result<SourceSpec> {
        url.refuse_query()?;
        let path = if url.authority.is_empty() { url.path.clone() } else { format!("/{}{}", url.authority, url.path) };
        Ok(url.finish::<Self>(serde_json::json!({"path": path}))?.into())
    }
}
