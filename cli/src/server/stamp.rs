//! Tells that a file has changed, without reading it.

use std::{path::Path, time::SystemTime};

#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    modified: SystemTime,
    size: u64,
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Stamp> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let metadata = path.metadata().ok()?;
        Some(Stamp {
            modified: metadata.modified().ok()?,
            size: metadata.len(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}
