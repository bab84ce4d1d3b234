//! Deletes entries whose last subscriber left long enough ago.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dagstack_engine::task::Signal;

use crate::{
    Result, StoreAction,
    queue::Warnings,
    storage::{Content, Storage},
};

/// Time counts from when this process first sees an entry without subscribers, so that none expires early, and
/// all get their full time to come back after an outage.
pub(super) fn sweep(storage: &Arc<dyn Storage>, ttl: Duration, warnings: &Warnings, signal: &Signal) {
    let mut idle = foldhash::HashMap::default();
    let mut is_failing = false;
    while signal.sleep((ttl / 10).clamp(Duration::from_millis(100), Duration::from_secs(30))) {
        let swept = pass(&**storage, ttl, &mut idle);
        if let Some(error) = swept.as_ref().err().filter(|_| !is_failing) {
            warnings.send(format!("entries cannot be checked for expiry: {error}"));
        }
        is_failing = swept.is_err();
    }
}

fn pass(storage: &dyn Storage, ttl: Duration, idle: &mut foldhash::HashMap<(String, String), Instant>) -> Result<()> {
    let earlier = std::mem::take(idle);
    // An entry that fails holds back no other.
    let mut outcome = Ok(());
    for lease in storage.idle_leases()? {
        let key = (lease.id.clone(), lease.stamp.clone());
        let since = earlier.get(&key).copied().unwrap_or_else(Instant::now);
        idle.insert(key, since);
        if since.elapsed() >= ttl {
            let expired = storage.update(&lease.id, Some(&lease), &|current| {
                Ok(current.live().map(|_| current.then(StoreAction::Expire, "ttl", Content::default())))
            });
            outcome = outcome.and(expired.map(drop));
        }
    }
    outcome
}
