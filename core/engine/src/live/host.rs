//! What the engine needs from the language that drives it.

use std::{path::PathBuf, sync::Arc};

use dagstack_values::{Environment, Reader, Result, Value, local::arguments::Given, shape::Shape};

use super::{NoOwnSecrets, SecretHost};

/// A source's place in the order that it was given to the [`Loader`](super::Loader), from 0.
pub type SourceIndex = usize;

/// Chosen by the host, and never used twice in one engine.
pub type SubscriptionId = u64;

/// Takes the place of a subscription's id when a host is asked to validate by the schema of the load. Every host has
/// this integer exactly.
pub const SETTINGS_ID: SubscriptionId = (1 << 53) - 1;

/// What a host's validator of the settings is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validator {
    /// The data, which the core has converted.
    Converted,
    /// A reader of the version that is to be judged.
    Reader,
}

/// Called only on the thread that called the engine, and with no lock held, so it may call the engine back.
pub trait Host {
    /// The variables that a source sees now.
    fn environment(&self, source: SourceIndex) -> &dyn Environment;

    /// Reads a section subscription's section from `candidate`. One that has been withdrawn passes.
    fn validate(&self, subscription: SubscriptionId, candidate: &Reader) -> Result<()>;

    /// Asks the host to do something. It must not block.
    fn notify(&self, notice: Notice);

    /// Tells apart the tasks that take turns on one thread, if a validator can be suspended among them.
    fn task(&self) -> u64 {
        0
    }

    /// The variables and the user's sources that answer secret references.
    fn secrets(&self) -> &dyn SecretHost {
        &NoOwnSecrets::PROCESS
    }
}

/// Work that only the host can do.
#[derive(Debug, PartialEq)]
pub enum Notice {
    /// Log this.
    Warning(String),
    /// There is a new view. A host that keeps one takes it again, here and before each callback.
    Published,
    /// Call [`next_event`](super::Engine::next_event) until it gives nothing, on a thread or task of its own.
    Deliver(SubscriptionId),
    /// From now on, call [`apply_watched`](super::Engine::apply_watched) whenever the engine wakes the host.
    StartWaiting,
    /// Start the watches of the user's own sources, which report through
    /// [`offer_since`](super::Engine::offer_since).
    /// Then load and offer each once, since it may have changed before its watch began.
    WatchOwnSources,
    /// Fetch what [`take_wanted`](super::Engine::take_wanted) gives, on a thread or task of its own.
    ResolveSecrets,
}

/// The options of a load that are the same in every language.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Watch from the load, or never. `None` watches from the first subscription.
    pub watch: Option<bool>,
    /// Whether a path that is missing is tried again by its loose name.
    pub loose_keys: bool,
    /// Subtrees that no loose name matches.
    pub exact_keys: Vec<String>,
    /// Paths that keep their start-up values.
    pub frozen: Vec<String>,
    /// Further keys to mask, as names or dotted paths.
    pub masked_keys: Vec<String>,
    /// Leaves a secret to the first read, unless a subscription covers it or it is frozen. Reads can then fail
    /// with an error that the host answers through [`resolve_for_read`](super::Engine::resolve_for_read).
    pub lazy_secrets: bool,
    /// Makes a read of an expired secret fail in that way too, except in a view.
    pub refresh_on_read: bool,
    /// The schema of the whole configuration. Every version must pass it, so no secret is left to a read.
    #[serde(skip)]
    pub schema: Option<Arc<Shape>>,
    /// How the host validates by that schema. With `None`, the core alone does.
    pub validator: Option<Validator>,
    /// Uses the schema for its defaults, its fields and its secrets, and validates nothing.
    #[serde(skip)]
    pub unchecked: bool,
    /// Makes a key that the schema does not have an error, and not a warning.
    pub strict_keys: bool,
    /// This load's own defaults, which go over the schema's.
    pub defaults: Option<Value>,
    /// `.env` files, which give the variables that the process lacks. A later one wins, and any may be missing.
    pub env_file: Vec<PathBuf>,
    /// Adds the variables with this prefix as a layer, above the files.
    pub env_prefix: Option<String>,
    /// A command line without the program's name, as a layer above every source.
    pub args: Vec<String>,
    /// The options that the program's own parser was given, as the same layer. Those that name no key are ignored.
    pub parsed_args: Vec<Given>,
    /// The program's name, for the help.
    pub program: Option<String>,
    /// How many of the first sources are the load's files. By default, the built-in file sources at the start.
    pub files: Option<usize>,
    /// With `false`, no file's references are replaced.
    pub interpolate: Option<bool>,
}

impl Options {
    /// A schema and a `.env` file imply the empty prefix, as the file is there to set the fields.
    pub fn prefix(given: Option<&str>, has_schema: bool, has_env_file: bool) -> Option<&str> {
        given.or((has_schema && has_env_file).then_some(""))
    }

    /// `env_prefix`, or the one that the other options imply.
    pub fn prefix_in_force(&self) -> Option<String> {
        Self::prefix(self.env_prefix.as_deref(), self.schema.is_some(), !self.env_file.is_empty()).map(String::from)
    }
}
