//! The description of any built-in source.

use std::{path::PathBuf, sync::Arc};

use dagstack_values::{Format, ProcessEnvironment, Result};

use crate::source::RemoteSource;

/// A built-in source, ready for a load.
#[derive(Clone, Debug, serde::Deserialize)]
// Only the local kinds can be read here, so this makes a function of that name and does not implement the trait.
#[serde(remote = "Self", tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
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
    /// Any source that is read through a client.
    #[serde(skip)]
    Remote(Arc<dyn RemoteSource>),
}

impl<S: RemoteSource> From<S> for SourceSpec {
    fn from(source: S) -> Self {
        SourceSpec::Remote(Arc::new(source))
    }
}

impl SourceSpec {
    /// The source's id; for layered files, the base file's.
    pub fn id(&self) -> String {
        match self {
            SourceSpec::File { path, format, .. } => dagstack_values::local::file::File::new(path, *format).origin.id,
            SourceSpec::Layered { path, .. } => dagstack_values::local::file::File::new(path, None).origin.id,
            SourceSpec::Directory { files, .. } => {
                format!("directory:{}", files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(","))
            }
            SourceSpec::Env { prefix } => dagstack_values::local::variables::Variables::new(prefix).origin().id,
            SourceSpec::Remote(source) => {
                source.link(&ProcessEnvironment).map_or_else(|_| "remote".into(), |link| link.origin.id)
            }
        }
    }

    /// Whether loading it waits for a server.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// Checks a remote source's options. It makes no request.
    pub fn check(&self) -> Result<()> {
        match self {
            SourceSpec::Remote(source) => source.check(),
            _ => Ok(()),
        }
    }
}

/// Where a directory source looks unless it is told otherwise.
pub fn default_directories() -> Vec<PathBuf> {
    vec!["configs".into()]
}
