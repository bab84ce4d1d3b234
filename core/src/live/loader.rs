//! The first load: turns sources into slots, and slots into an engine.

use std::{path::Path, sync::Arc, time::SystemTime};

use super::{
    Engine, Options, SourceIndex,
    candidate::Candidate,
    frozen::Frozen,
    ledger::{Ledger, Plan, Record, Stamp},
    slot::{Content, Feed, Raw, Reading, Slot},
};
use crate::{
    Environment, Error, Reader, Reason, Result, Value,
    layer::Origin,
    mask,
    path::parse_path,
    problem::Problems,
    source::{SourceSpec, directory, file::File, layered, variables::Variables},
};

/// Takes sources one by one, lowest priority first. The host loads its own and hands over their trees.
#[derive(Default)]
pub struct Loader {
    options: Options,
    source: SourceIndex,
    slots: Vec<Slot>,
    contents: Vec<Arc<Content>>,
    unresolved: Problems,
    warnings: Vec<String>,
}

/// A finished load.
pub struct Loaded {
    /// Changes the configuration. The host calls [`Engine::start`] next.
    pub engine: Engine,
    /// Reads it, and follows its changes.
    pub reader: Reader,
    /// For the host to log.
    pub warnings: Vec<String>,
}

impl Loader {
    /// A loader with no layers and the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// A loader with no layers.
    pub fn with_options(options: Options) -> Self {
        Loader { options, ..Self::default() }
    }

    /// Reads a built-in source.
    pub fn add(&mut self, spec: &SourceSpec, environment: &dyn Environment) -> Result<()> {
        match spec {
            SourceSpec::File { path, format, interpolate } => {
                self.add_file(vec![File::new(path, *format)], true, *interpolate, environment)?;
            }
            SourceSpec::Layered { path, dagstack_env, interpolate } => {
                let names = layered::layer_names(dagstack_env.as_deref(), environment)?;
                self.add_layered(path, &names, *interpolate, environment)?;
            }
            SourceSpec::Directory { files, dir_env, dirs, interpolate } => {
                if files.is_empty() {
                    return Err(Error::new(
                        Reason::ValidationFailed,
                        "",
                        "a directory source needs the names of its files",
                    ));
                }
                let directory = directory::choose(dir_env.as_deref(), dirs, environment)?;
                for name in files {
                    self.add_file(vec![File::new(&directory.join(name), None)], false, *interpolate, environment)?;
                }
            }
            SourceSpec::Env { prefix } => {
                let variables = Variables { prefix: prefix.clone() };
                let reading = Raw::of(variables.origin(), variables.read(environment));
                self.push(self.slot(Feed::Variables(variables), false), reading, environment)?;
            }
        }
        self.source += 1;
        Ok(())
    }

    /// Adds a tree from memory, or from a user's source that has no watch.
    pub fn add_tree(
        &mut self,
        id: impl AsRef<str>,
        tree: Value,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        let origin = Origin::named(id.as_ref());
        let reading = Raw::of_tree(&origin, Ok(tree));
        self.push(self.slot(Feed::Tree { origin, is_watchable: false }, interpolate), reading, environment)?;
        self.source += 1;
        Ok(())
    }

    /// Says that the source just given to [`add_tree`](Self::add_tree) has a watch.
    pub fn mark_watchable(&mut self) {
        if let Some(Slot { feed: Feed::Tree { is_watchable, .. }, .. }) = self.slots.last_mut() {
            *is_watchable = true;
        }
    }

    /// The error for a user's source that failed with something other than a configuration error.
    pub fn source_failed(id: impl AsRef<str>, message: &str) -> Error {
        let message = format!("the source failed: {}", mask::mask_text(message));
        Origin::named(id.as_ref()).fault(Reason::SourceUnavailable, message)
    }

    /// Merges the layers.
    ///
    /// # Errors
    /// `env_unresolved`, listing the unset variables of every layer.
    pub fn finish(mut self) -> Result<Loaded> {
        self.unresolved.into_result()?;
        let Options { watch, loose_keys, exact_keys, frozen } = self.options;
        let exact = exact_keys.iter().map(|path| parse_path(path)).collect::<Result<_>>()?;
        let mut plan = Plan { slots: self.slots, watch, loose_keys, exact, frozen: None };
        let accepted = Candidate::build(&plan, self.contents, Arc::default(), None)?;
        plan.frozen = Frozen::new(&frozen, &accepted.state)?;
        self.warnings.extend_from_slice(&accepted.warnings);

        let record = Record { accepted_at: SystemTime::now(), held: None, error: None, stamp: Stamp::now() };
        let records = vec![record; plan.slots.len()];
        let engine = Engine::new(plan, Ledger { records, accepted: Arc::new(accepted), subscribers: Arc::default() });
        Ok(Loaded { reader: engine.reader(), engine, warnings: self.warnings })
    }

    fn add_layered(
        &mut self,
        base: &Path,
        names: &[String],
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        self.add_file(vec![File::new(base, None)], true, interpolate, environment)?;
        for name in names {
            let candidates = layered::candidates(base, name).iter().map(|path| File::new(path, None)).collect();
            if !self.add_file(candidates, false, interpolate, environment)? && name != layered::LOCAL {
                self.warnings.push(layered::skipped_warning(base, name));
            }
        }
        Ok(())
    }

    /// Says whether the file exists.
    fn add_file(
        &mut self,
        candidates: Vec<File>,
        is_required: bool,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<bool> {
        let slot = self.slot(Feed::File { candidates, is_required }, interpolate);
        let reading = slot.read_file(&None);
        let exists = reading.is_some();
        self.push(slot, reading, environment).map(|()| exists)
    }

    fn slot(&self, feed: Feed, interpolate: bool) -> Slot {
        Slot { source: self.source, feed, interpolate }
    }

    fn push(&mut self, slot: Slot, reading: Reading, environment: &dyn Environment) -> Result<()> {
        let content = Content::gathering(reading, &slot, environment, &mut self.unresolved);
        content.root.as_ref().map_err(Error::clone)?;
        self.slots.push(slot);
        self.contents.push(Arc::new(content));
        Ok(())
    }
}
