//! A secret's fields as a layer.

use std::{any::Any, sync::Arc};

use super::Vault;
use crate::{
    List, Map, Result, SecretBackend, Value,
    path::{Segment, parse_path},
    remote::{Failure, Link, Options, Outcome, Payload, Server, Session, invalid, net::Http},
    secret::{Backend, Secret},
    task::{Interrupt, Signal, Worker},
    tree::Node,
};

/// The fields of one Vault secret as a layer, all masked. It is polled, and is never cached.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct VaultLayer {
    vault: SecretBackend,
    path: String,
    at: String,
}

impl SecretBackend {
    /// For a Vault backend, the secret at `path` as a layer that shares its login.
    pub fn layer(&self, path: impl Into<String>) -> VaultLayer {
        VaultLayer { vault: self.clone(), path: path.into(), at: String::new() }
    }
}

impl VaultLayer {
    /// Puts the fields under this path, and not at the top.
    pub fn at(self, path: impl Into<String>) -> Self {
        VaultLayer { at: path.into(), ..self }
    }

    pub(crate) fn link(&self) -> Result<Link> {
        let vault: Arc<dyn Any + Send + Sync> = self.vault.0.clone();
        let vault = vault.downcast::<Vault>().map_err(|_| invalid("only a Vault source gives a layer"))?;
        let at = parse_path(&self.at)?;
        if at.iter().any(|segment| segment.as_key().is_none()) {
            return Err(invalid("a Vault layer goes under keys, not in a list"));
        }
        let options = Options { timeout: vault.source.timeout, ..Options::default() };
        Link::new(Located { vault, path: self.path.clone(), at }, &options)
    }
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
        Ok(Box::new(Poller { http: self.vault.new_http()?, server: self }))
    }

    fn lease(&self) -> Option<Worker> {
        self.vault.clone().keep_alive()
    }
}

struct Poller {
    server: Arc<Located>,
    http: Http,
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        let Located { vault, path, at } = &*self.server;
        let version = vault.version(&self.http, path, None)?.map_err(|miss| Failure::Refused(miss.into_parts().1))?;
        let keys = at.iter().rev().filter_map(Segment::as_key);
        let tree = keys.fold(Value::from(version.fields), |inner, key| Map::from_iter([(key, inner)]).into());
        Ok(Payload::Tree(marked(&tree).value))
    }

    // A secret's version number misleads: it stays through a delete, and starts again after its metadata is removed.
    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if signal.sleep(self.server.vault.source.poll_interval) { self.read().map(Some) } else { Ok(None) }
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
