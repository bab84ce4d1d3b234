//! The first load: one source after another, then the secrets, then the offline caches.

use std::{sync::Arc, vec};

use serde::Deserialize;

use crate::{
    Argument, CallError, Handle, HostTask, HostedConfig, Level, Progress, Reply, TaskRunner,
    config::{
        own_sources::{OwnSources, content_of},
        secrets,
        validation::judge_settings,
    },
    protocol::argument::{Parameter, options},
};
use dagstack_engine::{
    live::{Loaded, Loader, Options, Validator},
    source::{SecretBackend, SourceSpec},
};
use dagstack_values::{Error, Reason, Result, Value, inspect::with_notes, shape::Shape};

/// One source or secret source of a load, or its schema. Only the sources count for a [`SourceIndex`](crate::SourceIndex).
pub enum LoadItem {
    /// A built-in source. As an argument it is its handle, or a map of its `kind` and options.
    Source(Arc<SourceSpec>),
    /// A source that the host loads. As an argument it is a map with the `kind` `own`.
    Own(OwnSource),
    /// A tree that never changes, with its id. Its secret references count even if its variables do not.
    Memory(String, Value, bool),
    /// A built-in secret source, as its handle.
    SecretSource(SecretBackend),
    /// The scheme and the id of a secret source that the host calls. As an argument it is a map with the `kind`
    /// `own_secrets`.
    OwnSecretSource(String, String),
    /// The schema of the whole configuration, as its handle.
    Schema(Arc<Shape>),
}

/// What the core must know of a source that the host loads.
#[derive(Clone, Debug, Deserialize)]
pub struct OwnSource {
    /// Its name in errors and explanations.
    pub id: String,
    /// Whether `${NAME}` is replaced.
    #[serde(default)]
    pub interpolate: bool,
    /// Whether it has a watch.
    #[serde(default)]
    pub watchable: bool,
    /// Whether it is the built-in in-memory source, whose secret references count even if its variables do not.
    #[serde(default)]
    pub in_memory: bool,
    /// Whether it is a copy of some values, which is loaded this once and never closed.
    #[serde(default)]
    pub fixed: bool,
    /// For such a copy, what the command `notes` gave for the original.
    #[serde(default)]
    pub notes: Option<String>,
}

impl Parameter for LoadItem {
    fn read(argument: Argument, _: &str) -> Result<Self, CallError> {
        #[derive(Deserialize)]
        struct OwnSecrets {
            scheme: String,
            id: String,
        }
        match argument {
            Argument::Handle(Handle::SecretBackend(backend)) => return Ok(LoadItem::SecretSource(backend)),
            Argument::Handle(Handle::Shape(shape)) => return Ok(LoadItem::Schema(shape)),
            _ => {}
        }
        match argument.value().and_then(|value| value.as_map()?.get("kind")?.as_str()) {
            Some("own") => options(argument, "a source").map(LoadItem::Own),
            Some("own_secrets") => options(argument, "a secret source")
                .map(|OwnSecrets { scheme, id }| LoadItem::OwnSecretSource(scheme, id)),
            _ => Parameter::read(argument, "a source").map(LoadItem::Source),
        }
    }
}

/// What a load is for.
#[derive(Clone, Debug)]
pub enum LoadOptions {
    /// A live configuration, whose handle is the reply. The host [starts](HostedConfig::start) it next.
    Live(Options),
    /// The same, but it fails where it would have to wait for a server. It is for a host that cannot block.
    Immediate(Options),
    /// The merged tree alone, with its secrets left as references.
    Tree {
        /// Marks its strings, so that they are not substituted again.
        is_substituted: bool,
    },
}

/// Loads these sources, lowest priority first.
pub fn load(purpose: LoadOptions, items: Vec<LoadItem>, runner: &dyn TaskRunner) -> Progress {
    let mut options = match &purpose {
        LoadOptions::Live(options) | LoadOptions::Immediate(options) => options.clone(),
        LoadOptions::Tree { .. } => Options::default(),
    };
    let given = |item: &LoadItem| if let LoadItem::Schema(shape) = item { Some(shape.clone()) } else { None };
    options.schema = items.iter().find_map(given).or(options.schema);
    let (files, validator) = (options.files.unwrap_or_else(|| leading_files(&items)), options.validator);
    let (loader, own) = (Loader::with_options(options), OwnSources::default());
    if let Some(help) = loader.early_help() {
        return Progress::Done(Err(help.into()));
    }
    let mut load = Box::new(Load { purpose, loader, items: items.into_iter(), own, files, validator });
    Progress::slow(runner, |runner| match load.loader.add_env_files(runner.environment(None)) {
        Ok(()) => load.add_sources(runner),
        failed => failed.into(),
    })
}

/// How many of the first sources are built-in ones that read files.
fn leading_files(items: &[LoadItem]) -> usize {
    let is_file = |item: &LoadItem| match item {
        LoadItem::Source(spec) => {
            Some(matches!(**spec, SourceSpec::File { .. } | SourceSpec::Layered { .. } | SourceSpec::Directory { .. }))
        }
        LoadItem::Own(_) | LoadItem::Memory(..) => Some(false),
        LoadItem::SecretSource(_) | LoadItem::OwnSecretSource(..) | LoadItem::Schema(_) => None,
    };
    items.iter().filter_map(is_file).take_while(|is_file| *is_file).count()
}

