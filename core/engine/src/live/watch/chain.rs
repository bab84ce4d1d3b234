//! The directory entries that decide which file a path leads to.

use std::{
    ffi::OsString,
    fs::FileType,
    path::{Component, Path, PathBuf},
};

/// The most symbolic links that the kernel follows in one path.
const LINKS: usize = 40;

/// Each link on the way, then the file itself or the first entry that is absent, as a real directory and a name.
/// A Kubernetes mount gives three: the key's link, `..data`, and the file.
pub(super) fn entries(path: &Path) -> Vec<(PathBuf, OsString)> {
    let mut entries = Vec::new();
    let mut directory = PathBuf::new();
    let mut rest = path.to_path_buf();
    while entries.len() <= LINKS {
        let mut components = rest.components();
        let Some(first) = components.next() else { break };
        let mut after = components.as_path().to_path_buf();
        match first {
            Component::Normal(name) => {
                let entry = directory.join(name);
                let kind = entry.symlink_metadata().map(|metadata| metadata.file_type()).ok();
                if let Some(target) = kind.filter(FileType::is_symlink).and_then(|_| entry.read_link().ok()) {
                    entries.push((directory.clone(), name.to_owned()));
                    after = target.components().chain(after.components()).collect();
                } else if kind.is_some_and(|kind| kind.is_dir()) && !after.as_os_str().is_empty() {
                    directory = entry;
                } else {
                    entries.push((directory, name.to_owned()));
                    break;
                }
            }
            Component::ParentDir => drop(directory.pop()),
            Component::CurDir => {}
            root => directory.push(root),
        }
        rest = after;
    }
    entries
}
