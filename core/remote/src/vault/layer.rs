//! A secret's fields as a layer.

use std::{sync::Arc, time::Duration};

use dagstack_engine::{
    source::{Backend, Failure, Link, Options, Outcome, Payload, Server, Session, invalid},
    task::{Interrupt, Signal, Worker},
};
use dagstack_values::{
    List, Map, Result, Value,
    path::{Segment, parse_path},
    secret::Secret,
    tree::Node,
};

use super::Vault;
use crate::net::Http;

pub(super) fn link(vault: Arc<Vault>, path: &str, at: &str) -> Result<Link> {
    let at = parse_path(at)?;
    if at.iter().any(|segment| segment.as_key().is_none()) {
        return Err(invalid("a Vault layer goes under keys, not in a list"));
    }
    let options = Options { timeout: vault.source.timeout, ..Options::default() };
    Link::new(Located { vault, path: path.into(), at }, &options)
}

struct Located {
    vault: Arc<Vault>,
    path: String,
    at: Vec<Segment>,
}

impl Server for Located {
    fn id(&self) -> String {
        format!("{} {}", self.vault.id(), self.path)
    }

    fn session(self: Arc<Self>, _: &Options) -> Outcome<Box<dyn Session>> {
        Ok(Box::new(Poller { http: self.vault.new_http()?, server: self, lifetime: None, version: None }))
    }

    fn lease(&self) -> Option<Worker> {
        self.vault.clone().keep_alive()
    }
}

struct Poller {
    server: Arc<Located>,
    http: Http,
    /// How soon the last read has to be repeated, as for a lease.
    lifetime: Option<Duration>,
    version: Option<String>,
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        let Located { vault, path, at } = &*self.server;
        let version = vault.version(&self.http, path, None)?.map_err(|miss| Failure::Refused(miss.into_parts().1))?;
        (self.lifetime, self.version) = (version.lifetime, version.number);
        let keys = at.iter().rev().filter_map(Segment::as_key);
        let tree = keys.fold(Value::from(version.fields), |inner, key| Map::from_iter([(key, inner)]).into());
        Ok(Payload::Tree(marked(&tree).value))
    }

    // A secret's version number misleads: it stays through a delete, and starts again after its metadata is removed.
    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        let poll_interval = self.server.vault.source.poll_interval;
        let wait =
            self.lifetime.map_or(poll_interval, |lifetime| lifetime.max(Duration::from_secs(1)).min(poll_interval));
        if signal.sleep(wait) { self.read().map(Some) } else { Ok(None) }
    }

    fn revision(&self) -> Option<String> {
        self.version.clone()
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}

fn marked(value: &Value) -> Node {
    match value {
        Value::List(list) => Value::from(List::from_nodes(list.iter().map(marked))).into(),
        Value::Map(map) => Value::from(map.with_nodes(|_, entry| marked(&entry.node.value))).into(),
        _ => Secret::Stored.mark(&Node::default(), value.clone()),
    }
}
