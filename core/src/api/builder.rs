use std::{path::PathBuf, sync::Arc};

use serde::de::DeserializeOwned;

use super::{
    AnySource, Config,
    host::{Check, RustHost},
    sources::Kind,
};
use dagstack_audit::{Audit, Auditor};
use dagstack_engine::source::SourceSpec;
use dagstack_host::{
    LoadItem, Options, Validator,
    kinds::{AnySecretSource, SecretKind},
    shape_of,
};
use dagstack_values::{Environment, ProcessEnvironment, Result, Value};

/// Collects sources, lowest priority first, and options.
#[must_use]
pub struct ConfigBuilder {
    sources: Vec<Kind>,
    secret_sources: Vec<SecretKind>,
    environment: Box<dyn Environment + Send + Sync>,
    dagstack_env: Option<String>,
    options: Options,
    check_settings: Option<Check>,
}

impl ConfigBuilder {
    pub(super) fn new() -> Self {
        ConfigBuilder {
            sources: Vec::new(),
            secret_sources: Vec::new(),
            environment: Box::new(ProcessEnvironment),
            dagstack_env: None,
            options: Options::default(),
            check_settings: None,
        }
    }

    /// Adds a source above those so far.
    pub fn source(mut self, source: impl Into<AnySource>) -> Self {
        self.sources.push(source.into().0);
        self
    }

    /// Adds the source of one scheme of secret references. The `env` scheme needs none.
    pub fn secret_source(mut self, source: impl Into<AnySecretSource>) -> Self {
        self.secret_sources.push(source.into().0);
        self
    }

    /// Adds a file with its local and environment layers, as [`Config::load`] does.
    pub fn layered(self, path: impl Into<PathBuf>) -> Self {
        self.source(SourceSpec::Layered { path: path.into(), dagstack_env: None, interpolate: true }).ending_files()
    }

    /// Adds exactly these files, as [`Config::load_paths`] does. A name that ends in `.json` is JSON.
    pub fn paths(self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let files =
            paths.into_iter().map(|path| SourceSpec::File { path: path.into(), format: None, interpolate: true });
        files.fold(self, Self::source).ending_files()
    }

    /// Puts the variables of [`env_prefix`](Self::env_prefix) above the sources so far.
    fn ending_files(mut self) -> Self {
        self.options.files = Some(self.sources.len());
        self
    }

    /// Makes `T` the schema of the whole configuration, which [`settings`](crate::Reader::settings) then gives.
    /// Variables and remote keys find its fields, and the load and every later change must fit it.
    pub fn schema<T: DeserializeOwned + Send + Sync + 'static>(mut self) -> Self {
        (self.options.schema, self.options.validator) = (Some(Arc::new(shape_of::<T>())), Some(Validator::Reader));
        ConfigBuilder { check_settings: Some(Box::new(|candidate| candidate.settings::<T>().map(drop))), ..self }
    }

    /// Makes a JSON Schema the schema of the whole configuration. Its defaults are the lowest layer, and
    /// [`settings`](crate::Reader::settings) gives any type that a valid configuration fits.
    #[cfg(feature = "schema")]
    pub fn json_schema(mut self, schema: &crate::schema::Schema) -> Self {
        (self.options.schema, self.options.validator) = (Some(schema.shape()), None);
        ConfigBuilder { check_settings: None, ..self }
    }

    /// Makes this map the lowest layer. Getters and `explain` see these defaults, and not those of serde.
    pub fn defaults(mut self, defaults: impl Into<Value>) -> Self {
        self.options.defaults = Some(defaults.into());
        self
    }

    /// Adds the variables with this prefix as a layer, above the files that come first and below the other sources.
    /// With an empty prefix and a schema, only the schema's fields are looked up.
    pub fn env_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.options.env_prefix = Some(prefix.into());
        self
    }

    /// Adds a `.env` file, which gives the variables that the process lacks. A later one wins, and any may be missing.
    pub fn env_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.env_file.push(path.into());
        self
    }

    /// Makes a key that the schema does not have an error, and not a warning.
    pub fn strict_keys(mut self, strict_keys: bool) -> Self {
        self.options.strict_keys = strict_keys;
        self
    }

    /// With `false`, `${NAME}` in a file is plain text.
    pub fn interpolate(mut self, interpolate: bool) -> Self {
        self.options.interpolate = Some(interpolate);
        self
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

    /// Masks these keys too. Each is a name or a dotted path, at any depth, and `*` stands for any one key.
    pub fn masked_keys(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.masked_keys.extend(keys.into_iter().map(Into::into));
        self
    }

    /// Reads a command line, such as `std::env::args().skip(1)`, as a layer above every source: `--db.port 5` sets
    /// `db.port`. On `--help` the load fails with `help_requested`, and the error's details are the text to print.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.args.extend(args.into_iter().map(Into::into));
        let program = std::env::args_os().next().map(PathBuf::from);
        self.options.program = program.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        self
    }

    /// Reads the sources as [`load`](Self::load) does, but goes on past every fault, and looks for likely mistakes.
    pub fn audit(self) -> Audit {
        #[cfg(all(feature = "aws", feature = "sops"))]
        dagstack_host::link_sops_kms();
        let mut auditor =
            Auditor::new(Options { unchecked: true, ..self.options }, &*self.environment, self.dagstack_env);
        for source in self.sources {
            match source {
                Kind::BuiltIn(spec) => auditor.add(&spec),
                Kind::Memory(memory) => auditor.add_memory(&memory.id, memory.tree, memory.interpolate),
                Kind::Own(own) => auditor.add_own(&own.id(), own.load(), own.interpolate()),
            }
        }
        auditor.finish()
    }

    /// Reads and merges the sources, and fetches their secrets. Warnings go to the `log` crate.
    pub fn load(self) -> Result<Config> {
        #[cfg(all(feature = "aws", feature = "sops"))]
        dagstack_host::link_sops_kms();
        let mut host = RustHost::new(self.environment, self.check_settings);
        let mut items = Vec::with_capacity(self.secret_sources.len() + self.sources.len());
        for source in self.secret_sources {
            items.push(match source {
                SecretKind::BuiltIn(backend) => LoadItem::SecretSource(backend?),
                SecretKind::Own(own) => host.add_secret_source(own),
            });
        }
        for (index, source) in self.sources.into_iter().enumerate() {
            items.push(match source {
                Kind::BuiltIn(mut spec) => {
                    if let SourceSpec::Layered { dagstack_env: names @ None, .. } = &mut *spec {
                        names.clone_from(&self.dagstack_env);
                    }
                    LoadItem::Source(spec.into())
                }
                Kind::Memory(memory) => LoadItem::Memory(memory.id, memory.tree, memory.interpolate),
                Kind::Own(own) => host.add_source(index, own),
            });
        }
        host.load(self.options, items).map(Config::new)
    }
}
