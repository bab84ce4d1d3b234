//! Writes that a crash or a full disk cannot leave half made.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::storage::nonce;

/// Replaces a file that only the holder of a lock writes. A crash leaves one hidden file, which the next write reuses.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_through(path, "new", bytes)
}

/// Replaces a file that several processes may write at once.
pub(crate) fn replace_shared(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_through(path, &nonce(), bytes)
}

/// Saves text that is about to be overwritten, beside its file.
pub(crate) fn keep_copy(path: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    let copy = path.with_added_extension(format!("{}.orig", &nonce()[..6]));
    replace_shared(&copy, bytes).map(|()| copy)
}

/// A link is written through, and the file keeps its permissions and, if it can, its owner. A new one is its owner's alone.
fn replace_through(path: &Path, suffix: &str, bytes: &[u8]) -> io::Result<()> {
    let path = if path.is_symlink() { path.canonicalize()? } else { path.into() };
    let temporary = path.with_file_name(format!(".{}.{suffix}", path.file_name().unwrap_or_default().display()));
    let write = || {
        let mut file = private().truncate(true).open(&temporary)?;
        if let Ok(metadata) = path.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
            }
            file.set_permissions(metadata.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&temporary, &path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&temporary)))?;
    sync_folder(&path)
}

/// Makes the creation, renaming or removal of `path` last.
pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path.parent().unwrap_or(path))?.sync_all() } else { Ok(()) }
}

pub(super) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    sync_folder(path)
}

/// `None` if there is no such file.
pub(super) fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
