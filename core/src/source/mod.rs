//! The built-in sources.

pub(crate) mod directory;
pub(crate) mod dotted;
mod draft;
pub(crate) mod file;
pub(crate) mod flat_keys;
pub(crate) mod layered;
mod near;
mod placing;
mod service_links;
pub(crate) mod sops;
pub(crate) mod variables;

use std::path::PathBuf;

use crate::{Environment, Format, ProcessEnvironment, Result, remote::Link};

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
    /// Keys in etcd.
    #[cfg(feature = "etcd")]
    Etcd(crate::EtcdSource),
    /// Keys in Consul.
    #[cfg(feature = "consul")]
    Consul(crate::ConsulSource),
    /// Rows of a table.
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    Sql(crate::SqlSource),
    /// A ConfigMap.
    #[cfg(feature = "kubernetes")]
    Kubernetes(crate::KubernetesSource),
    /// A document at a URL.
    #[cfg(feature = "http")]
    Http(crate::HttpSource),
    /// A secret's fields. It holds a handle, so it has no form as data.
    #[cfg(feature = "vault")]
    #[serde(skip)]
    Vault(crate::VaultLayer),
    /// Entries of a store. It holds a handle too.
    #[cfg(feature = "store")]
    #[serde(skip)]
    Store(crate::store::StoreSource),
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
            #[cfg(feature = "_remote")]
            _ => self.link(&ProcessEnvironment).ok().flatten().map_or_else(|| "remote".into(), |link| link.origin.id),
        }
    }

    /// Whether loading it waits for a server.
    pub fn is_remote(&self) -> bool {
        !matches!(self, Self::File { .. } | Self::Layered { .. } | Self::Directory { .. } | Self::Env { .. })
    }

    /// Checks a remote source's options. It makes no request.
    pub fn check(&self) -> Result<()> {
        self.link(&ProcessEnvironment).map(drop)
    }

    pub(crate) fn link(&self, _environment: &dyn Environment) -> Result<Option<Link>> {
        match self {
            #[cfg(feature = "etcd")]
            SourceSpec::Etcd(source) => source.secured(_environment).link().map(Some),
            #[cfg(feature = "consul")]
            SourceSpec::Consul(source) => source.secured(_environment).link().map(Some),
            #[cfg(any(feature = "postgres", feature = "sqlite"))]
            SourceSpec::Sql(source) => source.link(_environment).map(Some),
            #[cfg(feature = "kubernetes")]
            SourceSpec::Kubernetes(source) => source.link(_environment).map(Some),
            #[cfg(feature = "http")]
            SourceSpec::Http(source) => source.link().map(Some),
            #[cfg(feature = "vault")]
            SourceSpec::Vault(layer) => layer.link().map(Some),
            #[cfg(feature = "store")]
            SourceSpec::Store(source) => source.link().map(Some),
            _ => Ok(None),
        }
    }
}

/// Where a directory source looks unless it is told otherwise.
pub(crate) fn default_directories() -> Vec<PathBuf> {
    vec!["configs".into()]
}
