//! The built-in sources.

pub(crate) mod directory;
pub(crate) mod file;
pub(crate) mod flat_keys;
pub(crate) mod layered;
pub(crate) mod variables;

use std::path::PathBuf;

use crate::Format;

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
    /// Those of `files` that exist in one directory, in order.
    Directory {
        /// Their names, lowest priority first.
        files: Vec<PathBuf>,
        /// A variable that names the directory.
        dir_env: Option<String>,
        /// Otherwise, the first of these that exists.
        #[serde(default = "default_directories")]
        dirs: Vec<PathBuf>,
        /// Whether `${NAME}` is replaced.
        interpolate: bool,
    },
    /// Environment variables, which override the lower layers' keys by loose name.
    Env {
        /// What their names start with.
        prefix: String,
    },
}

impl SourceSpec {
    /// The source's id; for layered files, the base file's.
    pub fn id(&self) -> String {
        match self {
            SourceSpec::File { path, format, .. } => file::File::new(path, *format).origin.id,
            SourceSpec::Layered { path, .. } => file::File::new(path, None).origin.id,
            SourceSpec::Directory { files, .. } => {
                format!("directory:{}", files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(","))
            }
            SourceSpec::Env { prefix } => variables::Variables { prefix: prefix.clone() }.origin().id,
        }
    }
}

/// Where a directory source looks unless it is told otherwise.
pub fn default_directories() -> Vec<PathBuf> {
    vec!["configs".into()]
}
