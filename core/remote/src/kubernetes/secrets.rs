//! The `k8ssecret` scheme.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::source::{
    Backend, Contents, Credential, Outcome, SecretBackend, ServerUrl, Stored, Tls, check_times, seconds,
};
use dagstack_values::{
    Error, ProcessEnvironment, Result, Value,
    secret::{Address, Miss},
};
use serde::Deserialize;

use super::api::{Access, Api, JSON, check_name};
use crate::net::malformed;

/// Kubernetes Secrets, as `${secret:k8ssecret:[namespace/]name[#key]}`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct KubernetesSecretSource {
    namespace: Option<String>,
    api_server: Option<ServerUrl>,
    token: Option<Credential>,
    token_file: Option<PathBuf>,
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    tls: Tls,
    #[serde(deserialize_with = "seconds")]
    timeout: Duration,
    #[serde(deserialize_with = "seconds")]
    poll_interval: Duration,
}

impl Default for KubernetesSecretSource {
    fn default() -> Self {
        let (namespace, api_server, token, token_file, kubeconfig, context, tls) = Default::default();
        let (timeout, poll_interval) = (Duration::from_secs(5), Duration::from_secs(30));
        KubernetesSecretSource {
            namespace,
            api_server,
            token,
            token_file,
            kubeconfig,
            context,
            tls,
            timeout,
            poll_interval,
        }
    }
}

impl KubernetesSecretSource {
    /// It uses the kubeconfig's current context, or else the pod's service account.
    pub fn new() -> Self {
        Self::default()
    }

    /// The namespace of a reference that names none; the context's or the pod's own by default.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Names the API server. Neither a kubeconfig nor the pod's token and authority are then used.
    pub fn api_server(self, url: impl Into<String>) -> Self {
        Self { api_server: Some(Credential::new(url)), ..self }
    }

    /// Sends a bearer token.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(Credential::new(token)), ..self }
    }

    /// Sends the bearer token that this file holds at the time.
    pub fn token_file(self, path: impl Into<PathBuf>) -> Self {
        Self { token_file: Some(path.into()), ..self }
    }

    /// Reads this kubeconfig, in place of `KUBECONFIG` or `~/.kube/config`.
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        Self { kubeconfig: Some(path.into()), ..self }
    }

    /// Uses this context of the kubeconfig, in place of the current one.
    pub fn context(self, name: impl Into<String>) -> Self {
        Self { context: Some(name.into()), ..self }
    }

    /// Sets the certificates.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// How long a request may take; 5 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often to look for a rotation while the configuration is watched; 30 s by default.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }
}

impl TryFrom<KubernetesSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(source: KubernetesSecretSource) -> Result<Self> {
        Secrets::new(source).map(SecretBackend::of)
    }
}

struct Secrets {
    api: Api,
    source: KubernetesSecretSource,
}

#[derive(Deserialize)]
struct SecretObject {
    metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
}

impl Secrets {
    fn new(mut source: KubernetesSecretSource) -> Result<Secrets> {
        source.namespace.take_if(|namespace| namespace.is_empty());
        check_times(source.timeout, Some(source.poll_interval))?;
        let KubernetesSecretSource { api_server, token, token_file, kubeconfig, context, tls, .. } = &source;
        let access = Access { api_server, token, token_file, kubeconfig, context, tls };
        Ok(Secrets { api: Api::new(access, &ProcessEnvironment)?, source })
    }

    /// `None` if the API says that there is no such Secret.
    fn get(&self, namespace: &str, name: &str) -> Outcome<Option<Stored>> {
        let http = self.api.connect()?;
        let path = format!("/api/v1/namespaces/{namespace}/secrets/{name}");
        let reply = self.api.get(&http, &path, "", JSON, self.source.timeout)?;
        if reply.status() == 404 {
            let complaint = reply.complaint();
            return if complaint.json["details"]["name"].is_string() { Ok(None) } else { Err(complaint.into()) };
        }
        let SecretObject { metadata, data } = reply.json()?;
        let field = |(name, encoded)| {
            let bytes = BASE64_STANDARD.decode::<String>(encoded).map_err(|_| malformed())?;
            Ok((name, String::from_utf8(bytes).map_or(Value::Null, Value::from)))
        };
        let fields = data.into_iter().map(field).collect::<Outcome<_>>()?;
        Ok(Some(Stored {
            contents: Contents::Fields(fields),
            version: Some(metadata.resource_version),
            expires_at: None,
        }))
    }
}

impl Backend for Secrets {
    fn scheme(&self) -> &'static str {
        "k8ssecret"
    }

    fn id(&self) -> String {
        format!("k8ssecret:{}", self.api.endpoint.base())
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.source.poll_interval)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        dagstack_values::secret::built_in::refuse_query("k8ssecret", address)?;
        let (namespace, name) = match address.path.split_once('/') {
            Some((namespace, name)) => (namespace.to_owned(), name),
            None => (
                self.source.namespace.clone().map_or_else(|| self.api.namespace(), Ok).map_err(Miss::misused)?,
                &*address.path,
            ),
        };
        check_name(&namespace).and(check_name(name)).map_err(Miss::misused)?;
        self.get(&namespace, name)?.ok_or_else(|| Miss::Absent(format!("there is no Secret {name} in {namespace}")))
    }
}
