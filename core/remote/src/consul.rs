//! Consul's key-value store, followed with blocking queries.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::{
    source::{
        Credential, Failure, Link, Options, Outcome, Payload, RemoteSource, Server, ServerUrl, Session, SourceSpec,
        invalid,
        keys::{self, Collector},
    },
    task::{Interrupt, Signal},
};
use dagstack_values::{Environment, Map, Result};
use serde_json::json;

use crate::{
    Remote,
    net::{Endpoint, Http, Reply, Request, TlsVariables, escape, escape_path, malformed, read_token, variable},
    url::{FromUrl, QUERY_ADVICE, SourceUrl},
};

/// The longest that Consul lets a query block.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// The most operations that Consul accepts in one transaction.
const OPERATIONS_IN_A_TRANSACTION: usize = 64;
/// The least time between queries, after a burst of two. Each answer is the whole prefix, and keys may change all the time.
const QUERY_INTERVAL: Duration = Duration::from_millis(250);

/// The keys under a prefix in Consul.
pub type ConsulSource = Remote<Consul>;

/// The options that only [`ConsulSource`] has.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consul {
    address: ServerUrl,
    prefix: String,
    token: Option<Credential>,
    datacenter: Option<String>,
    token_file: Option<PathBuf>,
    namespace: Option<String>,
    partition: Option<String>,
}

impl ConsulSource {
    /// `address` is an agent's, such as `http://127.0.0.1:8500`.
    pub fn new(address: impl Into<String>, prefix: impl Into<String>) -> Self {
        Remote::of(Consul { address: Credential::new(address), prefix: prefix.into(), ..Consul::default() })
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

    /// Sends the ACL token that this file holds at the time, unless a token is given.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.server.token_file = Some(path.into());
        self
    }

    /// A namespace of Consul Enterprise.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.server.namespace = Some(namespace.into());
        self
    }

    /// Reads from an admin partition of Consul Enterprise.
    pub fn partition(mut self, partition: impl Into<String>) -> Self {
        self.server.partition = Some(partition.into());
        self
    }

    /// The same source, over TLS if its address leaves that open and the variables of Consul's own tools ask for it.
    fn secured(&self, environment: &dyn Environment) -> Self {
        let mut source = self.clone();
        TlsVariables::CONSUL.secure(&mut source.server.address.0, &mut source.options.tls, environment);
        source
    }
}

impl RemoteSource for ConsulSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        let Remote { server: mut consul, options } = self.secured(environment);
        consul.token_file = consul.token_file.map(|path| std::path::absolute(&path).unwrap_or(path));
        consul.namespace.take_if(|name| name.is_empty());
        consul.partition.take_if(|name| name.is_empty());
        let endpoint = Endpoint::parse(&consul.address.0, &options.tls)?;
        let folder = keys::folder(consul.prefix.trim_start_matches('/'));
        let escaped = escape_path(&folder).ok_or_else(|| invalid("a prefix cannot hold '.' or '..' as a level"))?;
        Link::new(Agent { endpoint, folder, escaped, consul, seen: ArcSwap::default() }, &options)
    }
}

impl FromUrl for ConsulSource {
    const SCHEMES: &[&str] = &["consul"];
    const ALIASES: &[&str] = &["consul+http", "consul+https"];

    fn from_url(mut url: SourceUrl<'_>) -> Result<SourceSpec> {
        let environment = url.environment;
        // As in Consul's own client, the file wins over the variable unless it is empty.
        let token_file = variable(environment, "CONSUL_HTTP_TOKEN_FILE");
        let is_empty = |path: &String| read_token(path.as_ref()).is_ok_and(|token| token.0.trim().is_empty());
        url.default("token_file", token_file.filter(|path| !is_empty(path)));
        if !url.options.contains_key("token_file") {
            url.default("token", variable(environment, "CONSUL_HTTP_TOKEN"));
        }
        url.default_tls(&TlsVariables::CONSUL);
        for parameter in url.query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("dc", name)) => url.add("datacenter", name)?,
                Some(("ns", name)) => url.add("namespace", name)?,
                Some(("partition", name)) => url.add("partition", name)?,
                _ => return Err(invalid(format!("consul:// takes only ?dc=NAME, ns and partition; {QUERY_ADVICE}"))),
            }
        }
        url.default("namespace", variable(environment, "CONSUL_NAMESPACE"));
        url.default("partition", variable(environment, "CONSUL_PARTITION"));
        let login = variable(environment, "CONSUL_HTTP_AUTH").filter(|_| !url.authority.contains('@')).map(|login| {
            let (user, password) = login.split_once(':').unwrap_or((&login, ""));
            format!("{}:{}@", escape(user), escape(password))
        });
        let address = format!("{}{}{}", url.transport, login.unwrap_or_default(), url.authority);
        let named = json!({"address": address, "prefix": url.path});
        Ok(url.finish::<Self>(named)?.secured(environment).into())
    }
}

impl Consul {
    /// The parameters that say where the keys are, with each value spelt by `spell`.
    fn scope(&self, spell: fn(&str) -> String) -> Vec<String> {
        let parameters = [("dc", &self.datacenter), ("ns", &self.namespace), ("partition", &self.partition)];
        parameters.iter().filter_map(|(name, value)| Some(format!("{name}={}", spell(value.as_ref()?)))).collect()
    }
}

struct Agent {
    endpoint: Endpoint,
    folder: String,
    escaped: String,
    consul: Consul,
    /// The last content that any session read.
    seen: ArcSwap<Map>,
}

