//! Decides what a change does: which content is taken, which is held back, and what is said about it.

use std::{borrow::Cow, cell::LazyCell, sync::Arc, time::SystemTime};

use dagstack_values::{Error, Reader, Result, patch::Patch, secret::Address};

use super::{
    Host, SETTINGS_ID, Wanted,
    candidate::{self, Candidate},
    engine_state::{EngineState, Fetched, Plan},
    kills::HeldKills,
    layer_source::{Content, Feed, Raw},
    secrets::{Mode, Resolution, Rotation, sites_in},
    subscribe::Subscriber,
};

/// Up to so many held updates are each left out in turn, which takes an attempt for each.
const FEW_UPDATES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// All that was read goes in together, or none of it.
    Reload,
    /// All the secrets that were fetched go in together, or none of them.
    Refresh,
    /// Each source goes in if it can.
    Watcher,
    Overlay,
    /// An override begins.
    Override,
    /// An override ends, which no validator can refuse.
    Restore,
}

/// What has been read for a change.
#[derive(Default)]
pub(super) struct Input {
    pub fetched: Vec<Fetched>,
    pub answers: Vec<Wanted>,
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.fetched.is_empty() && self.answers.is_empty()
    }
}

pub(super) struct Decision {
    pub engine_state: EngineState,
    pub warnings: Vec<String>,
    /// For the caller of a reload or an edit.
    pub result: Result<()>,
    /// Secrets that might let more through. The decision is to be made again with them.
    pub wanted: Option<Wanted>,
}

/// Something that is accepted or held back as a whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Update {
    /// The new content of this layer source.
    Content(usize),
    /// One secret source's new values, by their place among the transaction's rotations.
    Rotation(usize),
}

pub(super) struct Transaction<'a> {
    pub plan: &'a Plan,
    pub host: &'a dyn Host,
    pub engine_state: EngineState,
    pub overlay: Arc<Patch>,
    pub missing: Vec<Arc<Address>>,
    pub rotations: Vec<Rotation>,
    /// Whether this is a lasting edit, which may mend a rejected section. What an override hides is never mended.
    pub mends: bool,
}

