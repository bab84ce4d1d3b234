//! Consul's key-value store, followed with blocking queries.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    Credential, Failure, Link, Options, Outcome, Payload, Remote, Server, Session, invalid,
    keys::{self, Collector},
    net::{Endpoint, Http, Reply, Request, escape, escape_path, malformed},
};
use crate::{
    Map, Result,
    task::{Interrupt, Signal},
};

/// Consul's own cap.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// The keys under a prefix in Consul.
pub type ConsulSource = Remote<Consul>;

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consul {
    address: Credential,
    prefix: String,
    token: Option<Credential>,
    datacenter: Option<String>,
}

impl ConsulSource {
    /// `address` is an agent's, such as `http://127.0.0.1:8500`.
    pub fn new(address: impl Into<String>, prefix: impl Into<String>) -> Self {
        Remote::of(Consul { address: Credential::new(address), prefix: prefix.into(), token: None, datacenter: None })
    }

    /// An ACL token that may read the whole prefix.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.server.token = Some(Credential::new(token));
        self
    }

    /// Reads from another datacenter than the agent's.
    pub fn datacenter(mut self, datacenter: impl Into<String>) -> Self {
        self.server.datacenter = Some(datacenter.into());
        self
    }

    pub(crate) fn link(&self) -> Result<Link> {
        let endpoint = Endpoint::parse(&self.server.address.0, &self.options.tls)?;
        let folder = keys::folder(self.server.prefix.trim_start_matches('/'));
        let escaped = escape_path(&folder).ok_or_else(|| invalid("a prefix cannot hold '.' or '..' as a level"))?;
        Link::new(Agent { endpoint, folder, escaped, consul: self.server.clone() }, &self.options)
    }
}

struct Agent {
    endpoint: Endpoint,
    folder: String,
    escaped: String,
    consul: Consul,
}

impl Server for Agent {
    fn id(&self) -> String {
        let datacenter = self.consul.datacenter.as_ref().map(|name| format!("?dc={name}")).unwrap_or_default();
        format!("consul:{}/{}{datacenter}", self.endpoint.base(), self.folder)
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let http = Http::new(&options.tls, std::slice::from_ref(&self.endpoint), false)?;
        Ok(Box::new(Query { agent: self, http, options: options.clone(), index: 0, keys: Map::default() }))
    }
}

struct Query {
    agent: Arc<Agent>,
    http: Http,
    options: Options,
    index: u64,
    keys: Map,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    key: String,
    value: Option<String>,
}

impl Query {
    fn get(&self, key: &str, query: &str, timeout: Duration) -> Outcome<Reply> {
        let Agent { endpoint, consul, .. } = &*self.agent;
        let datacenter = consul.datacenter.as_ref().map(|name| format!("&dc={}", escape(name))).unwrap_or_default();
        let request = Request::get(endpoint.at(&format!("/v1/kv/{key}"), &format!("?{query}{datacenter}")), timeout);
        self.http.send(request.basic_login().credential("X-Consul-Token", "", consul.token.as_ref()))
    }

    fn list(&mut self, query: &str, timeout: Duration) -> Outcome<Map> {
        let reply = self.get(&self.agent.escaped, query, timeout)?;
        if reply.header("X-Consul-Results-Filtered-By-ACLs") == Some("true") {
            return Err(Failure::Denied("the token may read only some of the keys under the prefix".into()));
        }
        let index: Option<u64> = reply.header("X-Consul-Index").and_then(|index| index.parse().ok());
        let pairs: Vec<Pair> = if reply.status() == 404 && index.is_some() { Vec::new() } else { reply.json()? };
        // An index of 0 would never block. One that has fallen is taken too, as this reply is the whole content.
        self.index = index.ok_or_else(malformed)?.max(1);
        let mut keys = Collector::default();
        for Pair { key, value } in pairs {
            let name = key.strip_prefix(&self.agent.folder).ok_or_else(malformed)?;
            keys.add(name.as_bytes(), &BASE64_STANDARD.decode(value.unwrap_or_default()).map_err(|_| malformed())?)?;
        }
        keys.finish()
    }

    /// A list leaves out in silence what the token may not read. Only a read of one key is refused aloud.
    fn check_access(&self) -> Outcome<()> {
        let key = self.agent.escaped.as_str();
        let reply = self.get(if key.is_empty() { "-" } else { key }, "", self.options.timeout)?;
        if matches!(reply.status(), 200 | 404) { Ok(()) } else { Err(reply.complaint().into()) }
    }
}

impl Session for Query {
    fn read(&mut self) -> Outcome<Payload> {
        // Otherwise a new leader answers while it replays its log, with old keys or none.
        self.keys = self.list("recurse&consistent", self.options.timeout)?;
        self.check_access()?;
        Ok(Payload::Keys(self.keys.clone()))
    }

    fn wait(&mut self, _: &Signal) -> Outcome<Option<Payload>> {
        let wait = self.options.idle_time().min(LONGEST_WAIT);
        let query = format!("recurse&index={}&wait={}ms", self.index, wait.as_millis());
        let index = self.index;
        let keys = self.list(&query, wait + wait / 16 + self.options.timeout)?;
        if keys == self.keys {
            return Ok(None);
        }
        if self.index < index {
            return self.read().map(Some);
        }
        if self.keys.iter().any(|(name, _)| keys.get(name).is_none()) {
            self.check_access()?;
        }
        self.keys = keys.clone();
        Ok(Some(Payload::Keys(keys)))
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
