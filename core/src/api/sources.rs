//! The sources that a Rust program names.

use std::{fmt, path::PathBuf};

use dagstack_engine::source::{RemoteSource, SourceSpec, VaultLayer, default_directories};
use dagstack_remote::Remote;
use dagstack_values::{Format, Result, Value};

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

    /// Whether it implements [`watch`](Self::watch).
    fn can_watch(&self) -> bool {
        false
    }

    /// Called once, when watching starts. Call `changed` after each change; it calls [`load`](Self::load).
    /// The source is loaded once more when this returns, so that no earlier change is missed.
    fn watch(&self, changed: Box<dyn Fn() + Send + Sync>) -> Result<()> {
        drop(changed);
        Ok(())
    }

    /// Called once, when the configuration closes.
    fn close(&self) {}
}

macro_rules! file_sources {
    ($($(#[$doc:meta])* $name:ident => $format:expr,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            path: PathBuf,
            interpolate: bool,
        }

        impl $name {
            /// Names the file, which is read at the load.
            pub fn new(path: impl Into<PathBuf>) -> Self {
                $name { path: path.into(), interpolate: true }
            }

            /// Whether `${NAME}` is replaced, as it is by default.
            pub fn interpolate(self, interpolate: bool) -> Self {
                $name { interpolate, ..self }
            }
        }

        impl From<$name> for AnySource {
            fn from($name { path, interpolate }: $name) -> Self {
                SourceSpec::File { path, format: Some($format), interpolate }.into()
            }
        }
    )*};
}

file_sources! {
    /// A YAML file, whatever its extension. Its id is `yaml:<path>`.
    YamlFileSource => Format::Yaml,
    /// A JSON file, whatever its extension. Its id is `json:<path>`.
    JsonFileSource => Format::Json,
    /// A TOML file, whatever its extension. Its id is `toml:<path>`.
    TomlFileSource => Format::Toml,
}

/// The files of one directory, which is chosen at the load.
#[derive(Clone, Debug)]
pub struct DirectorySource {
    files: Vec<PathBuf>,
    dir_env: Option<String>,
    dirs: Vec<PathBuf>,
    interpolate: bool,
}

impl DirectorySource {
    /// Layers those of `files` that exist in `configs`, lowest priority first. At least one must.
    pub fn new(files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let files = files.into_iter().map(Into::into).collect();
        DirectorySource { files, dir_env: None, dirs: default_directories(), interpolate: true }
    }

    /// Takes the directory from this variable, if it is set.
    pub fn dir_env(self, name: impl Into<String>) -> Self {
        DirectorySource { dir_env: Some(name.into()), ..self }
    }

    /// Otherwise takes the first of these that exists.
    pub fn dirs(self, dirs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        DirectorySource { dirs: dirs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether `${NAME}` is replaced, as it is by default.
    pub fn interpolate(self, interpolate: bool) -> Self {
        DirectorySource { interpolate, ..self }
    }
}

/// Environment variables as a layer: with the prefix `APP_`, `APP_DB_POOLSIZE` overrides `db.pool_size`.
#[derive(Clone, Debug)]
pub struct EnvSource {
    prefix: String,
}

impl EnvSource {
    /// Takes the variables whose names start with `prefix`.
    pub fn new(prefix: impl Into<String>) -> Self {
        EnvSource { prefix: prefix.into() }
    }
}

/// A tree that the program already holds. Its secret references are always resolved.
#[derive(Clone)]
pub struct InMemorySource {
    pub(super) id: String,
    pub(super) tree: Value,
    pub(super) interpolate: bool,
}

impl InMemorySource {
    /// A source with the id `in-memory`. `tree` is a [`Map`](dagstack_values::Map), or a `serde_json` object.
    pub fn new(tree: impl Into<Value>) -> Self {
        InMemorySource { id: "in-memory".into(), tree: tree.into(), interpolate: false }
    }

    /// Gives it another id.
    pub fn id(self, id: impl Into<String>) -> Self {
        InMemorySource { id: id.into(), ..self }
    }

    /// Whether `${NAME}` is replaced, which by default it is not.
    pub fn interpolate(self, interpolate: bool) -> Self {
        InMemorySource { interpolate, ..self }
    }
}

impl fmt::Debug for InMemorySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemorySource").field("id", &self.id).finish_non_exhaustive()
    }
}

/// What [`ConfigBuilder::source`](crate::ConfigBuilder::source) takes: a built-in source or any [`Source`].
pub struct AnySource(pub(crate) Kind);

pub(crate) enum Kind {
    BuiltIn(Box<SourceSpec>),
    Memory(InMemorySource),
    Own(Box<dyn Source>),
}

impl From<SourceSpec> for AnySource {
    fn from(spec: SourceSpec) -> Self {
        AnySource(Kind::BuiltIn(spec.into()))
    }
}

impl From<DirectorySource> for AnySource {
    fn from(DirectorySource { files, dir_env, dirs, interpolate }: DirectorySource) -> Self {
        SourceSpec::Directory { files, dir_env, dirs, interpolate }.into()
    }
}

impl From<EnvSource> for AnySource {
    fn from(EnvSource { prefix }: EnvSource) -> Self {
        SourceSpec::Env { prefix }.into()
    }
}

impl From<InMemorySource> for AnySource {
    fn from(source: InMemorySource) -> Self {
        AnySource(Kind::Memory(source))
    }
}

impl<S> From<Remote<S>> for AnySource
where
    Remote<S>: RemoteSource,
{
    fn from(source: Remote<S>) -> Self {
        SourceSpec::from(source).into()
    }
}

impl From<VaultLayer> for AnySource {
    fn from(layer: VaultLayer) -> Self {
        SourceSpec::from(layer).into()
    }
}

#[cfg(feature = "_remote")]
impl From<crate::UrlSource> for AnySource {
    fn from(source: crate::UrlSource) -> Self {
        SourceSpec::from(source).into()
    }
}

#[cfg(feature = "aws")]
impl From<crate::AwsParameterSource> for AnySource {
    fn from(source: crate::AwsParameterSource) -> Self {
        SourceSpec::from(source).into()
    }
}

#[cfg(feature = "store")]
impl From<dagstack_store::StoreSource> for AnySource {
    fn from(source: dagstack_store::StoreSource) -> Self {
        SourceSpec::from(source).into()
    }
}

impl<S: Source + 'static> From<S> for AnySource {
    fn from(source: S) -> Self {
        AnySource(Kind::Own(Box::new(source)))
    }
}