impl Transaction<'_> {
    pub fn decide(mut self, cause: Cause, input: &Input) -> Decision {
        let before = self.engine_state.accepted.clone();
        let was_waiting = |layer_source: &usize| {
            self.engine_state.records[*layer_source].error.as_ref().is_some_and(Error::waits_for_secret)
        };
        let waiting: Vec<_> = (0..self.plan.layer_sources.len()).filter(was_waiting).map(Update::Content).collect();
        let (fresh, secret_failures) = self.absorb_all(cause, input, &before);

        let required = if matches!(cause, Cause::Reload | Cause::Refresh) { fresh.as_slice() } else { &[] };
        let failed_refresh =
            (cause == Cause::Refresh).then(|| self.engine_state.secrets.first_failure(&before)).flatten();
        let mut result = failed_refresh.map_or_else(|| self.most_that_passes(required), Err).map(|it| self.accept(it));
        let mut warnings = Vec::new();
        if let (Cause::Restore, Err(error)) = (cause, &result) {
            warnings.push(format!("an override has ended, and what remains is not valid: {error}"));
            result = self.accept_unchecked();
        }
        self.note_errors(required, &result);
        self.share_env_file_error();
        self.gather_kills(&fresh);
        self.forget_unused_secrets();
        if result.is_ok() && self.engine_state.accepted.state.version == before.state.version {
            result = self.standing_error(cause).map_or(Ok(()), Err);
        }
        self.enforce_kills(&before);
        self.count_changes(&fresh, &before);

        if cause == Cause::Watcher {
            warnings.extend(fresh.iter().chain(&waiting).filter_map(|update| self.rejection(*update)));
            warnings.dedup();
            warnings.extend(secret_failures.iter().map(|error| format!("a secret keeps its old value: {error}")));
        }
        warnings.extend(self.engine_state.accepted.new_warnings(&before));
        Decision {
            wanted: self.wanted(input),
            engine_state: self.engine_state,
            warnings,
            result: result.map_err(Error::rejection),
        }
    }

    /// Notes what has been read. Gives the updates that are new, and the new failures of secrets in use.
    fn absorb_all(&mut self, cause: Cause, input: &Input, before: &Candidate) -> (Vec<Update>, Vec<Error>) {
        let (mut fresh, mut dependents, mut answers) = (Vec::new(), Vec::new(), Cow::Borrowed(&input.answers[..]));
        if self.absorb_env_files(&input.fetched) {
            (fresh, dependents) = (self.held_env_files(), self.dependents(&input.fetched));
            let environment = self.engine_state.env_files(self.plan).below(self.host.secrets().environment());
            answers.to_mut().push(self.engine_state.secrets.variables_now(&self.plan.providers, &environment));
        }
        let new = input.fetched.iter().chain(&dependents).filter(|fetched| self.absorb(fetched));
        fresh.extend(new.map(|fetched| Update::Content(fetched.layer_source)));
        let secrets = &mut self.engine_state.secrets;
        if cause == Cause::Reload {
            // A secret that kept a change out is asked for again.
            secrets.retain(|address, answer| before.secrets.contains_key(address) || matches!(answer, Some(Ok(_))));
        }
        let news = secrets.absorb(&answers, Some(before));
        self.rotations = secrets.rotations(&before.secrets);
        let is_news = |at: &usize| self.rotations[*at].addresses.iter().any(|address| news.changed.contains(address));
        fresh.extend((0..self.rotations.len()).filter(is_news).map(Update::Rotation));
        (fresh, news.failures)
    }

    /// Notes a reading, and says whether it is new.
    fn absorb(&mut self, fetched: &Fetched) -> bool {
        let layer_source = &self.plan.layer_sources[fetched.layer_source];
        let environment = &self.environment(layer_source.source);
        let reading = match &layer_source.feed {
            Feed::EnvFile(_) => return false,
            Feed::Variables(variables) => &Raw::of(variables.origin(), variables.read(environment)),
            Feed::File { .. } => &super::decryption::decrypted(&fetched.reading, environment),
            _ => &fetched.reading,
        };
        let missed = fetched.reading.as_ref().filter(|raw| raw.is_missed).and_then(|raw| raw.part.as_ref());
        if missed.is_some_and(|part| part.revision <= self.engine_state.revision_seen(fetched.layer_source)) {
            return false;
        }
        let record = &mut self.engine_state.records[fetched.layer_source];
        if fetched.stamp < record.stamp {
            return false;
        }
        // A reading that is only taken again has its old stamp, and may have an older revision than the record.
        if fetched.stamp > record.stamp {
            record.newest_revision = reading.as_ref().and_then(|raw| raw.revision.clone());
        }
        record.stamp = fetched.stamp;
        if self.engine_state.accepted.stack[fetched.layer_source].content.is_current(reading, environment) {
            record.settle();
            return false;
        }
        if record.held.as_ref().is_some_and(|held| held.is_current(reading, environment)) {
            return false;
        }
        record.hold(Content::new(reading.clone(), layer_source, environment));
        true
    }

    pub(super) fn error(&mut self, update: Update) -> &mut Option<Error> {
        match update {
            Update::Content(layer_source) => &mut self.engine_state.records[layer_source].error,
            Update::Rotation(at) => {
                self.engine_state.secrets.errors.entry(self.rotations[at].scheme.clone()).or_default()
            }
        }
    }

    /// Content that cannot be read has an error of its own, which says more than that of the whole change.
    fn note_errors(&mut self, required: &[Update], result: &Result<()>) {
        if let Err(error) = result {
            required.iter().for_each(|update| *self.error(*update) = Some(error.clone()));
        }
        for record in &mut self.engine_state.records {
            if let Some(Err(own)) = record.held.as_ref().map(|held| &held.root) {
                record.error = Some(own.clone());
            }
        }
    }

    /// Content that was rejected before blocks nothing else, but a call that brings only that has failed.
    fn standing_error(&self, cause: Cause) -> Option<Error> {
        match cause {
            Cause::Reload => self.engine_state.records.iter().find_map(|record| record.error.clone()),
            Cause::Refresh => self.engine_state.secrets.errors.values().find_map(Clone::clone),
            Cause::Watcher | Cause::Overlay | Cause::Override | Cause::Restore => None,
        }
    }

    /// The warning for an update that was rejected.
    fn rejection(&mut self, update: Update) -> Option<String> {
        let error = Error::rejection(self.error(update).clone().filter(|error| !error.waits_for_secret())?);
        let Update::Content(layer_source) = update else { return Some(error.to_string()) };
        Some(match self.engine_state.latest(layer_source).reading.as_ref().and_then(|raw| raw.part.as_ref()) {
            Some(part) => format!("'{}' keeps its last good value: {error}", part.key),
            None => error.to_string(),
        })
    }

    /// Notes the kills in content that was held back: if it is `fresh`, or if a secret says whether it kills.
    fn gather_kills(&mut self, fresh: &[Update]) {
        let env_files = self.engine_state.env_files(self.plan);
        let EngineState { records, accepted, secrets, .. } = &mut self.engine_state;
        let fresh: foldhash::HashSet<_> = fresh.iter().collect();
        for (layer_source, record) in records.iter_mut().enumerate() {
            let Some(held) = &record.held else { continue };
            if fresh.contains(&Update::Content(layer_source))
                || record.kills.iter().any(|kills| !kills.secrets.is_empty())
            {
                let environment = self.host.environment(self.plan.layer_sources[layer_source].source);
                let environment = &env_files.clone().below(environment);
                record.kills = HeldKills::gather(
                    record.kills.take(),
                    self.plan,
                    &accepted.stack,
                    layer_source,
                    held,
                    environment,
                    secrets,
                );
                let needed = record.kills.iter().flat_map(|kills| &kills.secrets);
                self.missing.extend(needed.filter(|address| !secrets.has_asked_for(address)).cloned());
            }
        }
    }

    fn enforce_kills(&mut self, before: &Candidate) {
        let (kills, engine_state) = (self.engine_state.kills(|_| false), &mut self.engine_state);
        if kills != engine_state.accepted.kills {
            // It can fail only if a kill that has ended was hiding an invalid value, and then that kill stays.
            if let Ok(next) = engine_state.accepted.with_kills(self.plan, kills, &engine_state.secrets, &before.state) {
                engine_state.accepted = Arc::new(next);
            }
        }
    }

    /// The secrets to fetch, with the local ones answered. Their other fields are fetched with them, so that all come from one version.
    fn wanted(&self, input: &Input) -> Option<Wanted> {
        let providers = &self.plan.providers;
        let asked: foldhash::HashSet<_> = input.answers.iter().flat_map(Wanted::addresses).collect();
        let missing: Vec<_> = self.missing.iter().filter(|address| !asked.contains(address)).cloned().collect();
        let units: foldhash::HashSet<_> = missing.iter().map(|address| address.whole()).collect();
        let siblings = self.engine_state.accepted.secrets.keys().filter(|address| units.contains(&address.whole()));
        (!missing.is_empty()).then(|| {
            let environment = self.engine_state.env_files(self.plan).below(self.host.secrets().environment());
            Wanted::new(providers, missing.iter().chain(siblings).cloned()).with_local(&environment)
        })
    }

    fn forget_unused_secrets(&mut self) {
        let EngineState { records, accepted, secrets, .. } = &mut self.engine_state;
        let held = LazyCell::new(|| {
            let roots = records.iter().filter_map(|record| record.held.as_ref()?.root.as_ref().ok()?.as_ref());
            let sites: Vec<_> = roots.map(sites_in).collect();
            sites
                .iter()
                .flat_map(|sites| sites.iter())
                .map(|site| site.reference.address.clone())
                .collect::<foldhash::HashSet<_>>()
        });
        let is_switch =
            |address: &Address| records.iter().flat_map(|record| &record.kills).any(|kills| kills.reads(address));
        let is_needed = |address: &Address| {
            held.contains(address) || is_switch(address) || self.missing.iter().any(|missing| **missing == *address)
        };
        secrets.retain(|address, _| accepted.secrets.contains_key(address) || is_needed(address));
        let held_back = secrets.rotations(&accepted.secrets);
        secrets.errors.retain(|scheme, _| held_back.iter().any(|rotation| rotation.scheme == *scheme));
    }

    /// The candidate with the `required` updates, and as many other held ones as pass with them.
    fn most_that_passes(&mut self, required: &[Update]) -> Result<Arc<Candidate>> {
        let is_held = |layer_source: &usize| {
            self.engine_state.records[*layer_source].held.as_ref().is_some_and(|held| held.root.is_ok())
        };
        let contents = (0..self.plan.layer_sources.len()).filter(is_held).map(Update::Content);
        let is_required: foldhash::HashSet<_> = required.iter().collect();
        let held = contents.chain((0..self.rotations.len()).map(Update::Rotation));
        let followers: Vec<_> = self.tied_to_env_files().into_iter().skip(1).collect();
        let optional: Vec<Update> = held.filter(|it| !is_required.contains(it) && !followers.contains(it)).collect();
        let with_all = match self.attempt(&[required, &optional].concat()) {
            Err(error) if !optional.is_empty() => error,
            outcome => return outcome,
        };
        // Two changes may need each other, so try without just one before trying them apart.
        for left_out in optional.iter().take_while(|_| optional.len() <= FEW_UPDATES) {
            let rest: Vec<Update> = required.iter().chain(&optional).copied().filter(|it| it != left_out).collect();
            let outcome = self.attempt(&rest);
            if outcome.is_ok() || optional.len() == 1 {
                let error = self.error(*left_out);
                // If the required part is at fault too, this error may be that part's.
                if outcome.is_ok() || error.is_none() {
                    *error = Some(with_all);
                }
                return outcome;
            }
        }
        let mut taken = required.to_vec();
        let mut best = self.attempt(&taken);
        // A group that fails is halved, so that one bad update among a thousand costs few attempts.
        let (first, second) = optional.split_at(optional.len() / 2);
        let mut groups = vec![second, first];
        while let Some(group) = groups.pop() {
            match (self.attempt(&[&taken, group].concat()), group) {
                (Ok(candidate), _) => {
                    taken.extend(group);
                    best = Ok(candidate);
                }
                (Err(error), [update]) if best.is_ok() => *self.error(*update) = Some(error),
                (Err(_), [_]) => {}
                (Err(_), _) => groups.extend([&group[group.len() / 2..], &group[..group.len() / 2]]),
            }
        }
        best
    }

    fn attempt(&mut self, taken: &[Update]) -> Result<Arc<Candidate>> {
        let accepted = self.engine_state.accepted.clone();
        if taken.is_empty() && Arc::ptr_eq(&self.overlay, &accepted.overlay) {
            return Ok(accepted);
        }
        let candidate = self.build(taken)?.with_flags(&accepted)?;
        if !taken.is_empty() {
            self.check_secret_variables(taken, &candidate)?;
            self.check_restart(&candidate)?;
            self.check_for_caches(&candidate)?;
            self.check_below_overlay(&candidate)?;
        }
        if candidate.state.version != accepted.state.version {
            self.plan.check_settings(&candidate.state, &|candidate| self.host.validate(SETTINGS_ID, candidate))?;
        }
        let reader = Reader::fixed(candidate.state.clone());
        for subscriber in self.engine_state.subscribers.iter() {
            if subscriber.validates() && subscriber.sees_change(&accepted.state, &candidate.state) {
                self.host.validate(subscriber.id, &reader)?;
            }
        }
        Ok(Arc::new(candidate))
    }

    /// Takes the new overlay alone. Flags that cannot be compiled keep their last good definitions.
    fn accept_unchecked(&mut self) -> Result<()> {
        let (mut candidate, accepted) = (self.build(&[])?, &self.engine_state.accepted);
        candidate.flags =
            candidate.compile_flags(&candidate.state, accepted).unwrap_or_else(|_| accepted.flags.clone());
        let (before, reader) = (accepted.state.clone(), Reader::fixed(candidate.state.clone()));
        let judged = |subscriber: &Subscriber| {
            let is_invalid = subscriber.validates() && self.host.validate(subscriber.id, &reader).is_err();
            let last_valid = is_invalid.then(|| subscriber.last_valid.clone().unwrap_or_else(|| before.clone()));
            Subscriber { last_valid, ..subscriber.clone() }
        };
        let subscribers = self.engine_state.subscribers.iter().map(judged).collect();
        self.accept(Arc::new(candidate));
        self.engine_state.subscribers = subscribers;
        Ok(())
    }

    fn build(&mut self, taken: &[Update]) -> Result<Candidate> {
        let accepted = &self.engine_state.accepted;
        let (mut taken, tied): (foldhash::HashSet<&Update>, _) = (taken.iter().collect(), self.tied_to_env_files());
        if tied.iter().any(|update| taken.contains(update)) {
            taken.extend(&tied);
        }
        let is_taken = |layer_source| taken.contains(&Update::Content(layer_source));
        let content = |layer_source| {
            if is_taken(layer_source) {
                self.engine_state.latest(layer_source)
            } else {
                &accepted.stack[layer_source].content
            }
        };
        let contents = (0..self.plan.layer_sources.len()).map(content).cloned().collect();
        let stack = candidate::stack(self.plan, contents, &accepted.stack)?;
        let EngineState { subscribers, flags, secrets, .. } = &self.engine_state;
        let rotations = self.rotations.iter().enumerate().filter(|(at, _)| taken.contains(&Update::Rotation(*at)));
        let rotated = rotations.flat_map(|(_, rotation)| &rotation.addresses).map(|address| &**address).collect();
        let resolution = Resolution {
            records: secrets,
            mode: Mode::Rotate(&rotated),
            eager: subscribers
                .iter()
                .map(|subscriber| &*subscriber.path)
                .chain(flags.iter().map(|section| &*section.path))
                .collect(),
            missing: &mut self.missing,
        };
        let (overlay, kills) = (self.overlay.clone(), self.engine_state.kills(is_taken));
        Candidate::build(self.plan, stack, overlay, kills, Some(accepted), resolution)
    }

    fn accept(&mut self, candidate: Arc<Candidate>) {
        for (record, stacked) in self.engine_state.records.iter_mut().zip(&candidate.stack) {
            if record.held.as_ref().is_some_and(|held| Arc::ptr_eq(held, &stacked.content)) {
                record.settle();
                record.accepted_at = SystemTime::now();
                record.changes.accepted += 1;
            }
        }
        let EngineState { subscribers, accepted, .. } = &mut self.engine_state;
        let is_mended = |it: &Subscriber| it.last_valid.is_some() && it.sees_change(&accepted.state, &candidate.state);
        if subscribers.iter().any(is_mended) {
            let next = |it: &Subscriber| Subscriber {
                last_valid: it.last_valid.clone().filter(|_| !is_mended(it)),
                ..it.clone()
            };
            *subscribers = subscribers.iter().map(next).collect();
        }
        *accepted = candidate;
    }
}
