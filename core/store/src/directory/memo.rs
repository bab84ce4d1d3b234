//! Entries as they were last read, for as long as the file system says that nothing has touched them.

use std::{
    fs::Metadata,
    path::Path,
    sync::Mutex,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use dagstack_engine::sync::lock;

use crate::storage::Current;

/// How much the remembered entries may take, counted as JSON with their schemas.
const MEMO_BYTES: usize = 8 * 1024 * 1024;

/// The state of an entry's files, which stays equal for as long as the entry is unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint([FileStatus; 2]);

#[derive(Clone, Debug, PartialEq)]
struct FileStatus {
    changed: SystemTime,
    inode: u64,
    length: u64,
}

impl Fingerprint {
    pub(super) fn is_of_empty_file(&self) -> bool {
        self.0[0].length == 0
    }

    /// Every change touches the entry's file or the folder of its records.
    pub(super) fn of(file: &Path, records: &Path) -> Option<Fingerprint> {
        Some(Fingerprint([FileStatus::of(file)?, FileStatus::of(records)?]))
    }
}

impl FileStatus {
    fn of(path: &Path) -> Option<FileStatus> {
        let metadata = path.metadata().ok()?;
        let (changed, inode) = identity(&metadata)?;
        // A second change within one tick of the file system's clock would leave the time as it is.
        let is_coarse = changed.duration_since(UNIX_EPOCH).ok()?.subsec_nanos() == 0;
        let tick = Duration::from_millis(if is_coarse { 2100 } else { 50 });
        (changed.elapsed().ok()? > tick).then_some(FileStatus { changed, inode, length: metadata.len() })
    }
}

/// `cp -p` and rsync can put the time of modification back, but not the time of the inode's change.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    use std::os::unix::fs::MetadataExt;
    let since = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    Some((UNIX_EPOCH.checked_add(since)?, metadata.ino()))
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    Some((metadata.modified().ok()?, 0))
}

#[derive(Default)]
pub(super) struct Memo(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    entries: foldhash::HashMap<String, (Fingerprint, Current, usize)>,
    bytes: usize,
}

impl Memo {
    /// Forgets an entry that has changed.
    pub fn get(&self, id: &str, now: Option<&Fingerprint>) -> Option<Current> {
        let mut kept = lock(&self.0);
        let (then, current, _) = kept.entries.get(id)?;
        if Some(then) == now {
            return Some(current.clone());
        }
        kept.forget(id);
        None
    }

    /// `before` was taken before `current` was read. A full memo takes no more: were it to start again, no
    /// listing of a larger store would find anything in it.
    pub fn keep(&self, id: &str, before: Fingerprint, current: &Current) {
        let record = current.record.as_ref().map_or(0, |record| record.json().len());
        let bytes = record + current.schema.as_ref().map_or(0, |schema| schema.text().len());
        let mut kept = lock(&self.0);
        kept.forget(id);
        if kept.bytes + bytes <= MEMO_BYTES {
            kept.bytes += bytes;
            kept.entries.insert(id.into(), (before, current.clone(), bytes));
        }
    }
}

impl Kept {
    fn forget(&mut self, id: &str) {
        self.bytes -= self.entries.remove(id).map_or(0, |(_, _, bytes)| bytes);
    }
}
