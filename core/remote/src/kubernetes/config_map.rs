//! One ConfigMap as a layer, followed by list and watch.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::{
    source::{
        Credential, Failure, Link, Options, Outcome, Payload, RemoteSource, Server, ServerUrl, Session, SourceSpec,
        invalid, keys::Collector,
    },
    task::{Interrupt, Signal},
};
use dagstack_values::{Environment, Result};
use serde::Deserialize;

use super::api::{Access, Api, check_name, own_namespace};
use crate::{
    Remote,
    net::{Http, Line, Lines, escape, malformed},
    url::{FromUrl, SourceUrl},
};

/// A ConfigMap, read through the API.
pub type KubernetesSource = Remote<Kubernetes>;

/// The options that only [`KubernetesSource`] has.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kubernetes {
    #[serde(default)]
    namespace: String,
    name: String,
    api_server: Option<ServerUrl>,
    token: Option<Credential>,
    token_file: Option<PathBuf>,
    #[serde(default)]
    optional: bool,
}

impl KubernetesSource {
    /// An empty `namespace` is the pod's own. In a pod, it uses the service account.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Remote::of(Kubernetes { namespace: namespace.into(), name: name.into(), ..Kubernetes::default() })
    }

    /// Names the API server. The pod's token and authority are then not used.
    pub fn api_server(mut self, url: impl Into<String>) -> Self {
        self.server.api_server = Some(Credential::new(url));
        self
    }

    /// Sends a bearer token.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.server.token = Some(Credential::new(token));
        self
    }

    /// Sends the bearer token that this file holds at the time.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.server.token_file = Some(path.into());
        self
    }

    /// Reads a ConfigMap that does not exist as an empty layer, and not as an error.
    pub fn optional(mut self, optional: bool) -> Self {
        self.server.optional = optional;
        self
    }
}

impl RemoteSource for KubernetesSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        let Kubernetes { namespace, name, api_server, token, token_file, optional } = &self.server;
        let api = Api::new(Access { api_server, token, token_file, tls: &self.options.tls }, environment)?;
        let namespace = if namespace.is_empty() { own_namespace().map_err(invalid)? } else { namespace.clone() };
        check_name(&namespace).and(check_name(name)).map_err(invalid)?;
        Link::new(Named { api, namespace, name: name.clone(), is_optional: *optional }, &self.options)
    }
}

impl FromUrl for KubernetesSource {
    const SCHEMES: &[&str] = &["kubernetes"];
    const ALIASES: &[&str] = &["k8s"];

    fn from_url(mut url: SourceUrl<'_>) -> Result<SourceSpec> {
        url.refuse_query()?;
        url.switch("optional")?;
        let named = serde_json::json!({"namespace": url.authority, "name": url.path.trim_matches('/')});
        Ok(url.finish::<Self>(named)?.into())
    }
}

struct Named {
    api: Api,
    namespace: String,
    name: String,
    is_optional: bool,
}

impl Named {
    fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps", self.namespace)
    }

    /// A role that is limited to this name allows a request only with this.
    fn selector(&self) -> String {
        format!("?fieldSelector=metadata.name%3D{}", self.name)
    }
}

impl Server for Named {
    fn id(&self) -> String {
        format!("kubernetes:{}/{}", self.namespace, self.name)
    }

    /// The id includes the API server, since another cluster may have the same names.
    fn cache_id(&self) -> String {
        format!("{} {}", self.id(), self.api.endpoint.base())
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let http = Http::new(&self.api.tls, std::slice::from_ref(&self.api.endpoint), false)?;
        Ok(Box::new(Watch { server: self, http, options: options.clone(), version: String::new(), stream: None }))
    }
}

struct Watch {
    server: Arc<Named>,
    http: Http,
    options: Options,
    version: String,
    /// The open watch, and the time at which the server is to end it.
    stream: Option<(Lines, Instant)>,
}

#[derive(Deserialize)]
struct Listed {
    metadata: Metadata,
    items: Vec<ConfigMap>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConfigMap {
    metadata: Metadata,
    data: BTreeMap<String, String>,
    binary_data: BTreeMap<String, String>,
    /// The object of an `ERROR` event has a status in place of the rest.
    code: u16,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    object: ConfigMap,
}

impl Watch {
    fn watch(&self) -> Outcome<(Lines, Instant)> {
        // The server ends the watch after this time, which shows that the connection is alive.
        let seconds = self.options.idle_time().as_secs().max(1);
        let (lifetime, version) = (Duration::from_secs(seconds), escape(&self.version));
        let (path, selector, timeout) = (self.server.path(), self.server.selector(), self.options.timeout);
        let query =
            format!("{selector}&watch=1&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}");
        let request = self.server.api.request(&path, &query, timeout)?.streaming(lifetime + timeout);
        let end = Instant::now() + lifetime;
        Ok((self.http.send(request)?.lines()?, end))
    }

    fn payload(&self, found: Option<ConfigMap>) -> Outcome<Payload> {
        let absent = || Failure::Refused("there is no such ConfigMap".into());
        let config_map = found.or_else(|| self.server.is_optional.then(ConfigMap::default)).ok_or_else(absent)?;
        let mut keys = Collector::default();
        for (name, text) in &config_map.data {
            keys.add(name.as_bytes(), text.as_bytes())?;
        }
        for (name, encoded) in &config_map.binary_data {
            keys.add(name.as_bytes(), &BASE64_STANDARD.decode(encoded).map_err(|_| malformed())?)?;
        }
        keys.finish().map(Payload::Keys)
    }
}

impl Session for Watch {
    fn read(&mut self) -> Outcome<Payload> {
        self.stream = None;
        let Watch { server, http, options, .. } = &*self;
        let mut listed: Listed = server.api.get(http, &server.path(), &server.selector(), options.timeout)?.json()?;
        if listed.metadata.resource_version.is_empty() {
            return Err(malformed());
        }
        self.version = listed.metadata.resource_version;
        self.payload(listed.items.pop())
    }

    fn wait(&mut self, _: &Signal) -> Outcome<Option<Payload>> {
        let (mut lines, end) = self.stream.take().map_or_else(|| self.watch(), Ok)?;
        let Event { kind, object } = match lines.next_json()? {
            Line::Value(event) => event,
            Line::Silence => return Err(Failure::silence()),
            Line::End if Instant::now() >= end => return Ok(None),
            // The server may come back from a backup, and a watch from a version in its future would wait silently.
            Line::End => return Err(Failure::Unreachable("the server ended the watch".into())),
        };
        match &*kind {
            // The server no longer has the changes since our version.
            "ERROR" if object.code == 410 => return self.read().map(Some),
            "ERROR" => return Err(Failure::Unreachable(format!("the server ended the watch with {}", object.code))),
            _ if object.metadata.resource_version.is_empty() => return Err(malformed()),
            _ => self.version.clone_from(&object.metadata.resource_version),
        }
        self.stream = Some((lines, end));
        match &*kind {
            "ADDED" | "MODIFIED" => self.payload(Some(object)).map(Some),
            "DELETED" => self.payload(None).map(Some),
            _ => Ok(None),
        }
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
