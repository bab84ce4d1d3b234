//! Reads one secret.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use dagstack_engine::{
    source::{Backend, Contents, Failure, Link, Outcome, Stored},
    task::Worker,
};
use dagstack_values::{
    Map, Value,
    secret::{
        Address, Miss,
        built_in::{VAULT_PATH_RULE, is_vault_path, vault_version},
    },
};
use serde::Deserialize;

use super::{
    Vault,
    lease::Terms,
    login::Caller,
    mount::{Engine, Mount},
};
use crate::net::{Complaint, Http, malformed};

#[derive(Deserialize)]
struct Envelope {
    data: Value,
    /// Version 1 of the KV engine gives this too, with no lease to go with it.
    #[serde(default)]
    lease_duration: u64,
    #[serde(default)]
    lease_id: String,
    #[serde(default)]
    renewable: bool,
}

impl Envelope {
    fn terms(&self, asked_at: Instant) -> Option<Terms> {
        let lifetime = Duration::from_secs(self.lease_duration.min(u32::MAX.into()));
        let is_leased = !self.lease_id.is_empty() && !lifetime.is_zero();
        is_leased.then(|| Terms {
            id: self.lease_id.clone(),
            lifetime,
            ends: asked_at + lifetime,
            is_renewable: self.renewable,
        })
    }
}

/// Vault's own parts, which are no place for a reference to read.
const INTERNAL_MOUNTS: [&str; 3] = ["cubbyhole/", "identity/", "sys/"];
const NO_CREDENTIALS: &str = "this path gives no credentials";

pub(super) struct Version {
    pub fields: Map,
    pub number: Option<String>,
    /// When to read it again.
    pub lifetime: Option<Duration>,
    pub has_lease: bool,
    /// For credentials that this read has made.
    pub lease: Option<Terms>,
}

/// The inner error says that there is nothing there to read.
pub(super) type Read = Outcome<Result<Version, Miss>>;

impl Vault {
    /// `path` starts with the mount.
    pub(super) fn version(&self, http: &Http, path: &str, number: Option<u32>) -> Read {
        let path = path.trim_matches('/');
        if !is_vault_path(path) {
            return Ok(Err(Miss::misused(VAULT_PATH_RULE)));
        }
        // `auth/token/lookup-self` would give the program's own token, in whichever namespace.
        if path.starts_with("auth/") || path.ends_with("auth/token/lookup-self") {
            return Ok(Err(Miss::misused("a path under 'auth/' gives no credentials")));
        }
        self.with_token(http, path, |caller| {
            if number.is_none() && self.leases.has(path) {
                return self.leases.current(caller, path, || read_credentials(caller, path));
            }
            match self.find(caller, path, number)? {
                Ok(version) => self.leases.adopt(caller, path, version).map(Ok),
                missing => Ok(missing),
            }
        })
    }

    /// A read at the wrong mount, or of the wrong version of the engine, looks like a missing secret or a denial.
    /// So neither is believed until Vault has described the mount.
    fn find(&self, caller: &Caller<'_>, path: &str, number: Option<u32>) -> Read {
        let assumed = self.mounts.assumed(path);
        let first = read(caller, &assumed, path, number);
        if !matches!(first, Ok(Err(_)) | Err(Failure::Denied(_))) {
            return first;
        }
        match self.mounts.ask(caller, path) {
            Ok(Engine::Kv(mount)) if mount != assumed => read(caller, &mount, path, number),
            Ok(Engine::Unknown) if assumed.is_versioned => {
                // A gateway's 404 must not turn a denial into an absence, for which a default would stand in.
                let overrules = |second: &Read| first.is_ok() || !matches!(second, Ok(Err(Miss::Absent(_))));
                read_as_version_1(caller, assumed, path, number).filter(overrules).unwrap_or(first)
            }
            Ok(Engine::Kv(_) | Engine::Unknown) => first,
            Ok(Engine::Other { kind, prefix }) => {
                let outcome = match number {
                    _ if INTERNAL_MOUNTS.contains(&&*prefix) => Err(Miss::misused(NO_CREDENTIALS)),
                    Some(_) => Err(Miss::misused("it has no ?version")),
                    None => read_credentials(caller, path)?,
                };
                let of_engine = |miss: Miss| format!("the engine at '{prefix}' is {kind}, and {}", miss.into_parts().1);
                Ok(outcome.map_err(|miss| Miss::misused(of_engine(miss))))
            }
            // Vault also denies the question if nothing is mounted there.
            Err(Failure::Denied(_)) if !matches!(first, Ok(Err(Miss::Absent(_)))) => first,
            Err(failure) => Err(failure),
        }
    }
}

