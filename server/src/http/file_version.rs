//! Tells that a file has changed, without reading it.

use std::{path::Path, time::SystemTime};

#[derive(Clone, Copy, PartialEq)]
pub struct FileVersion {
    modified: SystemTime,
    size: u64,
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl FileVersion {
    pub fn of(path: &Path) -> Option<FileVersion> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let metadata = path.metadata().ok()?;
        Some(FileVersion {
            modified: metadata.modified().ok()?,
            size: metadata.len(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}
