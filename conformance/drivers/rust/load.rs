//! The `load` request.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use dagstack_config::{
    Config, ConfigBuilder, DirectorySource, EnvSource, InMemorySource, JsonFileSource, Source, TomlFileSource,
    VaultLayer, YamlFileSource,
};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::custom::{Content, Custom};
use crate::flags::HeldFlags;
use crate::live::Live;
use crate::locked;
use crate::remote::{With, WrittenRemote};
use crate::secrets::{SecretSources, WrittenSecretSource};

type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Request {
    path: Option<PathBuf>,
    paths: Option<Vec<PathBuf>>,
    sources: Option<Vec<Json>>,
    #[serde(default)]
    secret_sources: Vec<WrittenSecretSource>,
    #[serde(flatten)]
    options: Options,
}

#[derive(Default, Deserialize, PartialEq)]
struct Options {
    env: Option<Variables>,
    watch: Option<bool>,
    loose_keys: Option<bool>,
    exact_keys: Option<Vec<String>>,
    masked_keys: Option<Vec<String>>,
    frozen: Option<Vec<String>>,
    schema: Option<String>,
    env_prefix: Option<String>,
    env_file: Option<Vec<String>>,
    strict_keys: Option<bool>,
    args: Option<Vec<String>>,
    interpolate: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WrittenSource {
    kind: String,
    path: PathBuf,
    pub id: String,
    tree: Json,
    interpolate: Option<bool>,
    env: Option<Variables>,
    fail: Option<String>,
    watch: bool,
    prefix: String,
    files: Vec<String>,
    dir_env: Option<String>,
    dirs: Option<Vec<PathBuf>>,
    at: Option<String>,
    store: String,
    ids: Vec<String>,
    #[serde(flatten)]
    remote: WrittenRemote,
}

pub struct Loaded {
    pub live: Arc<Live>,
    pub flags: HeldFlags,
    sources: Sources,
}

/// What is kept of the source objects that a load was given.
#[derive(Default)]
struct Sources {
    printed: String,
    custom: Vec<Custom>,
    secrets: SecretSources,
}

impl Loaded {
    pub fn printed(&self) -> String {
        let Sources { printed, secrets, .. } = &self.sources;
        format!("{0:?}\n{0:#?}\n{1:?}\n{printed}{2}", self.live.config, self.flags, secrets.printed)
    }

    pub fn secret_sources(&self) -> &SecretSources {
        &self.sources.secrets
    }