fn read(caller: &Caller<'_>, mount: &Mount, path: &str, number: Option<u32>) -> Read {
    let Mount { prefix, is_versioned } = mount;
    let Some(key) = path.strip_prefix(prefix) else { return Ok(Err(Miss::misused(VAULT_PATH_RULE))) };
    let asked_at = Instant::now();
    let reply = match (is_versioned, number) {
        (true, None) => caller.get(&format!("{prefix}data/{key}"), "")?,
        (true, Some(number)) => caller.get(&format!("{prefix}data/{key}"), &format!("?version={number}"))?,
        (false, None) => caller.get(path, "")?,
        (false, Some(_)) => {
            return Ok(Err(Miss::misused(format!("the engine at '{prefix}' is KV version 1, which has no ?version"))));
        }
    };
    if reply.status() == 404 {
        return miss(reply.complaint(), mount, key, number).map(Err);
    }
    let envelope: Envelope = reply.exact_json()?;
    let (lease, Envelope { data, lease_duration, .. }) = (envelope.terms(asked_at), envelope);
    let (fields, metadata) = match data.as_map() {
        Some(_) if *is_versioned && lease_duration > 0 => return Ok(Err(no_engine(mount))),
        Some(data) if *is_versioned => (data.get("data"), data.get("metadata")),
        _ => (Some(&data), None),
    };
    let Some(Value::Map(fields)) = fields.cloned() else { return Err(malformed()) };
    let metadata = serde_json::json!(metadata);
    let seconds = metadata["custom_metadata"]["ttl_seconds"].as_str().and_then(|seconds| seconds.trim().parse().ok());
    let lifetime =
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|lifetime| !lifetime.is_zero());
    let number = metadata["version"].as_u64().map(|number| number.to_string());
    Ok(Ok(Version { fields, number, lifetime, has_lease: lease_duration > 0, lease }))
}

/// Reads from an engine other than KV: new credentials with a lease, or a static role's, which Vault itself rotates.
fn read_credentials(caller: &Caller<'_>, path: &str) -> Read {
    let asked_at = Instant::now();
    let reply = caller.get(path, "")?;
    if matches!(reply.status(), 400 | 404 | 405) {
        let complaint = Failure::from(reply.complaint()).into_message();
        return Ok(Err(Miss::misused(format!("{NO_CREDENTIALS}: {complaint}"))));
    }
    let envelope: Envelope = reply.exact_json()?;
    let (lease, Value::Map(fields)) = (envelope.terms(asked_at), envelope.data) else { return Err(malformed()) };
    if lease.is_none() && !path.contains("/static-cred") {
        return Ok(Err(Miss::misused(NO_CREDENTIALS)));
    }
    // Vault rotates a moment after the time is up, and says 0 until it has.
    let until_rotation = match fields.get("ttl") {
        Some(Value::Int(seconds)) => Some(Duration::from_secs((*seconds).max(1).unsigned_abs())),
        _ => None,
    };
    Ok(Ok(Version { fields, number: None, lifetime: until_rotation, has_lease: lease.is_some(), lease }))
}

/// `vault kv get` takes a mount that is not described for version 1. `None` if the answer shows no such mount.
fn read_as_version_1(caller: &Caller<'_>, assumed: Mount, path: &str, number: Option<u32>) -> Option<Read> {
    let mount = Mount { is_versioned: false, ..assumed };
    match read(caller, &mount, path, None) {
        // A version 2 mount answers too, if the path has `data/` in it.
        Ok(Ok(version)) if !version.has_lease => None,
        Ok(Ok(_)) if number.is_some() => Some(read(caller, &mount, path, number)),
        outcome @ (Ok(Ok(_) | Err(Miss::Absent(_))) | Err(Failure::Unreachable(_) | Failure::TooLarge)) => {
            Some(outcome)
        }
        _ => None,
    }
}

/// Tells Vault's kinds of 404 apart.
fn miss(complaint: Complaint, mount: &Mount, key: &str, number: Option<u32>) -> Outcome<Miss> {
    let json = &complaint.json;
    if json["data"]["metadata"].is_object() {
        let fate = if json["data"]["metadata"]["destroyed"] == true { "destroyed" } else { "deleted" };
        let version = if number.is_some() { "that" } else { "the latest" };
        Ok(Miss::Absent(format!("{version} version of the secret was {fate}")))
    } else if json["errors"].as_array().is_some_and(Vec::is_empty) {
        let hint = if key.starts_with("data/") { "; leave 'data/' out of the path" } else { "" };
        let lacking = if number.is_some() { "secret or version" } else { "secret" };
        Ok(Miss::Absent(format!("Vault has no such {lacking}{hint}")))
    } else if json["errors"].is_array() || json["warnings"].is_array() {
        Ok(no_engine(mount))
    } else {
        Err(complaint.into())
    }
}

fn no_engine(Mount { prefix, is_versioned }: &Mount) -> Miss {
    Miss::misused(format!("Vault has no KV version {} engine at '{prefix}'", if *is_versioned { 2 } else { 1 }))
}

impl Backend for Vault {
    fn scheme(&self) -> &'static str {
        "vault"
    }

    fn id(&self) -> String {
        let namespace = self.source.namespace.as_ref().map(|namespace| format!("?namespace={namespace}"));
        format!("vault:{}{}", self.endpoint.base(), namespace.unwrap_or_default())
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        let wanted = vault_version(address)?;
        let Version { fields, number, lifetime, .. } = self.version(&*self.http()?, &address.path, wanted)??;
        let expires_at = lifetime.and_then(|lifetime| SystemTime::now().checked_add(lifetime));
        Ok(Stored { contents: Contents::Fields(fields), version: number, expires_at })
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.source.poll_interval)
    }

    fn log_in(&self) -> Result<(), Miss> {
        Ok(self.ensure_token()?)
    }

    fn layer(self: Arc<Self>, path: &str, at: &str) -> dagstack_values::Result<Link> {
        super::layer::link(self, path, at)
    }

    fn lease(self: Arc<Self>) -> Option<Worker> {
        self.keep_alive()
    }
}
