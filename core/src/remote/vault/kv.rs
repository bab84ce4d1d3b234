//! Reads one secret.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::Deserialize;

use super::Vault;
use crate::{
    Map, Value,
    remote::{
        Outcome,
        net::{Http, escape_path, malformed},
    },
    secret::{Address, Backend, Contents, Miss, Stored},
    task::Worker,
};

#[derive(Deserialize)]
struct Envelope {
    data: Versioned,
}

#[derive(Deserialize)]
struct Versioned {
    data: serde_json::Map<String, serde_json::Value>,
    #[serde(default)]
    metadata: serde_json::Value,
}

pub(super) struct Version {
    pub fields: Map,
    number: Option<String>,
    lifetime: Option<Duration>,
}

impl Vault {
    /// `path` starts with the mount. The inner error says that there is nothing there to read.
    pub(super) fn version(&self, http: &Http, path: &str, number: Option<u32>) -> Outcome<Result<Version, Miss>> {
        let parts = escape_path(path.trim_matches('/')).filter(|path| !path.contains("//"));
        let parts = parts.as_ref().and_then(|path| path.split_once('/'));
        let Some((mount, key)) = parts else {
            return Ok(Err(Miss::misused("a Vault path is mount/key, as in secret/app/db")));
        };
        let query = number.map(|number| format!("?version={number}")).unwrap_or_default();
        let reply = self.get(http, &format!("/v1/{mount}/data/{key}"), &query)?;
        if reply.status() == 404 {
            let complaint = reply.complaint();
            let json = &complaint.json;
            return Ok(Err(if json["data"]["metadata"].is_object() {
                let fate = if json["data"]["metadata"]["destroyed"] == true { "destroyed" } else { "deleted" };
                let version = if number.is_some() { "that" } else { "the latest" };
                Miss::Absent(format!("{version} version of the secret was {fate}"))
            } else if json["errors"].as_array().is_some_and(Vec::is_empty) {
                let hint = if key.starts_with("data/") { "; leave 'data/' out of the path" } else { "" };
                let lacking = if number.is_some() { "secret or version" } else { "secret" };
                Miss::Absent(format!("Vault has no such {lacking}{hint}"))
            } else if json["errors"].is_array() || json["warnings"].is_array() {
                Miss::misused(format!("Vault has no KV version 2 engine at '{mount}'"))
            } else {
                return Err(complaint.into());
            }));
        }
        let Versioned { data, metadata } = reply.json::<Envelope>()?.data;
        let Value::Map(fields) = Value::from(serde_json::Value::Object(data)) else { return Err(malformed()) };
        let seconds =
            metadata["custom_metadata"]["ttl_seconds"].as_str().and_then(|seconds| seconds.trim().parse().ok());
        let lifetime = seconds
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .filter(|lifetime| !lifetime.is_zero());
        Ok(Ok(Version { fields, number: metadata["version"].as_u64().map(|number| number.to_string()), lifetime }))
    }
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
        let misused = || Miss::misused("the only query that Vault takes is ?version=N");
        let wanted = match address.query.as_slice() {
            [] => None,
            [(name, number)] if name == "version" => Some(number.parse().map_err(|_| misused())?),
            _ => return Err(misused()),
        };
        let Version { fields, number, lifetime } = self.version(&*self.http()?, &address.path, wanted)??;
        let expires_at = lifetime.and_then(|lifetime| SystemTime::now().checked_add(lifetime));
        Ok(Stored { contents: Contents::Fields(fields), version: number, expires_at })
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.source.poll_interval)
    }

    fn log_in(&self) -> Result<(), Miss> {
        Ok(self.ensure_token()?)
    }

    fn lease(self: Arc<Self>) -> Option<Worker> {
        self.keep_alive()
    }
}
