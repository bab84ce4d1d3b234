//! `.env` files in a live configuration. Each is a layer source that is read and watched as a file is, and gives
//! variables in place of a layer. A change to one, and all that follows from it, is accepted or held as a whole.

use std::sync::Arc;

use dagstack_values::{
    Environment, Result,
    local::env_file::{EnvFile, EnvFiles, WithEnvFiles},
};

use super::{
    SourceIndex,
    candidate::Candidate,
    decryption::decrypted,
    engine_state::{EngineState, Fetched, Plan},
    layer_source::{Content, Feed, Reading, is_same},
    transaction::{Transaction, Update},
};

impl Content {
    /// `reading` holds the file's text.
    pub fn of_env_file(reading: Reading, earlier: &EnvFiles, process: &dyn Environment) -> Content {
        let reading = decrypted(&reading, &earlier.clone().below(process));
        let (root, env_file) = match reading.as_deref().map(|raw| (&raw.origin, &raw.root)) {
            None => (Ok(None), None),
            Some((origin, Err(error))) => {
                let lines = reading.as_deref().filter(|raw| raw.sealed.is_some()).and_then(|raw| raw.salvaged.as_ref());
                let file = lines.map(|lines| {
                    let mut file = EnvFile::of_root(origin, lines, earlier, process);
                    file.error = Some(error.clone());
                    file.into()
                });
                (Err(error.clone()), file)
            }
            Some((origin, Ok(text))) => {
                let file = EnvFile::of_root(origin, text, earlier, process);
                (file.error.clone().map_or(Ok(None), Err), Some(file.into()))
            }
        };
        Content { reading, root, findings: Default::default(), env_file }
    }
}

/// The `.env` files among some contents.
pub(super) fn among<'a>(contents: impl Iterator<Item = &'a Arc<Content>>) -> EnvFiles {
    EnvFiles(contents.filter_map(|content| content.env_file.clone()).collect())
}

impl EngineState {
    /// The newest `.env` files, whether or not they have been accepted.
    pub fn env_files(&self, plan: &Plan) -> EnvFiles {
        self.newest_of(plan.env_files.clone())
    }

    /// What can be read of a faulty file lies over its last good content, so that no variable seems to have gone.
    fn newest_of(&self, layer_sources: std::ops::Range<usize>) -> EnvFiles {
        among(layer_sources.flat_map(|at| {
            let (accepted, latest) = (&self.accepted.stack[at].content, self.latest(at));
            latest.root.is_err().then_some(accepted).into_iter().chain([latest])
        }))
    }
}

impl<'a> Transaction<'a> {
    /// The variables that new content of a source is made with.
    pub(super) fn environment(&self, source: SourceIndex) -> WithEnvFiles<'a> {
        self.engine_state.env_files(self.plan).below(self.host.environment(source))
    }

    /// Notes the readings of `.env` files among `fetched`, and says whether the newest content of any has changed.
    pub(super) fn absorb_env_files(&mut self, fetched: &[Fetched]) -> bool {
        let (files, mut has_changed) = (self.plan.env_files.clone(), false);
        for at in files.clone() {
            let latest = self.engine_state.latest(at).clone();
            let stamp = self.engine_state.records[at].stamp;
            let new = fetched.iter().rfind(|fetched| fetched.layer_source == at && fetched.stamp >= stamp);
            // A file that was not read again may still refer to the one before it.
            if new.is_none() && !has_changed {
                continue;
            }
            let reading = new.map_or(&latest.reading, |new| &new.reading).clone();
            let earlier = self.engine_state.newest_of(files.start..at);
            let content = Content::of_env_file(reading, &earlier, self.host.secrets().environment());
            let is_like =
                |other: &Content| is_same(&content.reading, &other.reading) && content.env_file == other.env_file;
            let EngineState { records, accepted, .. } = &mut self.engine_state;
            records[at].stamp = new.map_or(stamp, |new| new.stamp);
            if is_like(&latest) {
                continue;
            }
            has_changed = true;
            if is_like(&accepted.stack[at].content) {
                records[at].settle();
            } else {
                records[at].hold(content);
            }
        }
        has_changed
    }

    /// The readings to take again because the variables have changed, less those that have been `fetched` anyway.
    pub(super) fn dependents(&self, fetched: &[Fetched]) -> Vec<Fetched> {
        let dependents = self.plan.layer_sources.iter().enumerate().filter_map(|(at, layer_source)| {
            let (record, latest) = (&self.engine_state.records[at], self.engine_state.latest(at));
            let is_stale = matches!(layer_source.feed, Feed::Variables(_))
                || !latest.findings.consulted.is_current(&self.environment(layer_source.source));
            // A source that runs on its offline cache must stay unhealthy. It catches up when its server answers.
            let is_offline = record.held.is_none() && record.error.is_some();
            (is_stale && !is_offline && fetched.iter().all(|fetched| fetched.layer_source != at)).then(|| Fetched {
                layer_source: at,
                stamp: record.stamp,
                reading: latest.reading.clone(),
            })
        });
        dependents.collect()
    }

    /// The `.env` files that are held, a faulty one first.
    pub(super) fn held_env_files(&self) -> Vec<Update> {
        let mut held: Vec<_> = self.plan.env_files.clone().filter(|at| self.is_held(*at)).collect();
        held.sort_by_key(|at| self.engine_state.latest(*at).root.is_ok());
        held.into_iter().map(Update::Content).collect()
    }

    /// Those, and the updates that were made from them. The first stands for all.
    pub(super) fn tied_to_env_files(&self) -> Vec<Update> {
        let mut tied = self.held_env_files();
        if tied.is_empty() {
            return tied;
        }
        let in_force = &self.engine_state.accepted.state.env_files;
        for (at, layer_source) in self.plan.layer_sources.iter().enumerate().filter(|(at, _)| self.is_held(*at)) {
            let environment = in_force.clone().below(self.host.environment(layer_source.source));
            if matches!(layer_source.feed, Feed::Variables(_))
                || !self.engine_state.latest(at).findings.consulted.is_current(&environment)
            {
                tied.push(Update::Content(at));
            }
        }
        let is_of_variables = |at: &usize| self.plan.providers.reads_variables(&self.rotations[*at].scheme);
        tied.extend((0..self.rotations.len()).filter(is_of_variables).map(Update::Rotation));
        tied
    }

    /// Refuses a change of a `.env` file that takes away the variable of a secret in use.
    pub(super) fn check_secret_variables(&self, taken: &[Update], candidate: &Candidate) -> Result<()> {
        if !self.tied_to_env_files().iter().any(|update| taken.contains(update)) {
            return Ok(());
        }
        let mut addresses = candidate.secrets.keys().filter(|it| self.plan.providers.reads_variables(&it.scheme));
        addresses.find_map(|address| self.engine_state.secrets.failure(address, candidate)).map_or(Ok(()), Err)
    }

    /// What is held back with a `.env` file is unhealthy for that file's reason, unless it has a fault of its own.
    pub(super) fn share_env_file_error(&mut self) {
        let tied = self.tied_to_env_files();
        let Some(error) = tied.first().and_then(|first| self.error(*first).clone()) else { return };
        for update in tied {
            if matches!(update, Update::Content(at) if self.engine_state.latest(at).root.is_ok()) {
                *self.error(update) = Some(error.clone());
            }
        }
    }

    fn is_held(&self, layer_source: usize) -> bool {
        self.engine_state.records[layer_source].held.is_some()
    }
}