struct Load {
    purpose: LoadOptions,
    loader: Loader,
    items: vec::IntoIter<LoadItem>,
    own: OwnSources,
    /// How many of the sources go below the variables.
    files: usize,
    validator: Option<Validator>,
}

impl Load {
    fn add_sources(mut self: Box<Self>, runner: &dyn TaskRunner) -> Progress {
        while let Some(item) = self.items.next() {
            let index = self.loader.sources();
            if index == self.files
                && let Err(error) = self.loader.end_files(runner.environment(None))
            {
                return Progress::Done(Err(error.into()));
            }
            let added = match item {
                LoadItem::Schema(_) => Ok(()),
                LoadItem::Source(spec) if spec.is_remote() && !runner.can_block() => return self.add_off_loop(spec),
                LoadItem::Source(spec) => self.loader.add(&spec, runner.environment(Some(index))),
                LoadItem::Own(source) => return self.add_own(source),
                LoadItem::Memory(id, tree, interpolate) => {
                    self.loader.add_memory(id, tree, interpolate, runner.environment(Some(index)))
                }
                LoadItem::SecretSource(backend) => backend
                    .seeing(&self.loader.env_files().below(runner.environment(None)))
                    .and_then(|backend| self.loader.add_secret_source(&backend)),
                LoadItem::OwnSecretSource(scheme, id) => {
                    let added = self.loader.add_own_secret_source(&scheme, &id);
                    self.own.secret_sources.push((scheme, id));
                    added
                }
            };
            if let Err(error) = added {
                return Progress::Done(Err(error.into()));
            }
        }
        match self.purpose {
            LoadOptions::Tree { is_substituted } => {
                self.loader.unresolved().map(|tree| Reply::unresolved(tree, is_substituted)).into()
            }
            _ => self.add_secrets(runner),
        }
    }

    fn add_off_loop(mut self: Box<Self>, spec: Arc<SourceSpec>) -> Progress {
        if let LoadOptions::Immediate(_) = self.purpose {
            return cannot_wait(Reason::SourceUnavailable, "it is remote", spec.id());
        }
        Progress::blocking_with(Some(self.loader.sources()), move |variables| match self.loader.add(&spec, variables) {
            Ok(()) => Progress::on_host(|runner| self.add_sources(runner)),
            failed => failed.into(),
        })
    }

    fn add_own(mut self: Box<Self>, source: OwnSource) -> Progress {
        let index = self.loader.sources();
        Progress::after_one(HostTask::LoadSource(index), move |outcome, runner| {
            Progress::slow(runner, move |runner| {
                let add = if source.in_memory { Loader::add_memory } else { Loader::add_tree };
                let variables = runner.environment(Some(index));
                let tree = content_of(&source.id, outcome).and_then(|tree| match &source.notes {
                    Some(notes) => with_notes(&tree, notes),
                    None => Ok(tree),
                });
                if let Err(error) =
                    tree.and_then(|tree| add(&mut self.loader, source.id.clone(), tree, source.interpolate, variables))
                {
                    return Progress::Done(Err(error.into()));
                }
                if source.watchable {
                    self.loader.mark_watchable();
                }
                if source.fixed {
                    self.loader.mark_copy();
                } else {
                    self.own.add(index, source);
                }
                self.add_sources(runner)
            })
        })
    }

    fn add_secrets(mut self: Box<Self>, runner: &dyn TaskRunner) -> Progress {
        let wanted = match self.loader.wanted_secrets(runner.environment(None)) {
            Ok(Some(wanted)) => wanted,
            Ok(None) => return self.validate(runner),
            Err(error) => return Progress::Done(Err(error.into())),
        };
        if let (LoadOptions::Immediate(_), Some(id)) = (&self.purpose, wanted.built_in_source()) {
            return cannot_wait(Reason::SecretBackendUnavailable, "its secrets must be waited for", id);
        }
        secrets::fetch(wanted, |answered, runner| {
            self.loader.supply(answered);
            Progress::slow(runner, |runner| self.add_secrets(runner))
        })
    }

    fn validate(mut self: Box<Self>, runner: &dyn TaskRunner) -> Progress {
        let validator = self.validator;
        match self.loader.validate(runner.environment(None), &|candidate| judge_settings(validator, candidate, runner))
        {
            Ok(true) => self.finish(runner),
            Ok(false) => self.add_secrets(runner),
            Err(error) => Progress::Done(Err(error.into())),
        }
    }

    fn finish(self: Box<Self>, runner: &dyn TaskRunner) -> Progress {
        let Loaded { engine, warnings, .. } = match self.loader.finish() {
            Ok(loaded) => loaded,
            Err(error) => return Progress::Done(Err(error.into())),
        };
        warnings.into_iter().for_each(|warning| runner.log(Level::Warning, warning));
        let config = HostedConfig::new(engine.clone(), self.own, self.validator);
        let done = Progress::Done(Ok(Handle::Hosted(config).into()));
        if !engine.has_caches_to_write() {
            return done;
        }
        // Even a program that exits at once must leave its caches behind.
        Progress::blocking(move || {
            let warnings = engine.write_caches().into_iter().map(|warning| HostTask::Log(Level::Warning, warning));
            Progress::after(warnings.collect(), |_, _| done)
        })
    }
}

fn cannot_wait(reason: Reason, why: &str, source_id: String) -> Progress {
    let details = format!("{why}, and a synchronous load cannot wait: use an asynchronous one");
    Progress::Done(Err(Error::new(reason, "", details).with_source_id(source_id).into()))
}