    pub fn custom(&self, id: &str) -> Result<&Custom> {
        self.sources.custom.iter().find(|source| source.id() == id).context("no such source")
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.live.config.close();
    }
}

pub fn load(request: Json) -> Result<Loaded> {
    let Request { path, paths, sources: written, secret_sources, options } = Request::deserialize(request)?;
    let mut sources = Sources::default();
    let is_plain = options == Options::default() && secret_sources.is_empty();
    let schema = options.schema.as_deref().map(crate::schemas::named).transpose()?;
    let mut builder = schema.into_iter().fold(options.builder(), |builder, schema| schema.give_to(builder));
    for source in secret_sources {
        builder = builder.secret_source(sources.secrets.add(source)?);
    }
    let config = match (path, paths, written) {
        (Some(path), None, None) if is_plain => Config::load(path)?,
        (None, Some(paths), None) if is_plain => Config::load_paths(paths)?,
        (path, paths, written) => {
            let written = written.unwrap_or_default();
            // Rust has one environment for a load, not one for each source.
            ensure!(written.len() == 1 || written.iter().all(|source| source["env"].is_null()));
            let builder = path.into_iter().fold(builder, ConfigBuilder::layered);
            let builder = paths.into_iter().fold(builder, ConfigBuilder::paths);
            written.into_iter().try_fold(builder, |builder, source| sources.add(builder, source))?.load()?
        }
    };
    Ok(Loaded { live: Live::new(config), flags: HeldFlags::default(), sources })
}

impl Options {
    fn builder(self) -> ConfigBuilder {
        let builder = self.env.into_iter().fold(Config::builder(), ConfigBuilder::env);
        let builder = self.watch.into_iter().fold(builder, ConfigBuilder::watch);
        let builder = self.loose_keys.into_iter().fold(builder, ConfigBuilder::loose_keys);
        let builder = self.masked_keys.into_iter().fold(builder, ConfigBuilder::masked_keys);
        let builder = self.exact_keys.into_iter().fold(builder, ConfigBuilder::exact_keys);
        let builder = self.env_file.into_iter().flatten().fold(builder, ConfigBuilder::env_file);
        let builder = self.env_prefix.into_iter().fold(builder, ConfigBuilder::env_prefix);
        let builder = self.args.into_iter().fold(builder, ConfigBuilder::args);
        let builder = self.strict_keys.into_iter().fold(builder, ConfigBuilder::strict_keys);
        let builder = self.interpolate.into_iter().fold(builder, ConfigBuilder::interpolate);
        self.frozen.into_iter().fold(builder, ConfigBuilder::frozen)
    }
}

impl WrittenSource {
    pub fn content(&self) -> Result<Content> {
        Ok(self.fail.clone().map_or(Ok(crate::decode(&self.tree)?), Err))
    }
}

impl Sources {
    fn add(&mut self, builder: ConfigBuilder, written: Json) -> Result<ConfigBuilder> {
        let source = WrittenSource::deserialize(&written)?;
        if source.kind == "store" {
            return Ok(builder.source(self.print(crate::store::named(&source.store)?.source(source.ids))));
        }
        let content = source.content()?;
        let WrittenSource { kind, path, id, interpolate, env, watch, prefix, files, dir_env, dirs, at, remote, .. } =
            source;
        let builder = env.into_iter().fold(builder, ConfigBuilder::env);
        Ok(match kind.as_str() {
            "yaml" => builder.source(
                self.print(interpolate.into_iter().fold(YamlFileSource::new(path), YamlFileSource::interpolate)),
            ),
            "json" => builder.source(
                self.print(interpolate.into_iter().fold(JsonFileSource::new(path), JsonFileSource::interpolate)),
            ),
            "toml" => builder.source(
                self.print(interpolate.into_iter().fold(TomlFileSource::new(path), TomlFileSource::interpolate)),
            ),
            "memory" => {
                let memory = InMemorySource::new(content.map_err(anyhow::Error::msg)?).id(id);
                builder.source(self.print(interpolate.into_iter().fold(memory, InMemorySource::interpolate)))
            }
            "env" => builder.source(self.print(EnvSource::new(prefix))),
            "directory" => {
                let directory = dir_env.into_iter().fold(DirectorySource::new(files), DirectorySource::dir_env);
                builder.source(self.print(dirs.into_iter().fold(directory, DirectorySource::dirs)))
            }
            "custom" => {
                let custom = Custom::new(id, content, interpolate == Some(true), watch);
                self.custom.push(custom.clone());
                builder.source(custom)
            }
            "vault" => {
                let layer = self.secrets.vault()?.layer(path.to_string_lossy());
                builder.source(self.print(layer.with(at, VaultLayer::at)))
            }
            _ => {
                let (source, printed) = remote.build(&kind, &prefix, interpolate, &written)?;
                self.printed += &printed;
                builder.source(source)
            }
        })
    }

    fn print<S: std::fmt::Debug>(&mut self, source: S) -> S {
        self.printed += &format!("{source:?}\n");
        source
    }
}

pub struct Warnings(pub Mutex<Vec<String>>);

pub static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));

pub fn collect_warnings() -> Result<()> {
    log::set_max_level(log::LevelFilter::Warn);
    log::set_logger(&WARNINGS).map_err(|error| anyhow!("{error}"))
}

impl Warnings {
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.0))
    }
}

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        locked(&self.0).push(record.args().to_string());
    }

    fn flush(&self) {}
}
