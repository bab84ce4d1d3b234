//! What the instances' reports say of a rollout: whom a stage takes, and whether it has passed or failed.
//!
//! Times here are the observer's own, counted from what it has seen itself. So no two clocks are compared, and an
//! observer that is new, or was cut off, starts the bake again and never shortens it.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use crate::{
    fleet::{Ending, Fleet, StoreInstance},
    rollout::{Audience, Rollout, RolloutStage, RolloutState, RolloutStep},
    storage::Record,
};

/// The most instances that a record names one by one.
const NAMED: usize = 64;
/// The most earlier crashes that a record lists. A further one rolls the rollout back, which is the safe mistake.
const EXCUSED: usize = 1000;
/// How long a stage waits for an instance that is restarting, or whose server went away.
const RETURN_TIME: Duration = Duration::from_secs(10);
/// How long an instance has to accept the value, if the bake is not longer.
const ANSWER_TIME: Duration = Duration::from_secs(60);

fn is_in(rollout: &Rollout, instance: &StoreInstance) -> bool {
    rollout.reaches(&instance.name, &instance.seat, &instance.labels)
}

fn ended(fleet: &Fleet, ending: Ending) -> impl Iterator<Item = &StoreInstance> {
    fleet.ended.iter().filter(move |instance| instance.ended == Some(ending))
}

/// The living instances that get the staged value.
pub(super) fn members<'a>(rollout: &'a Rollout, fleet: &'a Fleet) -> impl Iterator<Item = &'a StoreInstance> {
    fleet.instances.iter().filter(|instance| is_in(rollout, instance))
}

pub(super) fn has_accepted(rollout: &Rollout, member: &StoreInstance) -> bool {
    member.revision >= rollout.audience.since
}

/// Whether no two instances share a seat.
pub(super) fn has_own_seats(fleet: &Fleet) -> bool {
    let mut seats = BTreeSet::new();
    fleet.instances.iter().chain(ended(fleet, Ending::Lost)).all(|instance| seats.insert(&instance.seat))
}

/// `rollout`, with enough instances for its stage. `revision` is the one that will record it.
pub(super) fn widened(mut rollout: Rollout, fleet: &Fleet, revision: u64) -> Rollout {
    match rollout.present_stage() {
        Some(RolloutStage::Percent(100)) => rollout.audience.below = Audience::EVERYONE,
        Some(&RolloutStage::Percent(percent)) => {
            let wanted = (fleet.instances.len() * percent as usize / 100).max(1);
            let others = fleet.instances.iter().filter(|instance| !is_in(&rollout, instance));
            let names = others.map(|it| if rollout.audience.by_seat { &it.seat } else { &it.name });
            let mut ranked: Vec<_> = names.map(|name| (rollout.rank(name), name)).collect();
            ranked.sort_unstable();
            ranked.truncate(wanted.saturating_sub(members(&rollout, fleet).count()));
            ranked.dedup();
            if rollout.audience.names.len() + ranked.len() <= NAMED {
                rollout.audience.names.extend(ranked.into_iter().map(|(_, name)| name.clone()));
            } else if let Some((last, _)) = ranked.last() {
                rollout.audience.below = last + 1;
            }
        }
        Some(RolloutStage::Label(_)) | None => {}
    }
    let crashed = ended(fleet, Ending::Crashed).filter(|instance| is_in(&rollout, instance));
    let excused = crashed.map(|instance| instance.key.clone()).take(EXCUSED).collect();
    let size = members(&rollout, fleet).count();
    rollout.audience = Audience { since: revision, size, fleet: fleet.instances.len(), excused, ..rollout.audience };
    rollout
}

pub(super) fn describe_reach(rollout: &Rollout) -> String {
    format!("{} reaches {} of {}", rollout.describe_stage(), rollout.audience.size, rollout.audience.fleet)
}

/// What an instance on the staged value has found wrong with it.
fn fault(record: &Record, rollout: &Rollout, fleet: &Fleet) -> Option<String> {
    // A higher number is from before a restore, or of a step that this record does not have yet.
    let staged = rollout.audience.since..=record.revision;
    let of = |instance: &StoreInstance| {
        let name = &instance.name;
        if instance.rejected_revision.is_some_and(|revision| staged.contains(&revision)) {
            return Some(format!("{name} rejected it: {}", instance.rejection.as_deref().unwrap_or("no reason")));
        }
        if let Some(reason) = instance.unhealthy.as_ref().filter(|_| staged.contains(&instance.revision)) {
            return Some(format!("{name} is unhealthy: {reason}"));
        }
        // It may have died of the value before it could report that it had it.
        let has_crashed = instance.ended == Some(Ending::Crashed) && !rollout.audience.excused.contains(&instance.key);
        has_crashed.then(|| format!("{name} crashed"))
    };
    fleet.instances.iter().chain(&fleet.ended).filter(|instance| is_in(rollout, instance)).find_map(of)
}

