//! The first load: turns sources into layer sources, and layer sources into an engine.

mod arguments;
mod last_good;
mod stages;

use std::{path::Path, sync::Arc};

use dagstack_values::{
    Environment, Error, ProcessEnvironment, Reader, Reason, Result, Value,
    error::Problems,
    layer::Origin,
    local::{directory, file::File, layered, variables::Variables},
    mask,
    path::{Segment, parse_path},
    substitute::References,
    unresolved::Unresolved,
};

pub use stages::{is_own_layer, own_layer};

use super::{
    Engine, NoOwnSecrets, Options, SecretHost, SourceIndex, Wanted,
    candidate::{self, Candidate, Stacked},
    decryption::decrypted,
    engine_state::{EngineState, Plan, Record},
    follow::{self, Followed},
    frozen::Frozen,
    kills::{HeldKills, Kills},
    layer_source::{Content, Feed, LayerSource, Raw, Reading},
    persist,
    secrets::{Mode, Provider, Records, Resolution},
};
use crate::source::{Failure, Link, SecretBackend, Session, SourceSpec, cache};

/// Takes sources one by one, lowest priority first. The host loads its own and hands over their trees.
#[derive(Default)]
pub struct Loader {
    options: Options,
    source: SourceIndex,
    plan: Plan,
    contents: Vec<Arc<Content>>,
    stack: Vec<Stacked>,
    /// One for each layer source. Those that start from their offline cache or an earlier revision have an error.
    records: Vec<Record>,
    secrets: Records,
    built: Option<Candidate>,
    unresolved: Problems,
    warnings: Vec<String>,
    stage: stages::Stage,
    retreat: Option<last_good::Retreat>,
    hidden_faults: last_good::HiddenFaults,
    is_validated: bool,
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

    /// A loader with no layers but the defaults.
    pub fn with_options(mut options: Options) -> Self {
        options.env_prefix = options.prefix_in_force();
        let mut loader = Loader { options, ..Self::default() };
        loader.add_defaults();
        loader
    }

