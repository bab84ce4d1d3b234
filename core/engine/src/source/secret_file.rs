//! The `file` scheme: Docker and Kubernetes secret mounts.

use std::{
    fs,
    io::{self, ErrorKind, Read},
    path::{Component, Path, PathBuf},
};

use dagstack_values::{
    Error, Reason, limits, parse,
    secret::{Address, Miss},
};

use crate::source::{Backend, Contents, SecretBackend, Stored};

/// The files under one directory, as `${secret:file:name}`. One trailing newline is dropped.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSecretSource {
    root: PathBuf,
}

impl FileSecretSource {
    /// No reference can reach a file outside `root`, through a link either.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        FileSecretSource { root: root.into() }
    }
}

impl TryFrom<FileSecretSource> for SecretBackend {
    type Error = Error;

    fn try_from(FileSecretSource { root }: FileSecretSource) -> Result<Self, Error> {
        let id = format!("file:{}", root.display());
        // A later change of working directory must not matter.
        Ok(SecretBackend::of(Files { id, root: std::path::absolute(&root).unwrap_or(root) }))
    }
}

struct Files {
    id: String,
    root: PathBuf,
}

impl Files {
    fn bytes(&self, path: &Path) -> io::Result<Result<Vec<u8>, Miss>> {
        let real = path.canonicalize()?;
        if !real.starts_with(self.root.canonicalize()?) {
            return Ok(Err(self.outside()));
        }
        if !real.metadata()?.is_file() {
            return Ok(Err(Miss::misused("the path is not a regular file")));
        }
        let mut bytes = Vec::new();
        fs::File::open(real)?.take(limits::SECRET_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(if bytes.len() > limits::SECRET_BYTES { Err(Miss::misused(limits::secret_too_large())) } else { Ok(bytes) })
    }

    fn outside(&self) -> Miss {
        Miss::Failed(Reason::SecretPermissionDenied, format!("the path leads out of {}", self.root.display()))
    }
}

impl Backend for Files {
    fn scheme(&self) -> &'static str {
        "file"
    }

    fn id(&self) -> String {
        self.id.clone()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn file(&self, address: &Address) -> Option<PathBuf> {
        let path = self.root.join(&address.path);
        let stays_inside = path.strip_prefix(&self.root).ok()?.components().all(|part| part != Component::ParentDir);
        stays_inside.then_some(path)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        dagstack_values::secret::built_in::refuse_query("file", address)?;
        let path = self.file(address).ok_or_else(|| self.outside())?;
        // An update of a mount removes the directory that a link led to a moment ago.
        let read = self.bytes(&path).or_else(|_| self.bytes(&path));
        let bytes = read.map_err(|error| {
            let message = format!("cannot read {}: {error}", path.display());
            match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => Miss::Absent(message),
                ErrorKind::PermissionDenied => Miss::Failed(Reason::SecretPermissionDenied, message),
                _ => Miss::unavailable(message),
            }
        })??;
        let text = parse::decode(&bytes).map_err(|_| Miss::misused("the file is not UTF-8 text"))?;
        let text = text.strip_suffix('\n').map_or(&*text, |line| line.strip_suffix('\r').unwrap_or(line));
        Ok(Stored { contents: Contents::Text(text.into()), version: None, expires_at: None })
    }
}