pub(super) enum Verdict {
    /// The rollout's next state.
    Step(Box<Rollout>),
    Baking(Duration),
    /// For what, in words.
    Waiting(String),
}

/// What one observer has seen of one stage.
#[derive(Clone, Default)]
pub(super) struct Observation {
    stage: Option<(u64, u64, RolloutState)>,
    /// When every member was first seen to run the value.
    baking_since: Option<Instant>,
    empty_since: Option<Instant>,
    /// When each instance was first seen to be lost, or to owe its answer, by its key.
    lost_since: foldhash::HashMap<String, Instant>,
    silent_since: foldhash::HashMap<String, Instant>,
}

/// Keeps the times of just these instances, and gives each with how long it has been among them.
fn timed<'a>(
    times: &mut foldhash::HashMap<String, Instant>,
    instances: impl Iterator<Item = &'a StoreInstance>,
    now: Instant,
) -> Vec<(&'a StoreInstance, Duration)> {
    let earlier = std::mem::take(times);
    let mut since = |key: &String| *times.entry(key.clone()).or_insert(earlier.get(key).copied().unwrap_or(now));
    instances.map(|instance| (instance, now.saturating_duration_since(since(&instance.key)))).collect()
}

impl Observation {
    /// `is_held` says that the entry's file has an edit that is not in force, and so layers take no new revision.
    pub fn judge(&mut self, record: &Record, rollout: &Rollout, is_held: bool, fleet: &Fleet, now: Instant) -> Verdict {
        let step = |kind, cause: String| Verdict::Step(rollout.after(kind, cause).into());
        if let Some(cause) = fault(record, rollout, fleet) {
            return step(RolloutStep::RolledBack, cause);
        }
        let stage = Some((rollout.began, rollout.audience.since, rollout.state));
        if self.stage != stage || is_held {
            *self = Observation { stage, ..Observation::default() };
        }
        if rollout.state == RolloutState::Paused {
            return Verdict::Waiting("it is paused".into());
        }
        if is_held {
            return Verdict::Waiting("waiting for the entry's file to be corrected".into());
        }
        let silent = members(rollout, fleet).filter(|member| !has_accepted(rollout, member));
        let silent = timed(&mut self.silent_since, silent, now);
        let lost = timed(&mut self.lost_since, ended(fleet, Ending::Lost), now);
        // A member that is cut off still runs the value, and may have something to say of it.
        let time_to_return = |instance| if is_in(rollout, instance) { ANSWER_TIME } else { RETURN_TIME };
        let awaited = lost.into_iter().find(|(instance, waited)| *waited < time_to_return(instance));
        let awaited = awaited.map(|(instance, _)| Verdict::Waiting(format!("waiting for {} to report", instance.name)));
        if members(rollout, fleet).next().is_none() {
            self.baking_since = None;
            return awaited.unwrap_or_else(|| self.refill(record, rollout, fleet, now));
        }
        self.empty_since = None;
        if let Some((member, waited)) = silent.into_iter().max_by_key(|(_, waited)| *waited) {
            let patience = rollout.bake().max(ANSWER_TIME);
            // A bake counts only while some instance runs the value.
            self.baking_since.take_if(|_| !members(rollout, fleet).any(|member| has_accepted(rollout, member)));
            return if waited < patience {
                Verdict::Waiting(format!("waiting for {} to accept it", member.name))
            } else {
                step(RolloutStep::RolledBack, format!("{} did not accept it in {} s", member.name, patience.as_secs()))
            };
        }
        let baked = now.saturating_duration_since(*self.baking_since.get_or_insert(now));
        if baked < rollout.bake() {
            return Verdict::Baking(baked);
        }
        if let Some(waiting) = awaited {
            return waiting;
        }
        let passed = format!("{} passed", rollout.describe_stage());
        if rollout.stage + 1 >= rollout.stages.len() as u64 {
            return step(RolloutStep::Promoted, passed);
        }
        let next = widened(Rollout { stage: rollout.stage + 1, ..rollout.clone() }, fleet, record.revision + 1);
        Verdict::Step(next.after(RolloutStep::Advanced, format!("{passed}; {}", describe_reach(&next))).into())
    }

    /// A stage that has no instance never passes. It takes others, unless its own come back soon.
    fn refill(&mut self, record: &Record, rollout: &Rollout, fleet: &Fleet, now: Instant) -> Verdict {
        let waited = now.saturating_duration_since(*self.empty_since.get_or_insert(now));
        let next = (waited >= RETURN_TIME).then(|| widened(rollout.clone(), fleet, record.revision + 1));
        match next.filter(|next| next.audience.size > 0) {
            Some(next) => {
                let cause = format!("its instances had left; {}", describe_reach(&next));
                Verdict::Step(next.after(RolloutStep::Refilled, cause).into())
            }
            None => Verdict::Waiting("waiting for an instance to try the value".into()),
        }
    }
}

#[cfg(test)]
mod tests;
