//! Reads, transactions and leases below a prefix, from any thread.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Cluster, EtcdSource,
    client::{Answer, Client},
    mirror::Mirror,
    wire::{Header, Number, Pair, encode},
};
use crate::{
    Map,
    remote::{Options, Outcome, Payload, Server, Session, net::malformed},
    sync::{PerProcess, lock},
};

/// Clients that are kept, each with its connection and token.
const IDLE_CLIENTS: usize = 16;

pub(crate) struct Keyspace {
    cluster: Arc<Cluster>,
    options: Options,
    idle: PerProcess<Mutex<Vec<Client>>>,
}

pub(crate) enum Op {
    Put(String, Vec<u8>),
    /// The key goes when the lease ends.
    Lend(String, u64),
    Delete(String),
}

#[derive(Deserialize)]
struct Transacted {
    #[serde(rename = "header")]
    _header: Header,
    #[serde(default)]
    succeeded: bool,
    #[serde(default)]
    responses: Vec<Response>,
}

#[derive(Deserialize)]
struct Response {
    #[serde(default)]
    response_range: Found,
}

#[derive(Default, Deserialize)]
struct Found {
    #[serde(default)]
    kvs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Granted {
    #[serde(rename = "ID")]
    id: Number,
}

impl Keyspace {
    pub fn new(source: &EtcdSource) -> crate::Result<Keyspace> {
        let options = Options { tls: source.options.tls.clone().anchored(), ..source.options.clone() };
        Ok(Keyspace { cluster: Arc::new(source.cluster()?), options, idle: PerProcess::default() })
    }

    pub fn id(&self) -> String {
        self.cluster.id()
    }

    /// At one revision, unless together they are more than the gateway passes on.
    pub fn get(&self, names: &[String]) -> Outcome<Vec<Option<Vec<u8>>>> {
        let reads: Vec<Value> = names.iter().map(|name| json!({"request_range": {"key": self.key(name)}})).collect();
        match self.call::<Transacted>("/v3/kv/txn", &json!({"success": reads}))? {
            Ok(done) if done.responses.len() == names.len() => Ok(done
                .responses
                .into_iter()
                .map(|mut response| Some(response.response_range.kvs.pop()?.value.0))
                .collect()),
            Ok(_) => Err(malformed()),
            Err(complaint) if names.len() == 1 => Err(complaint.into()),
            Err(_) => Ok(names
                .chunks(names.len().div_ceil(2))
                .map(|half| self.get(half))
                .collect::<Outcome<Vec<_>>>()?
                .concat()),
        }
    }

    /// Does all of `ops` if each guard's key has that value, or with `None` does not exist, and says whether it did.
    pub fn commit(&self, guards: &[(String, Option<Vec<u8>>)], ops: &[Op]) -> Outcome<bool> {
        let guard = |(name, value): &(String, Option<Vec<u8>>)| match value {
            Some(value) => json!({"key": self.key(name), "target": "VALUE", "result": "EQUAL", "value": encode(value)}),
            None => json!({"key": self.key(name), "target": "CREATE", "result": "EQUAL", "create_revision": "0"}),
        };
        let op = |op: &Op| match op {
            Op::Put(name, value) => json!({"request_put": {"key": self.key(name), "value": encode(value)}}),
            Op::Lend(name, lease) => json!({"request_put": {"key": self.key(name), "lease": lease.to_string()}}),
            Op::Delete(name) => json!({"request_delete_range": {"key": self.key(name)}}),
        };
        let request = json!({"compare": guards.iter().map(guard).collect::<Vec<_>>(), "success": ops.iter().map(op).collect::<Vec<_>>()});
        Ok(self.call::<Transacted>("/v3/kv/txn", &request)??.succeeded)
    }

    /// Every key in a folder, by the rest of its name.
    pub fn read(&self, folder: &str) -> Outcome<Map> {
        let mut client = self.client()?;
        client.cluster = self.inside(folder);
        let mut mirror = Mirror::new(client);
        let Payload::Keys(keys) = mirror.read()? else { return Err(malformed()) };
        self.keep(mirror.into_client());
        Ok(keys)
    }

    /// Reads a folder, and waits for its changes.
    pub fn session(&self, folder: &str) -> Outcome<Box<dyn Session>> {
        self.inside(folder).session(&self.options)
    }

    pub fn grant(&self, seconds: u64) -> Outcome<u64> {
        Ok(self.call::<Granted>("/v3/lease/grant", &json!({"TTL": seconds.to_string()}))??.id.0)
    }

    /// `false` if the lease has ended.
    pub fn keep_alive(&self, lease: u64) -> Outcome<bool> {
        let answer: Value = self.call("/v3/lease/keepalive", &json!({"ID": lease.to_string()}))??;
        Ok(answer["result"]["TTL"].is_string())
    }

    pub fn revoke(&self, lease: u64) -> Outcome<()> {
        self.call::<Value>("/v3/lease/revoke", &json!({"ID": lease.to_string()}))??;
        Ok(())
    }

    /// Closes the connections that are not in use.
    pub fn rest(&self) {
        lock(&self.idle.get()).clear();
    }

    fn key(&self, name: &str) -> String {
        encode(format!("{}{name}", self.cluster.folder))
    }

    fn inside(&self, folder: &str) -> Arc<Cluster> {
        Arc::new(Cluster { folder: format!("{}{folder}", self.cluster.folder), ..Cluster::clone(&self.cluster) })
    }

    fn call<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Outcome<Answer<T>> {
        let mut client = self.client()?;
        let answer = client.call(path, body)?;
        self.keep(client);
        Ok(answer)
    }

    fn client(&self) -> Outcome<Client> {
        let kept = lock(&self.idle.get()).pop();
        kept.map_or_else(|| Client::new(self.cluster.clone(), &self.options), Ok)
    }

    fn keep(&self, client: Client) {
        let idle = self.idle.get();
        let mut idle = lock(&idle);
        if idle.len() < IDLE_CLIENTS {
            idle.push(client);
        }
    }
}
