//! Reads, transactions and leases below a prefix, from any thread.

use std::sync::{Arc, Mutex};

use dagstack_engine::{
    source::{Options, Outcome, Payload, Server, Session},
    sync::{PerProcess, lock},
};
use dagstack_values::Map;

use super::{
    Cluster, EtcdSource,
    client::Client,
    mirror::Mirror,
    wire::{Delete, Grant, Guard, KeepAlive, Method, Operation, Range, Revoke, Transaction},
};
use crate::net::malformed;

/// How many idle clients are kept, each with its connection and token.
const IDLE_CLIENTS: usize = 16;

pub struct Keyspace {
    cluster: Arc<Cluster>,
    options: Options,
    idle: PerProcess<Mutex<Vec<Client>>>,
}

pub enum Op {
    Put(String, Vec<u8>),
    /// The key goes when the lease ends.
    Lend(String, Vec<u8>, u64),
    Delete(String),
}

impl Keyspace {
    pub fn new(source: &EtcdSource) -> dagstack_values::Result<Keyspace> {
        let options = Options { tls: source.options.tls.clone().anchored(), ..source.options.clone() };
        Ok(Keyspace { cluster: Arc::new(source.cluster()?), options, idle: PerProcess::default() })
    }

    pub fn id(&self) -> String {
        self.cluster.id()
    }

    /// Reads these keys, all at the same revision.
    pub fn get(&self, names: &[String]) -> Outcome<Vec<Option<Vec<u8>>>> {
        let read = |name: &String| Operation {
            range: Some(Range { key: self.cluster.key(name), ..Range::default() }),
            ..Operation::default()
        };
        let done = self.call(&Transaction { guards: Vec::new(), operations: names.iter().map(read).collect() })?;
        if done.results.len() != names.len() {
            return Err(malformed());
        }
        Ok(done.results.into_iter().map(|result| Some(result.found?.pairs.pop()?.value.to_vec())).collect())
    }

    /// Does all of `ops` if each guard's key has that value, or with `None` does not exist, and says whether it did.
    pub fn commit(&self, guards: &[(String, Option<Vec<u8>>)], ops: &[Op]) -> Outcome<bool> {
        let key = |name: &str| self.cluster.key(name);
        let guards = guards.iter().map(|(name, value)| Guard::new(key(name), value.clone())).collect();
        let operation = |op: &Op| match op {
            Op::Put(name, value) => Operation::put(key(name), value.clone(), 0),
            Op::Lend(name, value, lease) => Operation::put(key(name), value.clone(), *lease),
            Op::Delete(name) => Operation { delete: Some(Delete { key: key(name) }), ..Operation::default() },
        };
        Ok(self.call(&Transaction { guards, operations: ops.iter().map(operation).collect() })?.succeeded)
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
        Ok(self.call(&Grant { seconds })?.lease)
    }

    /// `false` if the lease has ended.
    pub fn keep_alive(&self, lease: u64) -> Outcome<bool> {
        Ok(self.with_client(|client| client.call_stream(&KeepAlive { lease }))?.seconds > 0)
    }

    pub fn revoke(&self, lease: u64) -> Outcome<()> {
        self.call(&Revoke { lease }).map(drop)
    }

    /// Closes the connections that are not in use.
    pub fn rest(&self) {
        lock(&self.idle.get()).clear();
    }

    fn inside(&self, folder: &str) -> Arc<Cluster> {
        Arc::new(Cluster { folder: format!("{}{folder}", self.cluster.folder), ..Cluster::clone(&self.cluster) })
    }

    fn call<M: Method>(&self, request: &M) -> Outcome<M::Reply> {
        Ok(self.with_client(|client| client.call(request))??)
    }

    fn with_client<T>(&self, work: impl FnOnce(&mut Client) -> Outcome<T>) -> Outcome<T> {
        let mut client = self.client()?;
        // Whatever broke this connection has probably broken the idle ones too.
        let done = work(&mut client).inspect_err(|_| self.rest())?;
        self.keep(client);
        Ok(done)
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
