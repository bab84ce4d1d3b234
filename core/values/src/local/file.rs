//! Reads and parses one file.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::{Format, Reason, Result, layer::Origin, limits, parse, tree::Node};

#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    pub format: Format,
    pub origin: Origin,
    /// A file with one of these names would be ignored in favour of this one, so there must be none.
    other_names: Vec<PathBuf>,
}

impl File {
    pub fn new(path: &Path, format: Option<Format>) -> File {
        let format = format.or_else(|| Format::of_name(&path.to_string_lossy().to_ascii_lowercase()));
        let format = format.unwrap_or(Format::Yaml);
        File::named(path, format, format.name())
    }

    /// A `.env` file, which is only read here. [`EnvFile`](super::env_file::EnvFile) parses it.
    pub fn of_variables(path: &Path) -> File {
        File::named(path, Format::Yaml, "dotenv")
    }

    fn named(path: &Path, format: Format, kind: &str) -> File {
        let label = path.to_string_lossy().into_owned();
        let id = [kind, ":", &label].concat();
        // A later change of working directory must not matter.
        File {
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            format,
            origin: Origin { id, label },
            other_names: Vec::new(),
        }
    }

    /// For a layer that may have any of `names`.
    pub fn one_of(self, names: &[PathBuf]) -> File {
        let others =
            names.iter().filter_map(|name| name.file_name()).filter(|name| Some(*name) != self.path.file_name());
        File { other_names: others.map(|name| self.path.with_file_name(name)).collect(), ..self }
    }

    pub fn is_stream(&self) -> bool {
        self.path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.read_opened(fs::File::open(&self.path))
    }

    /// `None` if there is no such file. One that exists but cannot be read, a broken link too, is an error.
    pub fn read_if_present(&self) -> Result<Option<Vec<u8>>> {
        match fs::File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.path.is_symlink() => Ok(None),
            opened => self.require_one_name().and_then(|()| self.read_opened(opened)).map(Some),
        }
    }

    /// One name may be a link to another.
    fn require_one_name(&self) -> Result<()> {
        let is_another =
            |other: &&PathBuf| other.exists() && other.canonicalize().ok() != self.path.canonicalize().ok();
        let Some(other) = self.other_names.iter().find(is_another).and_then(|other| other.file_name()) else {
            return Ok(());
        };
        let message = format!("{} exists too, and only one of them can be this layer; merge them", other.display());
        Err(self.origin.fault(Reason::ValidationFailed, message))
    }

    fn read_opened(&self, opened: io::Result<fs::File>) -> Result<Vec<u8>> {
        match opened.and_then(read_within_limit) {
            Ok(Some(bytes)) => Ok(bytes),
            Ok(None) => Err(self.origin.fault(Reason::ParseError, limits::too_large())),
            Err(error) => {
                let message = format!("cannot read the file: {error}");
                Err(self.origin.fault(Reason::SourceUnavailable, message).with_os_error(error.raw_os_error()))
            }
        }
    }

    /// The file's map, not yet substituted.
    pub fn parse(&self, bytes: &[u8], interpolate: bool) -> Result<Node> {
        self.origin.parse(bytes, parse::Options { format: self.format, defer_tags: interpolate })
    }
}

/// `None` past the limit. A pipe does not know its size, so the read is bounded as well.
fn read_within_limit(file: fs::File) -> io::Result<Option<Vec<u8>>> {
    let limit = limits::SOURCE_BYTES as u64;
    let size = file.metadata()?.len();
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limits::SOURCE_BYTES).then_some(bytes))
}
