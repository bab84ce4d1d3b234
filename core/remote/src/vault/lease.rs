//! Dynamic secrets. Each read in Vault makes new credentials, so a path keeps those it has for as long as their lease
//! can be renewed. No thread runs here: each answer says when to ask again, and the engine does.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use dagstack_engine::{
    source::{Credential, Failure, Outcome},
    sync::{PerProcess, lock},
};
use dagstack_values::{Map, secret::Miss};
use serde_json::{Value, json};

use super::{
    kv::{Read, Version},
    login::Caller,
};
use crate::net::Reply;

/// Vault counts in whole seconds, and nothing is asked for more often than this.
const SECOND: Duration = Duration::from_secs(1);

/// A forked child goes on with its parent's leases, so none is ever revoked.
#[derive(Default)]
pub(super) struct Leases {
    by_path: ArcSwap<HashMap<String, Lease>>,
    /// Readers of one path take turns, so that they all get the same credentials.
    turns: PerProcess<Mutex<HashMap<String, Arc<Mutex<()>>>>>,
}

/// What Vault says of a lease that it grants.
#[derive(Clone)]
pub(super) struct Terms {
    pub id: String,
    pub lifetime: Duration,
    pub ends: Instant,
    pub is_renewable: bool,
}

#[derive(Clone)]
struct Lease {
    fields: Map,
    terms: Terms,
    /// Vault revokes a lease with the token that asked for it.
    owner: Credential,
}

/// The token that requests are made with now. Behind Vault Agent, only Vault knows which that is.
struct Owner {
    id: Credential,
    /// `None` if it does not expire.
    time_left: Option<Duration>,
}

impl Leases {
    pub fn has(&self, path: &str) -> bool {
        self.by_path.load().contains_key(path)
    }

    /// Keeps the credentials that a path's first read has made, unless another reader's came first.
    pub fn adopt(&self, caller: &Caller<'_>, path: &str, version: Version) -> Outcome<Version> {
        let Some(terms) = version.lease.clone() else { return Ok(version) };
        let (owner, turn) = (Owner::of(caller)?, self.turn(path));
        let _turn = lock(&turn);
        let earlier = self.by_path.load().get(path).cloned();
        let lease = earlier.unwrap_or_else(|| Lease { fields: version.fields, terms, owner: owner.id.clone() });
        Ok(self.keep(path, lease, &owner))
    }

    /// The credentials of a path that [has](Self::has) some. `issue` makes new ones, while the old ones still work.
    pub fn current(&self, caller: &Caller<'_>, path: &str, issue: impl FnOnce() -> Read) -> Read {
        let turn = self.turn(path);
        let _turn = lock(&turn);
        let (mut lease, owner) = (self.by_path.load()[path].clone(), Owner::of(caller)?);
        let lasts = lease.terms.extend(caller)? && lease.owner == owner.id;
        let (old_id, kept) = (lease.terms.id.clone(), self.keep(path, lease, &owner));
        if lasts {
            return Ok(Ok(kept));
        }
        Ok(issue()?.and_then(|Version { fields, lease, .. }| match lease {
            // An Agent's cache answers with the old credentials until they are about to end.
            Some(terms) if terms.id == old_id => Ok(Version { lifetime: Some(SECOND), ..kept }),
            Some(terms) => Ok(self.keep(path, Lease { fields, terms, owner: owner.id.clone() }, &owner)),
            None => Err(Miss::misused("the path no longer gives a lease")),
        }))
    }

    fn turn(&self, path: &str) -> Arc<Mutex<()>> {
        lock(&self.turns.get()).entry(path.into()).or_default().clone()
    }

    fn keep(&self, path: &str, lease: Lease, owner: &Owner) -> Version {
        self.by_path.rcu(|all| {
            HashMap::clone(all).into_iter().chain([(path.into(), lease.clone())]).collect::<HashMap<_, _>>()
        });
        // Looks come closer together as the token's end nears, so its successor is noticed in time.
        let wait = lease.terms.time_until_due().min(owner.time_left.map_or(Duration::MAX, |left| left / 4));
        Version { fields: lease.fields, number: None, lifetime: Some(wait.max(SECOND)), has_lease: true, lease: None }
    }
}

impl Terms {
    fn time_until_due(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now()).saturating_sub(self.lifetime / 2)
    }

    /// Renews the lease once half of it is over. `false` if it is time for another.
    fn extend(&mut self, caller: &Caller<'_>) -> Outcome<bool> {
        let began = Instant::now();
        // A timer may ring a moment early.
        if self.time_until_due() > self.lifetime / 20 {
            let reply = caller.put("sys/leases/lookup", &json!({"lease_id": self.id}))?;
            // Someone has revoked it.
            if reply.status() == 400 {
                return Ok(false);
            }
            let left = allowed(reply)?.and_then(|found| seconds(&found["data"]["ttl"]));
            self.ends = left.map_or(self.ends, |left| self.ends.min(Instant::now() + left + SECOND));
            if !self.time_until_due().is_zero() {
                return Ok(true);
            }
        }
        if self.is_renewable {
            let body = json!({"lease_id": self.id, "increment": self.lifetime.as_secs()});
            let granted =
                allowed(caller.put("sys/leases/renew", &body)?)?.and_then(|it| seconds(&it["lease_duration"]));
            self.ends = granted.map_or(self.ends, |granted| began + granted);
            // Less than was asked for shows that its maximum lifetime is near.
            self.is_renewable = granted.is_some_and(|granted| granted >= self.lifetime);
        }
        Ok(self.is_renewable)
    }
}

impl Owner {
    fn of(caller: &Caller<'_>) -> Outcome<Owner> {
        let found = allowed(caller.get("auth/token/lookup-self", "")?)?.unwrap_or_default();
        let (secret, lifetime) = caller.token();
        // A batch token has no accessor, and an Agent hides that of its own.
        let text = |name: &str| found["data"][name].as_str().filter(|text| !text.is_empty());
        let mark = text("accessor").or_else(|| text("issue_time"));
        let time_left = seconds(&found["data"]["ttl"]).unwrap_or(lifetime);
        let expires = !time_left.is_zero() || found["data"]["expire_time"].is_string();
        Ok(Owner { id: mark.map_or_else(|| secret.clone(), Credential::new), time_left: expires.then_some(time_left) })
    }
}

/// `None` if Vault, or a gateway before it, refuses the request.
fn allowed(reply: Reply) -> Result<Option<Value>, Failure> {
    if matches!(reply.status(), 400 | 401 | 403..=405) { Ok(None) } else { reply.json().map(Some) }
}

fn seconds(number: &Value) -> Option<Duration> {
    Some(Duration::from_secs(number.as_i64()?.clamp(0, u32::MAX.into()).unsigned_abs()))
}
