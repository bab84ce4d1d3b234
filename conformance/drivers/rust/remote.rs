//! Remote sources, made with the public constructors.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use dagstack_config::{
    AnySource, ConsulSource, EtcdSource, Format, HttpSource, KubernetesSource, Remote, SqlSource, Tls, UrlSource, host,
};
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WrittenRemote {
    endpoints: Vec<String>,
    address: String,
    url: String,
    table: String,
    namespace: String,
    name: String,
    username: Option<String>,
    password: Option<String>,
    token: Option<String>,
    token_file: Option<PathBuf>,
    api_server: Option<String>,
    datacenter: Option<String>,
    partition: Option<String>,
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    format: Option<Format>,
    headers: BTreeMap<String, String>,
    optional: Option<bool>,
    persist_frozen: Option<bool>,
    poll_interval: Option<f64>,
    timeout: Option<f64>,
    cache: Option<PathBuf>,
    tls: Option<WrittenTls>,
}

#[derive(Clone, Deserialize, serde::Serialize)]
pub struct WrittenTls {
    ca_file: Option<PathBuf>,
    ca_pem: Option<String>,
    cert_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    insecure: Option<bool>,
    server_name: Option<String>,
}

/// Calls a builder's method if the option is there.
pub trait With: Sized {
    fn with<T>(self, option: Option<T>, set: impl FnMut(Self, T) -> Self) -> Self {
        option.into_iter().fold(self, set)
    }
}

impl<B> With for B {}

pub fn seconds(seconds: Option<f64>) -> Option<Duration> {
    seconds.map(Duration::from_secs_f64)
}

impl WrittenTls {
    pub fn build(self) -> Tls {
        Tls::new()
            .with(self.ca_file, Tls::ca_file)
            .with(self.ca_pem, Tls::ca_pem)
            .with(self.cert_file.zip(self.key_file), |tls, (cert, key)| tls.identity(cert, key))
            .with(self.insecure, Tls::insecure)
            .with(self.server_name, Tls::server_name)
    }
}

impl WrittenRemote {
    /// Gives the source and its printed form. A kind that is not named here is read from `written` by the core.
    pub fn build(
        &self,
        kind: &str,
        prefix: &str,
        interpolate: Option<bool>,
        written: &Json,
    ) -> Result<(AnySource, String)> {
        let (token, password) = (self.token.as_ref(), self.password.as_ref());
        Ok(match kind {
            "etcd" => {
                let login = self.username.as_ref().map(|name| password.map(|password| (name, password)));
                let login = login.map(|login| login.context("Rust takes a name and a password together"));
                let source = EtcdSource::new(&self.endpoints, prefix)
                    .with(login.transpose()?, |source, (name, password)| source.login(name, password))
                    .with(self.persist_frozen, EtcdSource::persist_frozen);
                self.finish(source, interpolate)
            }
            "consul" => {
                let source = ConsulSource::new(&self.address, prefix)
                    .with(token, ConsulSource::token)
                    .with(self.token_file.as_ref(), ConsulSource::token_file)
                    .with(Some(&self.namespace).filter(|name| !name.is_empty()), ConsulSource::namespace)
                    .with(self.partition.as_ref(), ConsulSource::partition)
                    .with(self.datacenter.as_ref(), ConsulSource::datacenter);
                self.finish(source, interpolate)
            }
            "sql" => {
                let source = SqlSource::new(&self.url, &self.table)
                    .with(password, SqlSource::password)
                    .with(seconds(self.poll_interval), SqlSource::poll_interval);
                self.finish(source, interpolate)
            }
            "kubernetes" => {
                let source = KubernetesSource::new(&self.namespace, &self.name)
                    .with(self.api_server.as_ref(), KubernetesSource::api_server)
                    .with(token, KubernetesSource::token)
                    .with(self.token_file.as_ref(), KubernetesSource::token_file)
                    .with(self.kubeconfig.as_ref(), KubernetesSource::kubeconfig)
                    .with(self.context.as_ref(), KubernetesSource::context)
                    .with(self.optional, KubernetesSource::optional);
                self.finish(source, interpolate)
            }
            "http" => {
                let source = HttpSource::new(&self.url)
                    .with(self.format, HttpSource::format)
                    .with(token, HttpSource::token)
                    .with(seconds(self.poll_interval), HttpSource::poll_interval);
                let source = self.headers.iter().fold(source, |source, (name, value)| source.header(name, value));
                self.finish(source, interpolate)
            }
            "url" => printed(UrlSource::new(&self.url)),
            _ => printed(host::source_from_options(written.clone())?),
        })
    }

    fn finish<S: std::fmt::Debug>(&self, source: Remote<S>, interpolate: Option<bool>) -> (AnySource, String)
    where
        Remote<S>: Into<AnySource>,
    {
        let source = source
            .with(seconds(self.timeout), Remote::timeout)
            .with(self.cache.as_ref(), Remote::cache)
            .with(interpolate, Remote::interpolate)
            .with(self.tls.clone().map(WrittenTls::build), Remote::tls);
        printed(source)
    }
}

fn printed(source: impl Into<AnySource> + std::fmt::Debug) -> (AnySource, String) {
    let printed = format!("{source:?}\n");
    (source.into(), printed)
}
