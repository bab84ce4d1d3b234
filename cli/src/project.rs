//! `dagstack.toml`, which holds the options that a project would otherwise repeat in every command.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use dagstack_config::{Config, Error, Value, audit::Finding};
use dagstack_engine::source::SourceSpec;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::outcome::{CommandError, Outcome};

pub const FILE_NAME: &str = "dagstack.toml";
pub const DEFAULT_CONFIG: &str = "app-config.yaml";

/// Its paths are from the working directory once it has been read.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    #[serde(skip)]
    pub folder: PathBuf,
    pub files: Option<Paths>,
    pub env_prefix: Option<String>,
    pub env_file: Paths,
    pub schema: Option<PathBuf>,
    pub secrets_dir: Option<PathBuf>,
    pub mask: Vec<String>,
    pub check: CheckOptions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    pub all_envs: bool,
    pub strict: bool,
    pub allow_unset: bool,
    pub allow: Vec<String>,
    pub flags: Option<Vec<String>>,
    /// A schema file for each section's path.
    pub sections: BTreeMap<String, PathBuf>,
    pub secret_schemes: Vec<String>,
    /// Values of `DAGSTACK_ENV` that no one file stands for, such as `prod,us-east`.
    pub environments: Vec<String>,
}

/// One path, or a list of them.
#[derive(Default)]
pub struct Paths(pub Vec<PathBuf>);

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = |value: &Value| value.as_str().map(PathBuf::from);
        let paths = match Value::deserialize(deserializer)? {
            Value::List(list) => list.iter().map(path).collect(),
            one => path(&one).map(|path| vec![path]),
        };
        paths.map(Paths).ok_or_else(|| D::Error::custom("expected a path, or a list of paths"))
    }
}

impl Project {
    pub fn read(file: &Path) -> Outcome<Project> {
        let format = Some(dagstack_config::Format::Toml);
        let source = SourceSpec::File { path: file.into(), format, interpolate: false };
        let unusable = |error: Error| {
            CommandError::Usage(Finding::of_error(&error).iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))
        };
        let config = Config::builder().source(source).load().map_err(unusable)?;
        let mut project: Project = config.get_section("").map_err(unusable)?;

        project.folder = file.parent().unwrap_or(Path::new("")).into();
        let lists = project.files.iter_mut().chain([&mut project.env_file]).flat_map(|paths| &mut paths.0);
        let single = project.schema.iter_mut().chain(&mut project.secrets_dir);
        for path in lists.chain(single).chain(project.check.sections.values_mut()) {
            *path = project.folder.join(&*path);
        }
        Ok(project)
    }

    /// The nearest file at or above the working directory, by a relative path, which keeps messages short.
    pub fn find() -> Option<PathBuf> {
        let mut folder = PathBuf::new();
        for (height, absolute) in std::env::current_dir().ok()?.ancestors().enumerate() {
            // Anyone could have put a file in /tmp, and with it variables in this user's commands.
            if height > 0 && is_open_to_all(absolute) {
                break;
            }
            if absolute.join(FILE_NAME).exists() {
                return Some(folder.join(FILE_NAME));
            }
            // This folder has a configuration of its own, or is the top of a repository.
            if absolute.join(DEFAULT_CONFIG).exists() || absolute.join(".git").exists() {
                break;
            }
            folder.push("..");
        }
        None
    }
}

#[cfg(unix)]
fn is_open_to_all(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.metadata().is_ok_and(|metadata| metadata.mode() & 0o002 != 0)
}

#[cfg(not(unix))]
fn is_open_to_all(_: &Path) -> bool {
    false
}
