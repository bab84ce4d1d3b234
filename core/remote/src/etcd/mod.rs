//! etcd, through its gRPC API.

mod client;
mod keyspace;
mod mirror;
mod wire;

use std::sync::Arc;

use dagstack_engine::source::{
    Credential, Link, Options, Outcome, RemoteSource, Server, ServerUrl, Session, SourceSpec, invalid, keys,
};
use dagstack_values::{Environment, Result};
pub use keyspace::{Keyspace, Op};
use serde_json::json;

use crate::{
    Remote,
    net::{Endpoint, TlsVariables, has_https, variable},
    url::{FromUrl, SourceUrl},
};

/// The keys under a prefix in etcd.
pub type EtcdSource = Remote<Etcd>;

/// The options that only [`EtcdSource`] has.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Etcd {
    endpoints: Vec<ServerUrl>,
    prefix: String,
    /// The user to log in as.
    username: Option<String>,
    /// That user's password.
    password: Option<Credential>,
    #[serde(default)]
    persist_frozen: bool,
}

impl EtcdSource {
    /// `endpoints` are the members' client URLs, such as `http://127.0.0.1:2379`.
    pub fn new(endpoints: impl IntoIterator<Item = impl Into<String>>, prefix: impl Into<String>) -> Self {
        let endpoints = endpoints.into_iter().map(Credential::new).collect();
        Remote::of(Etcd { endpoints, prefix: prefix.into(), username: None, password: None, persist_frozen: false })
    }

    /// Logs in, and again whenever the token expires.
    pub fn login(mut self, username: impl Into<String>, password: impl Into<String>) -> Self {
        (self.server.username, self.server.password) = (Some(username.into()), Some(Credential::new(password)));
        self
    }

    /// Writes each frozen key's start-up value if etcd has none, so that every process agrees on it.
    pub fn persist_frozen(mut self, persist_frozen: bool) -> Self {
        self.server.persist_frozen = persist_frozen;
        self
    }

    /// The same source, over TLS where an endpoint leaves that open and either another endpoint or the variables of
    /// `etcdctl` ask for it.
    #[doc(hidden)]
    pub fn secured(&self, environment: &dyn Environment) -> Self {
        let mut source = self.clone();
        source.server.endpoints = self.members().map(Credential::new).collect();
        let has_secure_member = self.members().any(has_https);
        for Credential(member) in &mut source.server.endpoints {
            TlsVariables::ETCD.secure(member, &mut source.options.tls, environment);
            if has_secure_member && !member.contains("://") {
                *member = format!("https://{}", member.trim());
            }
        }
        source
    }

    fn members(&self) -> impl Iterator<Item = &str> {
        self.server.endpoints.iter().flat_map(|endpoint| endpoint.0.split(','))
    }

    fn cluster(&self) -> Result<Cluster> {
        let Etcd { prefix, username, password, persist_frozen, .. } = self.server.clone();
        let members =
            self.members().map(|member| Endpoint::parse(member, &self.options.tls)).collect::<Result<Vec<_>>>()?;
        let login = match (username, password) {
            (Some(username), Some(password)) => Some((username, password)),
            (None, None) => members.iter().find_map(|member| member.login.clone()),
            _ => return Err(invalid("etcd takes a username and a password together")),
        };
        if members.is_empty() {
            return Err(invalid("etcd needs at least one endpoint"));
        }
        Ok(Cluster { members, folder: keys::folder(&prefix), login, persist_frozen })
    }
}

impl RemoteSource for EtcdSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        let source = self.secured(environment);
        Link::new(source.cluster()?, &source.options)
    }
}

impl FromUrl for EtcdSource {
    const SCHEMES: &[&str] = &["etcd"];
    const ALIASES: &[&str] = &["etcd+http", "etcd+https"];

    fn from_url(mut url: SourceUrl<'_>) -> Result<SourceSpec> {
        url.refuse_query()?;
        url.switch("persist_frozen")?;
        let environment = url.environment;
        if let Some(user) = variable(environment, "ETCDCTL_USER").filter(|_| !url.authority.contains('@')) {
            let (name, password) =
                user.split_once(':').map_or((&*user, None), |(name, password)| (name, Some(password)));
            url.default("username", Some(name.into()));
            url.default("password", password.map(str::to_owned).or_else(|| variable(environment, "ETCDCTL_PASSWORD")));
        }
        url.default_tls(&TlsVariables::ETCD);
        let endpoints: Vec<_> = url.authority.split(',').map(|member| format!("{}{member}", url.transport)).collect();
        let named = json!({"endpoints": endpoints, "prefix": url.path});
        Ok(url.finish::<Self>(named)?.secured(environment).into())
    }
}

#[derive(Clone)]
struct Cluster {
    members: Vec<Endpoint>,
    folder: String,
    login: Option<(String, Credential)>,
    persist_frozen: bool,
}

impl Cluster {
    fn key(&self, name: &str) -> Vec<u8> {
        format!("{}{name}", self.folder).into()
    }
}

impl Server for Cluster {
    fn id(&self) -> String {
        let members: Vec<String> = self.members.iter().map(Endpoint::base).collect();
        let separator = if self.folder.starts_with('/') { "" } else { " " };
        format!("etcd:{}{separator}{}", members.join(","), self.folder).trim_end().into()
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        Ok(Box::new(mirror::Mirror::new(client::Client::new(self, options)?)))
    }

    fn persists_frozen(&self) -> bool {
        self.persist_frozen
    }
}
