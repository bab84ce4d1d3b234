//! The `load` request.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, anyhow, bail, ensure};
use dagstack_config::{Config, ConfigBuilder, FileSource, MemorySource, Source, Value, host};
use serde::Deserialize;
use serde_json::Value as Json;

type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Request {
    path: Option<PathBuf>,
    paths: Option<Vec<PathBuf>>,
    sources: Option<Vec<WrittenSource>>,
    env: Option<Variables>,
}

#[derive(Deserialize)]
struct WrittenSource {
    kind: String,
    #[serde(default)]
    path: PathBuf,
    #[serde(default)]
    id: String,
    #[serde(default)]
    tree: Json,
    interpolate: Option<bool>,
    env: Option<Variables>,
    fail: Option<String>,
}

pub struct Loaded {
    pub config: Config,
    pub warnings: Vec<String>,
    printed_sources: String,
}

impl Loaded {
    pub fn printed(&self) -> String {
        format!("{0:?}\n{0:#?}\n{1}", self.config, self.printed_sources)
    }
}

pub fn load(request: Json) -> Result<Loaded> {
    let Request { path, paths, sources, env } = Request::deserialize(request)?;
    let mut printed_sources = String::new();
    WARNINGS.take();
    let config = match (path, paths, sources, env) {
        (Some(path), None, None, None) => Config::load(path)?,
        (Some(path), None, None, Some(env)) => Config::builder().layered(path).env(env).load()?,
        (None, Some(paths), None, None) => Config::load_paths(paths)?,
        (None, Some(paths), None, Some(env)) => {
            let files = paths.into_iter().map(FileSource::new);
            files.fold(Config::builder(), ConfigBuilder::source).env(env).load()?
        }
        (None, None, Some(sources), None) => {
            // Rust has one environment for a load, not one for each source.
            ensure!(sources.len() == 1 || sources.iter().all(|source| source.env.is_none()));
            let add = |builder, source| add_source(builder, source, &mut printed_sources);
            sources.into_iter().try_fold(Config::builder(), add)?.load()?
        }
        _ => bail!("a load has one of path, paths and sources"),
    };
    Ok(Loaded { config, warnings: WARNINGS.take(), printed_sources })
}

fn add_source(builder: ConfigBuilder, source: WrittenSource, printed: &mut String) -> Result<ConfigBuilder> {
    let WrittenSource { kind, path, id, tree, interpolate, env, fail } = source;
    let builder = env.into_iter().fold(builder, ConfigBuilder::env);
    let tree = crate::decode(&tree)?;
    Ok(match kind.as_str() {
        "yaml" | "json" => {
            let file = if kind == "yaml" { FileSource::yaml(path) } else { FileSource::json(path) };
            let file = interpolate.into_iter().fold(file, FileSource::interpolate);
            *printed += &format!("{file:?}\n");
            builder.source(file)
        }
        "memory" => {
            let memory = MemorySource::new(tree).id(id);
            let memory = interpolate.into_iter().fold(memory, MemorySource::interpolate);
            *printed += &format!("{memory:?}\n");
            builder.source(memory)
        }
        "custom" => builder.source(Custom { id, tree, interpolate: interpolate == Some(true), fail }),
        _ => bail!("unknown source kind {kind}"),
    })
}

struct Custom {
    id: String,
    tree: Value,
    interpolate: bool,
    fail: Option<String>,
}

impl Source for Custom {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn load(&self) -> dagstack_config::Result<Value> {
        match &self.fail {
            // A Rust source can only give the library's error: this is the one that bindings make.
            Some(message) => Err(host::Loader::source_failed(&self.id, message)),
            None => Ok(self.tree.clone()),
        }
    }

    fn interpolate(&self) -> bool {
        self.interpolate
    }
}

struct Warnings(Mutex<Vec<String>>);

static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));

pub fn collect_warnings() -> Result<()> {
    log::set_max_level(log::LevelFilter::Warn);
    log::set_logger(&WARNINGS).map_err(|error| anyhow!("{error}"))
}

impl Warnings {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().expect("the driver has one thread"))
    }
}

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().expect("the driver has one thread").push(record.args().to_string());
    }

    fn flush(&self) {}
}
