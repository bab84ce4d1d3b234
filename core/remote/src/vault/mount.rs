//! Which part of a path is the mount, and which version of the KV engine is there.

use arc_swap::ArcSwap;
use dagstack_engine::source::Outcome;
use serde::Deserialize;

use super::login::Caller;
use crate::net::malformed;

#[derive(Clone, PartialEq)]
pub(super) struct Mount {
    /// The mount's path, ending in a slash.
    pub prefix: String,
    pub is_versioned: bool,
}

/// What Vault says is mounted above a path.
pub(super) enum Engine {
    Kv(Mount),
    Other {
        kind: String,
        prefix: String,
    },
    /// A gateway does not pass the question on.
    Unknown,
}

/// The mounts that Vault has described.
#[derive(Default)]
pub(super) struct Mounts(ArcSwap<Vec<Mount>>);

#[derive(Deserialize)]
struct Described {
    data: Description,
}

#[derive(Deserialize)]
struct Description {
    path: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    options: serde_json::Value,
}

impl Mounts {
    /// Until Vault has said otherwise, the first segment is taken for a version 2 mount, which saves a request.
    pub fn assumed(&self, path: &str) -> Mount {
        let known = self.0.load().iter().find(|mount| path.starts_with(&mount.prefix)).cloned();
        let first_segment = path.split_inclusive('/').next().unwrap_or_default();
        known.unwrap_or_else(|| Mount { prefix: first_segment.into(), is_versioned: true })
    }

    /// Asks as `vault kv get` does. Any right on a path of the mount allows that.
    pub fn ask(&self, caller: &Caller<'_>, path: &str) -> Outcome<Engine> {
        let reply = caller.get(&format!("sys/internal/ui/mounts/{path}"), "")?;
        if matches!(reply.status(), 401 | 403..=405) {
            let complaint = reply.complaint();
            let is_vaults_denial = complaint.status == 403 && complaint.json["errors"].is_array();
            return if is_vaults_denial { Err(complaint.into()) } else { Ok(Engine::Unknown) };
        }
        let Description { path: full, kind, options } = reply.json::<Described>()?.data;
        // The answer may start with namespaces that the request named in its header.
        let mut tails = std::iter::successors(Some(&*full), |tail| Some(tail.split_once('/')?.1));
        let prefix = tails.find(|tail| tail.ends_with('/') && format!("{path}/").starts_with(tail));
        let (prefix, is_versioned) = (prefix.ok_or_else(malformed)?.to_owned(), options["version"] == "2");
        if !is_versioned && !matches!(&*kind, "kv" | "generic") {
            return Ok(Engine::Other { kind, prefix });
        }
        let mount = Mount { prefix, is_versioned };
        // Mounts do not nest, so one that overlaps this is gone.
        let is_apart = |old: &&Mount| !old.prefix.starts_with(&mount.prefix) && !mount.prefix.starts_with(&old.prefix);
        self.0.rcu(|known| known.iter().filter(is_apart).chain([&mount]).cloned().collect::<Vec<_>>());
        Ok(Engine::Kv(mount))
    }
}
