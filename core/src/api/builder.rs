use std::path::PathBuf;

use super::{AnySource, Config, host::RustHost, sources::Kind};
use crate::{
    Environment, ProcessEnvironment, Result,
    live::{Loader, Options},
    source::SourceSpec,
};

/// Collects sources, lowest priority first, and options.
#[must_use]
pub struct ConfigBuilder {
    sources: Vec<Kind>,
    environment: Box<dyn Environment + Send + Sync>,
    dagstack_env: Option<String>,
    options: Options,
}

impl ConfigBuilder {
    pub(super) fn new() -> Self {
        ConfigBuilder {
            sources: Vec::new(),
            environment: Box::new(ProcessEnvironment),
            dagstack_env: None,
            options: Options::default(),
        }
    }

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

    /// Watches from the load, or never. By default, watching starts with the first subscription.
    pub fn watch(mut self, watch: bool) -> Self {
        self.options.watch = Some(watch);
        self
    }

    /// Lets a path that is missing match a key by its loose name: lower case, without `_ . / -`.
    pub fn loose_keys(mut self, loose_keys: bool) -> Self {
        self.options.loose_keys = loose_keys;
        self
    }

    /// Exempts these subtrees from all loose matching.
    pub fn exact_keys(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.exact_keys.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Makes these paths keep their start-up values.
    pub fn frozen(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.frozen.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Reads and merges the sources. Warnings go to the `log` crate.
    pub fn load(self) -> Result<Config> {
        let mut loader = Loader::with_options(self.options);
        let mut own_sources = Vec::new();
        for (index, source) in self.sources.into_iter().enumerate() {
            match source {
                Kind::BuiltIn(mut spec) => {
                    if let SourceSpec::Layered { dagstack_env: names @ None, .. } = &mut spec {
                        names.clone_from(&self.dagstack_env);
                    }
                    loader.add(&spec, &*self.environment)?;
                }
                Kind::Own(own) => {
                    loader.add_tree(own.id(), own.load()?, own.interpolate(), &*self.environment)?;
                    if own.can_watch() {
                        loader.mark_watchable();
                    }
                    own_sources.push((index, own));
                }
            }
        }
        let loaded = loader.finish()?;
        loaded.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(Config::new(loaded.reader, RustHost::start(loaded.engine, self.environment, own_sources)))
    }
}
