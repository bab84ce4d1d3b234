//! One ConfigMap as a layer, followed by list and watch.

use std::{
    collections::BTreeMap,
    ops::Range,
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

use super::api::{Access, Api, JSON, check_name};
use crate::{
    Remote,
    net::{Http, Line, Lines, escape, malformed},
    url::{FromUrl, SourceUrl},
};

/// How many seconds a watch lasts. They vary so that clients which started together do not renew together.
const WATCH_SECONDS: Range<u64> = 300..600;
/// A watch that ends sooner than this, with no event, is a failure.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// Asks for the objects without their data. A server that cannot leave that out sends them whole.
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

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
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
}

impl KubernetesSource {
    /// It uses the kubeconfig's current context, or else the pod's service account. An empty `namespace` is theirs.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Remote::of(Kubernetes { namespace: namespace.into(), name: name.into(), ..Kubernetes::default() })
    }

    /// Names the API server. Neither a kubeconfig nor the pod's token and authority are then used.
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

    /// Reads this kubeconfig, in place of `KUBECONFIG` or `~/.kube/config`.
    pub fn kubeconfig(mut self, path: impl Into<PathBuf>) -> Self {
        self.server.kubeconfig = Some(path.into());
        self
    }

    /// Uses this context of the kubeconfig, in place of the current one.
    pub fn context(mut self, name: impl Into<String>) -> Self {
        self.server.context = Some(name.into());
        self
    }
}

impl RemoteSource for KubernetesSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        let Kubernetes { namespace, name, api_server, token, token_file, optional, kubeconfig, context } = &self.server;
        let api = Api::new(
            Access { api_server, token, token_file, kubeconfig, context, tls: &self.options.tls },
            environment,
        )?;
        let namespace = if namespace.is_empty() { api.namespace().map_err(invalid)? } else { namespace.clone() };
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
        let (http, options) = (self.api.connect()?, options.clone());
        let (version, held, stream) = Default::default();
        Ok(Box::new(Watch { server: self, http, options, version, held, heard_at: Some(Instant::now()), stream }))
    }
}

struct Watch {
    server: Arc<Named>,
    http: Http,
    options: Options,
    /// Where a watch resumes.
    version: String,
    /// The version of the ConfigMap that was last read, if there was one.
    held: Option<String>,
    /// When the server last showed that nothing has been missed. `None` after a silence.
    heard_at: Option<Instant>,
    stream: Option<Stream>,
}

struct Stream {
    lines: Lines,
    /// An end before this time is a failure, unless an event has come.
    earliest_end: Option<Instant>,
    /// A watch that is still open at this time has lost its connection.
    latest_end: Instant,
}

#[derive(Deserialize)]
struct Listed {
    metadata: Metadata,
    /// A list of metadata has null here when it is empty.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<ConfigMap>>,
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
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    retry_after_seconds: u64,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    object: ConfigMap,
}

impl Watch {
    /// How long a watch may be silent before the ConfigMap's version is checked.
    fn quiet_time(&self) -> Duration {
        self.options.idle_time() * 2
    }

    /// The list's version, and the ConfigMap if there is one.
    fn list(&self, accept: &str) -> Outcome<(String, Option<ConfigMap>)> {
        let Watch { server, http, options, .. } = self;
        let reply = server.api.get(http, &server.path(), &server.selector(), accept, options.timeout)?;
        let Listed { metadata, items } = reply.json()?;
        if metadata.resource_version.is_empty() {
            return Err(malformed());
        }
        Ok((metadata.resource_version, items.unwrap_or_default().pop()))
    }

    /// Whether the ConfigMap is as it was. A watch is silent too on a dead connection, and on a server that has come
    /// back from a backup.
    fn confirm(&mut self) -> Outcome<bool> {
        let (_, found) = self.list(ONLY_METADATA)?;
        self.heard_at = Some(Instant::now());
        Ok(found.map(|found| found.metadata.resource_version) == self.held)
    }

    /// `None` if the server asks for a pause.
    fn watch(&self) -> Outcome<Option<Stream>> {
        let (seconds, version) = (fastrand::u64(WATCH_SECONDS), escape(&self.version));
        let (path, selector, timeout) = (self.server.path(), self.server.selector(), self.options.timeout);
        let query =
            format!("{selector}&watch=1&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}");
        let request = self.server.api.request(&path, &query, JSON, timeout)?.streaming(self.quiet_time());
        let began = Instant::now();
        let Some(reply) = self.server.api.send(&self.http, request)? else { return Ok(None) };
        let latest_end = began + Duration::from_secs(seconds) + timeout;
        Ok(Some(Stream { lines: reply.lines()?, earliest_end: Some(began + SHORTEST_WATCH), latest_end }))
    }

    /// `None` if the watch is silent, has ended or has been turned away. The next call resumes it.
    fn next_event(&mut self) -> Outcome<Option<Event>> {
        let open = self.stream.take().filter(|stream| Instant::now() < stream.latest_end);
        let Some(mut stream) = open.map_or_else(|| self.watch(), |open| Ok(Some(open)))? else { return Ok(None) };
        let event = match stream.lines.next_json()? {
            Line::Value(event) => Some(event),
            Line::Silence => None,
            Line::End if stream.earliest_end.is_some_and(|earliest| Instant::now() < earliest) => {
                return Err(Failure::Unreachable("the server ended the watch".into()));
            }
            Line::End => return Ok(None),
        };
        self.stream = Some(Stream { earliest_end: None, ..stream });
        self.heard_at.take_if(|_| event.is_none());
        Ok(event)
    }

    fn payload(&mut self, found: Option<ConfigMap>) -> Outcome<Payload> {
        self.held = found.as_ref().map(|found| found.metadata.resource_version.clone());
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
        let (version, found) = self.list(JSON)?;
        (self.version, self.heard_at) = (version, Some(Instant::now()));
        self.payload(found)
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if let Some((failure, pause)) = self.server.api.pause.left().filter(|_| self.stream.is_none()) {
            // A pause may hide a change for no longer than a silence may.
            if pause > self.quiet_time() {
                return Err(failure);
            }
            signal.sleep(pause);
            return Ok(None);
        }
        if self.heard_at.is_none_or(|heard_at| heard_at.elapsed() >= self.quiet_time()) && !self.confirm()? {
            return self.read().map(Some);
        }
        let Some(Event { kind, object }) = self.next_event()? else { return Ok(None) };
        match &*kind {
            // The server no longer has the changes since our version.
            "ERROR" if object.code == 410 => return self.read().map(Some),
            "ERROR" => {
                let failure = Failure::Unreachable(format!("the server ended the watch with {}", object.code));
                if object.code != 429 {
                    return Err(failure);
                }
                self.stream = None;
                self.server.api.back_off(failure, Duration::from_secs(object.details.retry_after_seconds.max(1)));
                return Ok(None);
            }
            _ if object.metadata.resource_version.is_empty() => return Err(malformed()),
            _ => self.version.clone_from(&object.metadata.resource_version),
        }
        self.heard_at = Some(Instant::now());
        match &*kind {
            "ADDED" | "MODIFIED" => self.payload(Some(object)).map(Some),
            "DELETED" => self.payload(None).map(Some),
            _ => Ok(None),
        }
    }

    fn revision(&self) -> Option<String> {
        self.held.clone()
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
