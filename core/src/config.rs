//! The entry point for Rust programs.

use std::{fmt, ops::Deref, path::PathBuf};

use crate::{
    AnySource, Environment, FileSource, ProcessEnvironment, Reader, Result,
    loader::Loader,
    source::{Kind, SourceSpec},
};

/// A loaded configuration. It has every call of [`Reader`].
#[derive(Clone)]
pub struct Config {
    reader: Reader,
}

impl Config {
    /// Loads `path`, then its `.local` layer, then a layer for each name in `DAGSTACK_ENV`.
    pub fn load(path: impl Into<PathBuf>) -> Result<Config> {
        Config::builder().layered(path).load()
    }

    /// Loads exactly these files, lowest priority first.
    pub fn load_paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Config> {
        paths.into_iter().map(FileSource::new).fold(Config::builder(), ConfigBuilder::source).load()
    }

    /// Starts a load with your own choice of sources and options.
    pub fn builder() -> ConfigBuilder {
        ConfigBuilder { sources: Vec::new(), environment: Box::new(ProcessEnvironment), dagstack_env: None }
    }
}

impl Deref for Config {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

/// Shows the masked values.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Config").field(&self.reader).finish()
    }
}

/// Collects sources, lowest priority first, and options.
#[must_use]
pub struct ConfigBuilder {
    sources: Vec<Kind>,
    environment: Box<dyn Environment + Send + Sync>,
    dagstack_env: Option<String>,
}

impl ConfigBuilder {
    /// Adds a source above those so far.
    pub fn source(mut self, source: impl Into<AnySource>) -> Self {
        self.sources.push(source.into().0);
        self
    }

    /// Adds a file with its local and environment layers, as [`Config::load`] does.
    pub fn layered(self, path: impl Into<PathBuf>) -> Self {
        self.source(SourceSpec::Layered { path: path.into(), dagstack_env: None, interpolate: true })
    }

    /// Reads variables, `DAGSTACK_ENV` among them, from `environment` alone.
    pub fn env(self, environment: impl Environment + Send + Sync + 'static) -> Self {
        ConfigBuilder { environment: Box::new(environment), ..self }
    }

    /// Names the environments in place of `DAGSTACK_ENV`. The empty string names none.
    pub fn dagstack_env(self, names: impl Into<String>) -> Self {
        ConfigBuilder { dagstack_env: Some(names.into()), ..self }
    }

    /// Reads and merges the sources. Warnings go to the `log` crate.
    pub fn load(self) -> Result<Config> {
        let mut loader = Loader::new();
        for source in self.sources {
            match source {
                Kind::BuiltIn(mut spec) => {
                    if let SourceSpec::Layered { dagstack_env: names @ None, .. } = &mut spec {
                        names.clone_from(&self.dagstack_env);
                    }
                    loader.add(&spec, &*self.environment)?;
                }
                Kind::Own(own) => loader.add_tree(own.id(), own.load()?, own.interpolate(), &*self.environment)?,
            }
        }
        let loaded = loader.finish()?;
        loaded.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(Config { reader: loaded.reader })
    }
}
