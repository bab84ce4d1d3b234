//! Judges the values that something else hides. They come into force when an override ends, or when a process
//! starts from a cache without this one's arguments.

use std::{cell::LazyCell, sync::Arc};

use dagstack_values::{Error, Reader, Result, diff::are_alike, lookup::walk, path::parse_path, state::State};

use super::{
    SETTINGS_ID,
    candidate::{self, Candidate, Stacked},
    engine_state::Plan,
    kills::Kills,
    secrets::{Mode, Records, Resolution},
    transaction::Transaction,
};

impl Candidate {
    /// What `stack` gives with these secrets and no overlay.
    fn bare(&self, plan: &Plan, stack: Vec<Stacked>, kills: Kills, records: &Records) -> Result<Candidate> {
        let resolution = Resolution { records, mode: Mode::Keep, eager: Vec::new(), missing: &mut Vec::new() };
        Candidate::build(plan, stack, Arc::default(), kills, Some(self), resolution)
    }

    /// Judges by the load's schema the values of one layer source that higher layers hide.
    pub(super) fn check_hidden(
        &self,
        plan: &Plan,
        layer_source: usize,
        records: &Records,
        ask_host: &dyn Fn(&Reader) -> Result<()>,
    ) -> Result<()> {
        let has_higher = self.stack[layer_source + 1..].iter().any(Stacked::has_layer);
        let raised = has_higher.then(|| self.stack[layer_source].raised_over(&candidate::merged(&self.stack)));
        let Some(raised) = raised.flatten() else { return Ok(()) };
        let check = |stack| plan.check_settings(&self.bare(plan, stack, Kills::default(), records)?.state, ask_host);
        // The higher layers stay at first, as they may supply a required field. But a mix of their values and this
        // layer's may break a rule that neither breaks alone.
        match check([&self.stack[..], &[raised]].concat()) {
            Err(error) if !error.waits_for_secret() => check(self.stack[..=layer_source].to_vec()).or(Err(error)),
            _ => Ok(()),
        }
    }
}

impl Plan {
    /// The layer sources whose caches hold only content that the schema has passed.
    pub(super) fn checked_caches(&self) -> impl Iterator<Item = usize> {
        let cached = self.remotes().filter(|(_, remote)| self.checks_settings && remote.link.options.cache.is_some());
        cached.map(|(layer_source, _)| layer_source)
    }
}

impl Transaction<'_> {
    /// Refuses new content for a cache if it passes only because a higher layer hides its fault.
    pub(super) fn check_for_caches(&self, candidate: &Candidate) -> Result<()> {
        let (accepted, records) = (&self.engine_state.accepted, &self.engine_state.secrets);
        let ask_host = |reader: &Reader| self.host.validate(SETTINGS_ID, reader);
        for at in self.plan.checked_caches() {
            if !Arc::ptr_eq(&accepted.stack[at].content, &candidate.stack[at].content)
                && let Err(error) = candidate.check_hidden(self.plan, at, records, &ask_host)
                // A process that started with such a fault has no good cache to lose.
                && accepted.check_hidden(self.plan, at, records, &ask_host).is_ok()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Refuses a change of a frozen key if the restart that it waits for would fail.
    pub(super) fn check_restart(&self, candidate: &Candidate) -> Result<()> {
        if !self.plan.checks_settings || candidate.state.held_back.is_none() {
            return Ok(());
        }
        let state = Arc::new(candidate.after_restart(self.plan));
        self.plan.check_settings(&state, &|reader| self.host.validate(SETTINGS_ID, reader))
    }

    /// Refuses a change of the sources if it passes only because of the overlay.
    pub(super) fn check_below_overlay(&self, candidate: &Candidate) -> Result<()> {
        let (plan, accepted) = (self.plan, &self.engine_state.accepted);
        let mut subscribers = self.engine_state.subscribers.iter().filter(|it| it.validates()).peekable();
        let is_judged = plan.checks_settings || !candidate.flags.is_empty() || subscribers.peek().is_some();
        if candidate.overlay.is_empty() || !is_judged || candidate.below_overlay.reads_like(&accepted.below_overlay) {
            return Ok(());
        }
        let bare = |of: &Candidate| of.bare(plan, of.stack.clone(), of.kills.clone(), &self.engine_state.secrets);
        let (new, old) = (bare(candidate)?, LazyCell::new(|| bare(accepted)));
        if new.state.version == candidate.state.version {
            return Ok(());
        }
        // A program may rely on the overlay for what the sources never had, and their other changes must still pass.
        let judge = |check: &dyn Fn(&Arc<State>) -> Result<()>| match check(&new.state) {
            Err(error)
                if old
                    .as_ref()
                    .is_ok_and(|old| blames_change(&error, &old.state, &new.state) || check(&old.state).is_ok()) =>
            {
                Err(error)
            }
            _ => Ok(()),
        };
        judge(&|state| plan.check_settings(state, &|reader| self.host.validate(SETTINGS_ID, reader)))?;
        if self.mends {
            return Ok(());
        }
        judge(&|state| candidate.compile_flags(state, candidate).map(drop))?;
        for subscriber in subscribers.filter(|it| it.sees_change(&candidate.state, &new.state)) {
            let path = new.state.spelled(&subscriber.path);
            if !are_alike(walk(&accepted.below_overlay, &path).ok(), walk(&candidate.below_overlay, &path).ok()) {
                judge(&|state| self.host.validate(subscriber.id, &Reader::fixed(state.clone())))?;
            }
        }
        Ok(())
    }
}

/// Whether `error` finds fault with a scalar that is new.
fn blames_change(error: &Error, old: &State, new: &State) -> bool {
    let mut paths = error.problems().iter().filter_map(|problem| parse_path(&problem.path).ok());
    paths.any(|path| {
        new.value(&path).is_some_and(|value| !value.is_container()) && !are_alike(old.node(&path), new.node(&path))
    })
}
