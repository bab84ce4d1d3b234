//! Takes rollouts from step to step. Any number of processes may do so at once, since a step is stored only on top of
//! the revision that was judged.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use dagstack_engine::{
    sync::{PerProcess, lock},
    task::{Signal, Task},
};

use crate::{
    Result, StoreError,
    backend::Backend,
    queue::Warnings,
    registry::Registry,
    rollout::{RolloutProgress, RolloutState},
    rollout_rules::{step, under_way},
    rollout_verdict::{Observation, Verdict, has_accepted, members},
};

/// The name in the history for a step that no person took.
const AUTHOR: &str = "rollout";
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Conductor {
    judge: Arc<Judge>,
    thread: PerProcess<Mutex<Option<Task>>>,
}

struct Judge {
    registry: Arc<Registry>,
    warnings: Warnings,
    followed: PerProcess<Mutex<Followed>>,
}

#[derive(Default)]
struct Followed {
    entries: BTreeMap<String, Arc<Mutex<Observation>>>,
    /// Counts the calls of `follow`, so that an entry is not dropped just as its next rollout is noticed.
    notices: u64,
    has_thread: bool,
    is_closed: bool,
}

impl Conductor {
    pub fn new(registry: Arc<Registry>, warnings: Warnings) -> Conductor {
        let judge = Judge { registry, warnings, followed: PerProcess::default() };
        Conductor { judge: Arc::new(judge), thread: PerProcess::default() }
    }

    /// Conducts the entry's rollout until it ends. There is a thread only for as long as one is under way.
    pub fn follow(&self, id: &str) -> Arc<Mutex<Observation>> {
        let (slot, followed) = (self.thread.get(), self.judge.followed.get());
        let (mut thread, mut followed) = (lock(&slot), lock(&followed));
        followed.notices += 1;
        if !followed.has_thread && !followed.is_closed {
            let judge = self.judge.clone();
            match Task::spawn("dagstack-rollout", move |signal| judge.run(signal)) {
                Ok(task) => (*thread, followed.has_thread) = (Some(task), true),
                Err(error) => self.judge.warnings.send(format!("the rollout of '{id}' cannot be followed: {error}")),
            }
        }
        followed.entries.entry(id.into()).or_default().clone()
    }

    pub fn progress(&self, id: &str) -> Result<RolloutProgress> {
        let registry = &self.judge.registry;
        let current = registry.0.current(id)?;
        let record = current.live().ok_or_else(|| StoreError::not_found(id))?;
        let fleet = registry.fleet(id)?;
        let mut progress = RolloutProgress {
            rollout: record.rollout.clone(),
            revision: record.revision,
            fleet: fleet.instances.len(),
            ..RolloutProgress::default()
        };
        if let Some((_, rollout)) = under_way(&current) {
            progress.staged = members(rollout, &fleet).map(|member| member.name.clone()).collect();
            progress.accepted = members(rollout, &fleet).filter(|member| has_accepted(rollout, member)).count();
            // The reports here may be older than the thread's, so they are judged on a copy.
            let mut observation = lock(&self.follow(id)).clone();
            match observation.judge(record, rollout, current.fault.is_some(), &fleet, Instant::now()) {
                Verdict::Baking(baked) => progress.baked_seconds = Some(baked.as_secs_f64()),
                Verdict::Waiting(what) => progress.waiting = Some(what),
                Verdict::Step(next) if next.state == RolloutState::RolledBack => {}
                Verdict::Step(_) => progress.baked_seconds = Some(rollout.bake_seconds),
            }
        }
        Ok(progress)
    }

    pub fn close(&self) {
        lock(&self.judge.followed.get()).is_closed = true;
        let thread = lock(&self.thread.get()).take();
        drop(thread);
    }
}

impl Judge {
    fn run(&self, signal: &Signal) {
        let (followed, mut failures) = (self.followed.get(), 0);
        loop {
            let (began, mut outcome) = (Instant::now(), Ok(()));
            let (entries, notices) = {
                let followed = lock(&followed);
                (followed.entries.clone(), followed.notices)
            };
            let mut over = Vec::new();
            for (id, observation) in entries {
                match self.look(&id, &observation) {
                    Ok(true) => {}
                    Ok(false) => over.push(id),
                    Err(error) => {
                        // What was not seen has not baked.
                        *lock(&observation) = Observation::default();
                        outcome = Err(format!("the rollout of '{id}' cannot be followed at present: {error}"));
                    }
                }
            }
            failures = if outcome.is_ok() { 0 } else { failures + 1 };
            outcome.err().filter(|_| failures == 3).into_iter().for_each(|warning| self.warnings.send(warning));
            {
                let mut followed = lock(&followed);
                if followed.notices == notices {
                    followed.entries.retain(|id, _| !over.contains(id));
                }
                followed.has_thread = !followed.entries.is_empty();
                if !followed.has_thread {
                    return;
                }
            }
            // A large fleet takes long to read, and must leave the store time for its readers.
            let pause = if failures > 0 { LONGEST_PAUSE } else { began.elapsed() * 4 };
            if !signal.sleep(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)) {
                return;
            }
        }
    }

    /// Takes the step that is due, if one is. Gives whether a rollout was under way.
    fn look(&self, id: &str, observation: &Mutex<Observation>) -> Result<bool> {
        let current = self.registry.0.current(id)?;
        let Some((record, rollout)) = under_way(&current) else { return Ok(false) };
        let fleet = self.registry.fleet(id)?;
        let verdict = lock(observation).judge(record, rollout, current.fault.is_some(), &fleet, Instant::now());
        if let Verdict::Step(next) = verdict {
            self.registry.0.update(id, None, &|now| {
                let is_as_judged = now.live().is_some_and(|newest| newest == record)
                    && (now.fault.is_none() || next.state == RolloutState::RolledBack);
                Ok(is_as_judged.then(|| step(now, record, (*next).clone(), AUTHOR)))
            })?;
        }
        Ok(true)
    }
}