impl Server for Agent {
    fn id(&self) -> String {
        let scope = self.consul.scope(str::to_owned).join("&");
        format!("consul:{}/{}{}{scope}", self.endpoint.base(), self.folder, if scope.is_empty() { "" } else { "?" })
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let http = Http::new(&options.tls, std::slice::from_ref(&self.endpoint), false)?;
        let (options, keys) = (options.clone(), Map::default());
        Ok(Box::new(Query { agent: self, http, options, index: 0, keys, rested_at: Instant::now() }))
    }
}

struct Query {
    agent: Arc<Agent>,
    http: Http,
    options: Options,
    index: u64,
    keys: Map,
    /// When the queries so far would have ended, had one been sent in each [`QUERY_INTERVAL`].
    rested_at: Instant,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    key: String,
    value: Option<String>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Aborted {
    errors: Vec<FailedOperation>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FailedOperation {
    op_index: usize,
    what: String,
}

impl Query {
    fn request(&self, path: &str, query: &str, timeout: Duration) -> Outcome<Request> {
        let Agent { endpoint, consul, .. } = &*self.agent;
        let token = match (&consul.token, &consul.token_file) {
            (None, Some(file)) => Some(read_token(file)?),
            (token, _) => token.clone(),
        };
        let query = [vec![format!("?{query}")], consul.scope(escape)].concat().join("&");
        let request = Request::get(endpoint.at(path, &query), timeout);
        Ok(request.basic_login().credential("X-Consul-Token", "", token.as_ref()))
    }

    fn get(&self, key: &str, query: &str, timeout: Duration) -> Outcome<Reply> {
        let reply = self.http.send(self.request(&format!("/v1/kv/{key}"), query, timeout)?)?;
        if reply.status() != 500 {
            return Ok(reply);
        }
        // Recent servers answer 500 to a key that they find invalid, and no later try would succeed.
        Err(match reply.complaint().into() {
            Failure::Unreachable(message) if message.contains("invalid key name") => Failure::Refused(message),
            failure => failure,
        })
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

    /// A list leaves out the keys that the token may not read, and does not say so. Only a read of one key gets an error.
    fn check_access(&self) -> Outcome<()> {
        let key = self.agent.escaped.as_str();
        let reply = self.get(if key.is_empty() { "-" } else { key }, "", self.options.timeout)?;
        if matches!(reply.status(), 200 | 404) { Ok(()) } else { Err(reply.complaint().into()) }
    }

    /// Tells keys that were deleted from keys that a new rule hides, which an older server does not, nor any
    /// server to a request with no token. A check of a key's index writes nothing, and gets an error if the key is hidden.
    fn check_deleted(&self, names: &[&str]) -> Outcome<()> {
        for names in names.chunks(OPERATIONS_IN_A_TRANSACTION) {
            let Agent { folder, consul: Consul { namespace, partition, .. }, .. } = &*self.agent;
            let check = |name| {
                let mut check = json!({"Verb": "check-index", "Key": format!("{folder}{name}")});
                // A transaction takes these from each operation, and not from the query.
                for (field, value) in [("Namespace", namespace), ("Partition", partition)] {
                    value.iter().for_each(|value| check[field] = json!(value));
                }
                json!({"KV": check})
            };
            let checks: Vec<_> = names.iter().map(check).collect();
            let reply =
                self.http.send(self.request("/v1/txn", "", self.options.timeout)?.method("PUT").json(&checks))?;
            // A gateway may let only reads through, and that must not hold back every delete.
            if reply.status() != 409 {
                match Failure::from(reply.complaint()) {
                    failure @ Failure::Unreachable(_) => return Err(failure),
                    _ => continue,
                }
            }
            let Aborted { errors } = serde_json::from_slice(&reply.bytes()?).map_err(|_| malformed())?;
            if let Some(error) = errors.iter().find(|error| error.what.contains("Permission denied")) {
                let name = names.get(error.op_index).ok_or_else(malformed)?;
                return Err(Failure::Denied(format!("the token may no longer read the key '{name}'")));
            }
        }
        Ok(())
    }

    fn accept(&mut self, keys: Map) -> Outcome<Payload> {
        let seen = self.agent.seen.load_full();
        let gone: Vec<&str> = seen.iter().map(|(name, _)| name).filter(|name| keys.get(name).is_none()).collect();
        if !gone.is_empty() {
            self.check_access()?;
            self.check_deleted(&gone)?;
        }
        self.agent.seen.store(Arc::new(keys.clone()));
        self.keys = keys.clone();
        Ok(Payload::Keys(keys))
    }
}

impl Session for Query {
    fn read(&mut self) -> Outcome<Payload> {
        // Otherwise a new leader answers while it replays its log, with old keys or none.
        let keys = self.list("recurse&consistent", self.options.timeout)?;
        self.check_access()?;
        self.accept(keys)
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if !signal.sleep(self.rested_at.saturating_duration_since(Instant::now() + QUERY_INTERVAL)) {
            return Ok(None);
        }
        self.rested_at = self.rested_at.max(Instant::now()) + QUERY_INTERVAL;
        let wait = self.options.idle_time().min(LONGEST_WAIT);
        let query = format!("recurse&index={}&wait={}ms", self.index, wait.as_millis());
        let index = self.index;
        let keys = self.list(&query, wait + wait / 16 + self.options.timeout)?;
        // Every write in the datacenter moves the index of a prefix that is empty.
        if keys == self.keys && (self.index == index || keys.is_empty()) {
            return Ok(None);
        }
        if self.index < index { self.read().map(Some) } else { self.accept(keys).map(Some) }
    }

    fn revision(&self) -> Option<String> {
        Some(self.index.to_string())
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
