//! Where layers come from.

pub(crate) mod file;
pub(crate) mod layered;

use std::{fmt, path::PathBuf};

use crate::{Format, Result, Value};

/// A source of your own.
///
/// ```
/// use dagstack_config::{Config, Map, Result, Source, Value};
///
/// struct Defaults;
///
/// impl Source for Defaults {
///     fn id(&self) -> String {
///         "defaults".into()
///     }
///
///     fn load(&self) -> Result<Value> {
///         Ok(Map::from_iter([("workers", 4)]).into())
///     }
/// }
///
/// assert_eq!(Config::builder().source(Defaults).load()?.get_int("workers")?, 4);
/// # Ok::<(), dagstack_config::Error>(())
/// ```
pub trait Source: Send + Sync {
    /// The name that errors and explanations give it.
    fn id(&self) -> String;

    /// Its content, which must be a map.
    fn load(&self) -> Result<Value>;

    /// Whether `${NAME}` in its strings is replaced.
    fn interpolate(&self) -> bool {
        false
    }
}

/// A built-in source, described as data so that a binding can pass it on.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum SourceSpec {
    /// One file, which must exist.
    File {
        /// Its path.
        path: PathBuf,
        /// `None` goes by the extension.
        format: Option<Format>,
        /// Whether `${NAME}` is replaced.
        interpolate: bool,
    },
    /// A file, then its local and environment layers where they exist.
    Layered {
        /// The base file's path.
        path: PathBuf,
        /// The environments, separated by commas. `None` asks the variable `DAGSTACK_ENV`.
        dagstack_env: Option<String>,
        /// Whether `${NAME}` is replaced.
        interpolate: bool,
    },
}

impl SourceSpec {
    /// The source's id; for layered files, the base file's.
    pub fn id(&self) -> String {
        match self {
            SourceSpec::File { path, format, .. } => file::File::new(path, *format).origin.id,
            SourceSpec::Layered { path, .. } => file::File::new(path, None).origin.id,
        }
    }
}

/// One YAML or JSON file.
#[derive(Clone, Debug)]
pub struct FileSource {
    path: PathBuf,
    format: Option<Format>,
    interpolate: bool,
}

impl FileSource {
    /// JSON if the name ends in `.json`, and otherwise YAML.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        FileSource { path: path.into(), format: None, interpolate: true }
    }

    /// A YAML file, whatever its name.
    pub fn yaml(path: impl Into<PathBuf>) -> Self {
        FileSource { format: Some(Format::Yaml), ..Self::new(path) }
    }

    /// A JSON file, whatever its name.
    pub fn json(path: impl Into<PathBuf>) -> Self {
        FileSource { format: Some(Format::Json), ..Self::new(path) }
    }

    /// Whether `${NAME}` is replaced, as it is by default.
    pub fn interpolate(self, interpolate: bool) -> Self {
        FileSource { interpolate, ..self }
    }
}

/// A tree that the program already holds.
#[derive(Clone)]
pub struct MemorySource {
    id: String,
    tree: Value,
    interpolate: bool,
}

impl MemorySource {
    /// A source with the id `in-memory`. `tree` is a [`Map`](crate::Map), or a `serde_json` object.
    pub fn new(tree: impl Into<Value>) -> Self {
        MemorySource { id: "in-memory".into(), tree: tree.into(), interpolate: false }
    }

    /// Gives it another id.
    pub fn id(self, id: impl Into<String>) -> Self {
        MemorySource { id: id.into(), ..self }
    }

    /// Whether `${NAME}` is replaced, which by default it is not.
    pub fn interpolate(self, interpolate: bool) -> Self {
        MemorySource { interpolate, ..self }
    }
}

impl Source for MemorySource {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn load(&self) -> Result<Value> {
        Ok(self.tree.clone())
    }

    fn interpolate(&self) -> bool {
        self.interpolate
    }
}

impl fmt::Debug for MemorySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemorySource").field("id", &self.id).finish_non_exhaustive()
    }
}

/// What [`ConfigBuilder::source`](crate::ConfigBuilder::source) takes: a built-in source or any [`Source`].
pub struct AnySource(pub(crate) Kind);

pub(crate) enum Kind {
    BuiltIn(SourceSpec),
    Own(Box<dyn Source>),
}

impl From<SourceSpec> for AnySource {
    fn from(spec: SourceSpec) -> Self {
        AnySource(Kind::BuiltIn(spec))
    }
}

impl From<FileSource> for AnySource {
    fn from(FileSource { path, format, interpolate }: FileSource) -> Self {
        SourceSpec::File { path, format, interpolate }.into()
    }
}

impl<S: Source + 'static> From<S> for AnySource {
    fn from(source: S) -> Self {
        AnySource(Kind::Own(Box::new(source)))
    }
}
