//! The calls for staged rollouts, and the side that a reader is on.

use dagstack_values::Value;

use super::{Shared, Store};
use crate::{
    RawEvent, Result, StoreEntry, StoreEventKind,
    backend::Mutation,
    flag_entry::with_written_ids,
    rollout::{Rollout, RolloutControl, RolloutPlan},
    size_limits::check_json,
    spelling::{Numbers, are_alike},
};

/// About how many of the instances that open the storage themselves conduct a rollout. Each reads every report.
const CONDUCTORS: u64 = 8;

impl Store {
    /// Validates the value, and starts to give it to the instances stage by stage. Gives the revision of the first step.
    ///
    /// # Errors
    /// `CONFLICT` if a rollout is under way, if no instance could try the value, or if it would undo a kill.
    pub fn start_rollout(&self, id: &str, value: impl Into<Value>, plan: &RolloutPlan) -> Result<u64> {
        self.start_rollout_if(id, value, plan, None)
    }

    /// As [`start_rollout`](Self::start_rollout), but fails with `CONFLICT` unless the entry is still at `revision`.
    pub fn start_rollout_if(
        &self,
        id: &str,
        value: impl Into<Value>,
        plan: &RolloutPlan,
        revision: impl Into<Option<u64>>,
    ) -> Result<u64> {
        self.stage(id, value.into(), plan, revision.into(), Numbers::AsStored)
    }

    pub(crate) fn stage(
        &self,
        id: &str,
        value: Value,
        plan: &RolloutPlan,
        if_revision: Option<u64>,
        numbers: Numbers,
    ) -> Result<u64> {
        let backend = self.backend(id)?;
        check_json(id, &value)?;
        plan.stages(id)?;
        let mutation = Mutation::Stage { value: with_written_ids(&value), if_revision, numbers, plan: plan.clone() };
        backend.apply(id, &mutation, &self.author).inspect(|_| self.shared.conduct(id))
    }

    /// The rollout that is under way, or the one that has ended if nothing was written since.
    pub fn rollout(&self, id: &str) -> Result<Option<Rollout>> {
        let rollout = self.schema(id)?.rollout;
        // Whoever waits for a rollout may be the only process that is left to take it further.
        rollout.iter().filter(|rollout| rollout.is_under_way()).for_each(|_| self.shared.conduct(id));
        Ok(rollout)
    }

    /// Holds the rollout at its stage, and gives the entry's revision. A fault still rolls it back.
    pub fn pause_rollout(&self, id: &str) -> Result<u64> {
        self.control(id, RolloutControl::Pause, None)
    }

    /// Lets a paused rollout go on, and gives the entry's revision. Its stage bakes anew.
    pub fn resume_rollout(&self, id: &str) -> Result<u64> {
        self.control(id, RolloutControl::Resume, None)
    }

    /// Gives the staged value to every reader now, and gives the entry's revision.
    pub fn promote_rollout(&self, id: &str) -> Result<u64> {
        self.control(id, RolloutControl::Promote, None)
    }

    /// Gives the old value back to every reader, and gives the entry's revision.
    pub fn abort_rollout(&self, id: &str) -> Result<u64> {
        self.control(id, RolloutControl::Abort, None)
    }

    pub(crate) fn control(&self, id: &str, control: RolloutControl, began: Option<u64>) -> Result<u64> {
        self.backend(id)?.apply(id, &Mutation::Control { control, began }, &self.author)
    }

    /// The entry with the value of this reader's side.
    pub(super) fn own_entry(&self, id: &str) -> Result<StoreEntry> {
        let mut entry = self.entry(id)?;
        self.shared.help_conduct(id, entry.summary.rollout.as_ref());
        if self.shared.gets_staged(entry.summary.rollout.as_ref()) {
            entry.value = std::mem::take(&mut entry.staged_value);
        }
        Ok(entry)
    }
}

impl Shared {
    /// A server's client leaves that to the server.
    pub(crate) fn conduct(&self, id: &str) {
        self.conductor.iter().for_each(|conductor| drop(conductor.follow(id)));
    }

    /// Lets a few of an entry's instances conduct its rollout, so that it needs neither a server nor its command.
    pub(super) fn help_conduct(&self, id: &str, rollout: Option<&Rollout>) {
        if let Some(rollout) = rollout.filter(|rollout| rollout.is_under_way() && self.reporter.is_on())
            && rollout.rank(&self.reporter.identity().key) % (rollout.audience.fleet as u64).max(1) < CONDUCTORS
        {
            self.conduct(id);
        }
    }

    /// A reader that does not report could not say that the value is bad.
    fn gets_staged(&self, rollout: Option<&Rollout>) -> bool {
        rollout.filter(|_| self.reporter.is_on()).is_some_and(|rollout| {
            let own = self.reporter.identity();
            rollout.reaches(&own.name, &own.seat, &own.labels)
        })
    }

    /// The event with the values of this reader's side, if those are others.
    pub(super) fn own_event(&self, raw: &RawEvent) -> Option<RawEvent> {
        let [was_staged, is_staged] = [&raw.old_rollout, &raw.rollout].map(|it| self.gets_staged(it.as_ref()));
        let mut own = (was_staged || is_staged).then(|| raw.clone())?;
        let event = &mut own.event;
        if was_staged {
            event.old_value = raw.old_staged_value.clone();
        }
        if is_staged {
            event.new_value = raw.staged_value.clone();
        }
        // A registration that ends a rollout changes the value on this side alone.
        if event.kind == StoreEventKind::Registered && !are_alike(&event.old_value, &event.new_value) {
            event.kind = StoreEventKind::Updated;
        }
        Some(own)
    }
}
