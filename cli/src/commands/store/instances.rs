//! Shows which processes run an entry, and whether a write has reached them.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use dagstack_config::store::{InstanceState, StoreInstance};
use dagstack_store::admin::{AdminStore, Fleet};

use crate::{
    load::Shared,
    outcome::Outcome,
    screen::{STRONG, Screen},
};

/// How long a write waits for the instances to accept or reject it.
const PATIENCE: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// How many instances the summary of a write names.
const MOST_NAMED: usize = 10;

pub fn list(store: &AdminStore, id: &str, shared: &Shared, out: &mut Screen) -> Outcome<()> {
    let fleet = store.fleet(id)?;
    if shared.json {
        out.json(&fleet);
        return Ok(());
    }
    if fleet.total == 0 {
        out.text(&format!("no instance follows '{id}'")).end_line();
    } else {
        out.styled(STRONG, &format!("revision {} of '{id}' is {}", fleet.revision, fleet.summary())).end_line();
    }
    let running = fleet.instances.iter().map(|instance| row(instance, state(instance)));
    let rows: Vec<_> = running.chain(fleet.crashed().map(|instance| row(instance, "crashed"))).collect();
    if !rows.is_empty() {
        out.table(["NAME", "REVISION", "STATE", "LABELS", "NOTE"], rows);
    }
    Ok(())
}

fn row(instance: &StoreInstance, state: &str) -> [String; 5] {
    let labels: Vec<_> = instance.labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [instance.name.clone(), instance.revision.to_string(), state.into(), labels.join(","), note(instance)]
}

fn state(instance: &StoreInstance) -> &'static str {
    match instance.state {
        InstanceState::Accepted => "accepted",
        InstanceState::Pending => "pending",
        InstanceState::Rejected => "rejected",
        InstanceState::Unhealthy => "unhealthy",
    }
}

fn note(instance: &StoreInstance) -> String {
    let restart = instance.needs_restart.then_some("a part of it waits for a restart");
    let rejection = instance.rejection.as_deref().filter(|_| instance.state == InstanceState::Rejected);
    rejection.or(instance.unhealthy.as_deref()).or(restart).unwrap_or_default().into()
}

/// The instances once they have all answered the write of `revision`, or have had their time. `None` if there are
/// none, or if that cannot be known, which takes nothing from the write.
pub fn after_write(store: &AdminStore, id: &str, revision: u64) -> Option<Fleet> {
    let began = Instant::now();
    loop {
        // The answers to a later write say nothing about this one.
        let fleet = store.fleet(id).ok().filter(|fleet| fleet.total > 0 && fleet.revision == revision)?;
        if began.elapsed() > PATIENCE || fleet.instances.iter().all(|it| it.state != InstanceState::Pending) {
            return Some(fleet);
        }
        sleep(LOOK_EVERY);
    }
}

/// Names those that have not simply accepted it, the refusals first.
pub fn summarize(fleet: &Fleet, out: &mut Screen) {
    out.text(&fleet.summary()).end_line();
    let mut named: Vec<_> =
        fleet.instances.iter().filter(|it| it.state != InstanceState::Accepted || it.needs_restart).collect();
    named.sort_by_key(|it| (it.state != InstanceState::Rejected, it.state != InstanceState::Unhealthy));
    for instance in named.iter().take(MOST_NAMED) {
        let remark = match instance.state {
            InstanceState::Rejected => format!("rejected it: {}", note(instance)),
            InstanceState::Unhealthy => format!("is unhealthy: {}", note(instance)),
            InstanceState::Pending => "has not answered yet".into(),
            InstanceState::Accepted => "holds a part of it back until a restart".into(),
        };
        out.text(&format!("  {} {remark}", instance.name)).end_line();
    }
    if named.len() > MOST_NAMED {
        out.text(&format!("  and {} more; see 'store instances {}'", named.len() - MOST_NAMED, fleet.id)).end_line();
    }
}