    /// Reads a built-in source. It blocks if that [is remote](SourceSpec::is_remote).
    pub fn add(&mut self, spec: &SourceSpec, environment: &dyn Environment) -> Result<()> {
        let environment = &self.env_files().below(environment);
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
                let variables = Variables::new(prefix);
                let reading = Raw::of(variables.origin(), variables.read(environment));
                self.push(self.layer_source(Feed::Variables(variables), References::None), reading, environment)?;
            }
            SourceSpec::Remote(source) => self.add_remote(source.link(environment)?, environment)?,
        }
        self.source += 1;
        Ok(())
    }

    /// Adds the tree of a user's source.
    pub fn add_tree(
        &mut self,
        id: impl AsRef<str>,
        tree: Value,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        self.add_given(id.as_ref(), tree, References::all_if(interpolate), environment)
    }

    /// Adds the tree of the built-in in-memory source, whose secret references count even if its variables do not.
    pub fn add_memory(
        &mut self,
        id: impl AsRef<str>,
        tree: Value,
        interpolate: bool,
        environment: &dyn Environment,
    ) -> Result<()> {
        self.add_given(id.as_ref(), tree, if interpolate { References::All } else { References::Secrets }, environment)
    }

    /// How many sources have been added.
    pub fn sources(&self) -> usize {
        self.source
    }

    /// Registers a built-in secret source.
    pub fn add_secret_source(&mut self, backend: &SecretBackend) -> Result<()> {
        Arc::make_mut(&mut self.plan.providers).register(backend.scheme(), Provider::BuiltIn(backend.clone()))
    }

    /// Registers a user's secret source, which the host will be asked to call.
    pub fn add_own_secret_source(&mut self, scheme: &str, id: &str) -> Result<()> {
        Arc::make_mut(&mut self.plan.providers).register(scheme, Provider::Own { id: id.into() })
    }

    /// Says that the source just given to [`add_tree`](Self::add_tree) has a watch.
    pub fn mark_watchable(&mut self) {
        if let Some(LayerSource { feed: Feed::Tree { is_watchable, .. }, .. }) = self.plan.layer_sources.last_mut() {
            *is_watchable = true;
        }
    }

    /// Says that the last source is a copy of another configuration, whose keys keep their loose names.
    pub fn mark_copy(&mut self) {
        self.plan.has_copy = true;
    }

    /// Leaves references to other keys as they are written.
    pub fn leave_key_references(&mut self) {
        self.plan.leaves_key_references = true;
    }

    /// The error for a user's source that failed with something other than a configuration error.
    pub fn source_failed(id: impl AsRef<str>, message: &str) -> Error {
        let message = format!("the source failed: {}", mask::mask_text(message));
        Origin::named(id.as_ref()).fault(Reason::SourceUnavailable, message)
    }

    /// Merges the layers and fetches their secrets, for a host with no secret source or variables of its own.
    pub fn finish(self) -> Result<Loaded> {
        self.finish_with(&NoOwnSecrets::PROCESS)
    }

    /// Merges the layers and fetches their secrets, which blocks.
    ///
    /// # Errors
    /// `env_unresolved`, listing the unset variables of every layer; or the error of the secrets or of the schema.
    pub fn finish_with(mut self, host: &dyn SecretHost) -> Result<Loaded> {
        while !self.is_validated {
            while let Some(wanted) = self.wanted_secrets(host.environment())? {
                wanted.fetch(host);
                self.supply(wanted);
            }
            self.validate(host.environment(), &|_| Ok(()))?;
        }
        let accepted = self.built.expect("nothing more is wanted");
        self.records.iter_mut().zip(&accepted.stack).for_each(|(record, stacked)| record.start_on(&stacked.content));
        let mut plan = self.plan;
        plan.frozen = Frozen::new(&self.options.frozen, &accepted.state)?;
        self.warnings.extend_from_slice(&accepted.warnings);

        let (subscribers, flags) = Default::default();
        let engine = Engine::new(
            plan,
            EngineState {
                records: self.records,
                accepted: Arc::new(accepted),
                subscribers,
                flags,
                secrets: self.secrets,
                undos: Default::default(),
            },
        );
        Ok(Loaded { reader: engine.reader(), engine, warnings: self.warnings })
    }

    /// Merges the layers, and leaves their secret references as they are.
    pub fn unresolved(mut self) -> Result<Unresolved> {
        self.restack()?;
        let state = candidate::state_of(&self.plan, &self.stack);
        Ok(Unresolved::of(&state, &state.root, &[]))
    }

    /// For a host that cannot block, after the last source: it fetches what this gives and
    /// [supplies](Self::supply) it, until there is nothing. Finishing then waits for nothing.
    pub fn wanted_secrets(&mut self, environment: &dyn Environment) -> Result<Option<Wanted>> {
        self.end_sources(environment)?;
        std::mem::take(&mut self.unresolved).into_result()?;
        let environment = &self.env_files().below(environment);
        while self.built.is_none() {
            if let Err(error) = self.restack() {
                self.recover(error, environment)?;
                continue;
            }
            let mut missing = Vec::new();
            let resolution =
                Resolution { records: &self.secrets, mode: Mode::Keep, eager: Vec::new(), missing: &mut missing };
            match Candidate::build(&self.plan, self.stack.clone(), Arc::default(), Kills::default(), None, resolution) {
                Err(_) if !missing.is_empty() => {
                    match Wanted::new(&self.plan.providers, missing).with_local(environment) {
                        wanted if wanted.is_complete() => self.supply(wanted),
                        wanted => return Ok(Some(wanted)),
                    }
                }
                Err(error) => self.recover(error, environment)?,
                Ok(built) => self.built = Some(built),
            }
        }
        Ok(None)
    }

    /// Takes the secrets that were wanted, once they have been fetched.
    pub fn supply(&mut self, answered: Wanted) {
        self.secrets.absorb(&[answered], None);
    }

    /// Merges the sources so far.
    fn restack(&mut self) -> Result<()> {
        std::mem::take(&mut self.unresolved).into_result()?;
        let Options { watch, loose_keys, exact_keys, frozen, masked_keys, lazy_secrets, refresh_on_read, .. } =
            &self.options;
        let parse = |paths: &[String]| paths.iter().map(|path| parse_path(path)).collect::<Result<Vec<_>>>();
        let plan = &mut self.plan;
        (plan.watch, plan.loose_keys, plan.exact, plan.frozen_paths) =
            (*watch, *loose_keys, parse(exact_keys)?.into(), parse(frozen)?);
        let secret_keys = self.options.schema.as_deref().map_or(&[][..], |shape| shape.secret_keys());
        plan.masking = mask::Masking::new(&[masked_keys, secret_keys].concat())?;
        plan.checks_settings = plan.settings.is_some() && !self.options.unchecked;
        (plan.lazy_secrets, plan.refreshes_on_read) = (*lazy_secrets && !plan.checks_settings, *refresh_on_read);
        self.stack = candidate::stack(plan, self.contents.clone(), &self.stack)?;
        Ok(())
    }

    fn add_given(
        &mut self,
        id: &str,
        tree: Value,
        references: References,
        environment: &dyn Environment,
    ) -> Result<()> {
        let environment = &self.env_files().below(environment);
        let origin = Origin::named(id);
        let reading = Raw::of_tree(&origin, Ok(tree));
        self.push(
            self.layer_source(Feed::Tree { origin, is_watchable: false, watch_has_failed: false.into() }, references),
            reading,
            environment,
        )?;
        self.source += 1;
        Ok(())
    }

    fn add_remote(&mut self, link: Link, environment: &dyn Environment) -> Result<()> {
        let (mut session, (served, kills)) = match (link.open(), &link.options.cache) {
            (Ok((session, payload)), _) => {
                let served = session.served(payload);
                (Ok(session), (served, Vec::new()))
            }
            (Err(Failure::Unreachable(why)), Some(path)) => {
                let shown = path.display();
                let no_cache = |reason| {
                    link.error(Failure::Unreachable(format!("{why}; the cache {shown} cannot be used: {reason}")))
                };
                let cached = cache::read(path, &link.server.cache_id()).map_err(no_cache)?;
                self.warnings.push(format!("{}: {why}; its cache {shown} is used until it answers", link.origin.id));
                let outage = link.error(Failure::Unreachable(why));
                (Err(outage), cached)
            }
            (Err(failure), _) => return Err(link.error(failure)),
        };
        Arc::make_mut(&mut self.plan.providers).register_private(link.server.secret_sources());
        let first_part = self.contents.len();
        for part in served.payload.parts() {
            let layer_source = self.layer_source(Feed::Part, References::None);
            let content = Content::new(Raw::of_part(&link.origin, part.clone()), &layer_source, environment);
            self.stage(layer_source, content);
        }
        let feed = Feed::Remote(Box::new(Followed::new(link.clone())));
        let layer_source = self.layer_source(feed, References::all_if(link.options.interpolate));
        let reading = follow::reading(&link, Ok(served));
        if self.has_checked_cache(&link) {
            // A fault shows when the layers are merged, where the cache can take this content's place.
            let content = Content::new(reading, &layer_source, environment);
            self.stage(layer_source, content);
        } else {
            self.push(layer_source, reading, environment)?;
        }
        let own = self.records.len() - 1;
        self.records[own].error = session.as_ref().err().cloned();
        self.records[own].kills = HeldKills::at_paths(own, &link.origin, &kills);
        for layer_source in first_part..own {
            if let Err(error) = self.contents[layer_source].root.clone()
                && !self.fall_back(layer_source, &error)
            {
                return Err(error);
            }
        }
        if link.server.persists_frozen() {
            self.persist_frozen(&link, &mut session, environment)?;
        }
        let (_, followed) = self.plan.remotes().last().expect("it was just added");
        *crate::sync::lock(&followed.session) = session.ok();
        Ok(())
    }

    /// The layer source of the part that names a secret which does not exist, or does not fit its schema.
    fn faulty_part(&self, error: &Error) -> Option<usize> {
        let path = parse_path(error.path()).ok()?;
        let is_faulty = |raw: &Arc<Raw>| {
            error.source_id() == Some(&raw.origin.id)
                && raw.part.as_ref().is_some_and(|part| path.first().and_then(Segment::as_key) == Some(&part.key))
        };
        let layer_source = self.contents.iter().position(|content| content.reading.as_ref().is_some_and(is_faulty));
        layer_source.filter(|_| matches!(error.reason(), Reason::SecretUnresolved | Reason::ValidationFailed))
    }

    /// Starts a part on its newest earlier revision that can be read, which is the one that running processes have
    /// kept. Says whether it has one.
    fn fall_back(&mut self, layer_source: usize, error: &Error) -> bool {
        let Feed::Remote(followed) = &self.plan.layer_sources[self.plan.layer_of(layer_source)].feed else {
            return false;
        };
        let (Link { origin, server, .. }, rejected) = (&followed.link, self.contents[layer_source].clone());
        let newest = rejected.reading.as_ref().and_then(|raw| server.earlier(raw.part.as_ref()?));
        let mut record = self.records[layer_source].clone();
        let mut skip = |content: &Content| {
            record.kills = HeldKills::gather(
                record.kills.take(),
                &self.plan,
                &[],
                layer_source,
                content,
                &ProcessEnvironment,
                &self.secrets,
            );
        };
        skip(&rejected);
        for part in std::iter::successors(newest.map(Arc::new), |part| server.earlier(part).map(Arc::new)) {
            let content = Content::new(
                Raw::of_part(origin, part.clone()),
                &self.plan.layer_sources[layer_source],
                &ProcessEnvironment,
            );
            if content.root.is_err() {
                skip(&content);
                continue;
            }
            if record.held.is_none() {
                self.warnings.push(format!("'{}' starts on an earlier revision, and is unhealthy: {error}", part.key));
                (record.held, record.error) = (Some(rejected), Some(error.clone()));
            }
            (self.records[layer_source], self.contents[layer_source]) = (record, Arc::new(content));
            return true;
        }
        false
    }

    /// A process that loses a race reads what the winner wrote, and tries again with whatever is still lacking.
    fn persist_frozen(
        &mut self,
        link: &Link,
        session: &mut Result<Box<dyn Session>>,
        environment: &dyn Environment,
    ) -> Result<()> {
        let mut earlier = Vec::new();
        loop {
            self.restack()?;
            let lacking = persist::lacking(&self.plan, &self.stack, link.options.interpolate)?;
            let Some(first) = lacking.first() else { return Ok(()) };
            let names: Vec<String> = lacking.iter().map(|key| key.name.clone()).collect();
            if names == earlier {
                let message = format!("the frozen key {} cannot be written, as another key is in its way", first.name);
                return Err(link.error(Failure::Refused(message)));
            }
            earlier = names;
            let session = session.as_mut().map_err(|outage| outage.clone())?;
            let served = session.create(&lacking).and_then(|()| session.read_served());
            let layer_source = self.plan.layer_sources.pop().expect("the source was added");
            self.contents.pop();
            self.records.pop();
            self.push(layer_source, follow::reading(link, served), environment)?;
        }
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
            if !self.add_file(layered::files(base, name), false, interpolate, environment)? && name != layered::LOCAL {
                self.warnings.push(layered::skipped_warning(base, name, names)?);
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
        let interpolate = interpolate && self.options.interpolate != Some(false);
        let layer_source = self.layer_source(Feed::File { candidates, is_required }, References::all_if(interpolate));
        let reading = decrypted(&layer_source.read_file(&None), environment);
        let exists = reading.is_some();
        self.push(layer_source, reading, environment).map(|()| exists)
    }

    fn layer_source(&self, feed: Feed, references: References) -> LayerSource {
        LayerSource { source: self.source, feed, references }
    }

    fn push(&mut self, layer_source: LayerSource, reading: Reading, environment: &dyn Environment) -> Result<()> {
        let content = Content::gathering(reading, &layer_source, environment, &mut self.unresolved);
        content.root.as_ref().map_err(Error::clone)?;
        self.stage(layer_source, content);
        Ok(())
    }

    fn stage(&mut self, layer_source: LayerSource, content: Content) {
        self.plan.layer_sources.push(layer_source);
        self.contents.push(Arc::new(content));
        self.records.push(Record::new());
    }
}
