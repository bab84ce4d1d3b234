//! A subscriber holds a lock on one file, which the system releases when its process ends. For one entry that is
//! the entry's lease file. For several it is a list of their ids, so that they take one descriptor in all.
//!
//! A lease file holds a stamp that each arrival changes, and is empty if the entry has had no subscriber.
//! The stamp names its file, so that a copy from a backup does not pass for a subscriber that has left.

use std::{
    fs::{self, File, Metadata, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{
    durable::{self, absent_as_none},
    locking,
};
use crate::storage::{Lease, nonce};

pub(super) const LEASES: &str = "leases";
const LISTS: &str = "subscribers";

/// What makes one subscriber count, until it is dropped.
pub(super) struct Locks {
    list: Option<List>,
    lease_files: Vec<(File, PathBuf)>,
}

impl Locks {
    pub fn take(dot_folder: &Path, ids: &[String]) -> io::Result<Locks> {
        // A full disk has no room for a list, and then each entry keeps its own lock.
        let list = (ids.len() > 1).then(|| List::write(dot_folder, ids).ok()).flatten();
        let mut lease_files = Vec::new();
        for id in ids {
            let file = arrive(dot_folder, id)?;
            lease_files.extend(list.is_none().then(|| (file, dot_folder.join(LEASES).join(id))));
        }
        Ok(Locks { list, lease_files })
    }

    /// Whether the locked files are still the ones that other processes find under their names.
    pub fn are_in_place(&self) -> bool {
        let is_in_place = |file: &File, path: &Path| match (file.metadata(), path.metadata()) {
            (Ok(locked), Ok(named)) => FileId::of(&locked).is(FileId::of(&named)),
            _ => false,
        };
        self.list.iter().all(|list| is_in_place(&list.file, &list.path))
            && self.lease_files.iter().all(|(file, path)| is_in_place(file, path))
    }
}

/// Tells a file from its copies. An inode's number alone may be used again.
#[derive(Clone, Copy)]
pub(super) struct FileId {
    inode: u64,
    /// In nanoseconds since 1970, or 0 where the system does not say.
    born: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> FileId {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        FileId { inode, born: born.map_or(0, |since| since.as_nanos() as u64) }
    }

    /// A new stamp for this file. All have one length, so that each covers the last.
    pub fn stamp(self) -> String {
        format!("{} {:016x} {:016x}", nonce(), self.inode, self.born)
    }

    /// `None` for the stamp of an earlier version, which does not name its file.
    pub fn in_stamp(stamp: &str) -> Option<FileId> {
        let mut numbers = stamp.split(' ').skip(1).map(|number| u64::from_str_radix(number, 16).ok());
        Some(FileId { inode: numbers.next()??, born: numbers.next()?? })
    }

    pub fn is(self, other: FileId) -> bool {
        self.inode == other.inode && (self.born == other.born || self.born == 0 || other.born == 0)
    }
}

/// Takes a share of the entry's lock, once no [`Vacancy`] holds it, and changes the stamp.
fn arrive(dot_folder: &Path, id: &str) -> io::Result<File> {
    let mut file = durable::private().open(dot_folder.join(LEASES).join(id))?;
    let holder = format!("the process that is checking whether '{id}' has expired");
    locking::acquire(|| file.try_lock_shared(), locking::PATIENCE, &holder)?;
    // On a full disk the lock still keeps the entry.
    let stamp = FileId::of(&file.metadata()?).stamp();
    let _ = file.write_all(stamp.as_bytes());
    Ok(file)
}

/// The ids that one subscriber holds, one on each line.
struct List {
    file: File,
    path: PathBuf,
}

impl List {
    fn write(dot_folder: &Path, ids: &[String]) -> io::Result<List> {
        durable::create_private_folder(&dot_folder.join(LISTS))?;
        // It clears away the lists of processes that were killed.
        held(dot_folder)?;
        let path = dot_folder.join(LISTS).join(nonce());
        // It gets its name only once it is locked, or it would be taken for a dead subscriber's.
        let mut list =
            List { file: durable::private().open(path.with_extension("new"))?, path: path.with_extension("new") };
        list.file.lock_shared()?;
        list.file.write_all(ids.join("\n").as_bytes())?;
        fs::rename(&list.path, &path)?;
        list.path = path;
        Ok(list)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The ids in the lists of living subscribers. The other lists are removed.
pub(super) fn held(dot_folder: &Path) -> io::Result<foldhash::HashSet<String>> {
    let mut ids = foldhash::HashSet::default();
    for entry in absent_as_none(fs::read_dir(dot_folder.join(LISTS)))?.into_iter().flatten() {
        let path = entry?.path();
        let Some(file) = absent_as_none(File::open(&path))?.filter(|_| path.extension().is_none()) else { continue };
        match file.try_lock() {
            Ok(()) => drop(fs::remove_file(path)),
            Err(TryLockError::WouldBlock) => ids.extend(io::read_to_string(file)?.lines().map(String::from)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(ids)
}

/// Keeps subscribers from arriving until it is dropped.
pub(super) struct Vacancy {
    file: File,
    pub stamp: String,
}

impl Vacancy {
    /// `None` if a subscriber holds the entry's own lock, or if it never had one.
    pub fn claim(dot_folder: &Path, id: &str) -> io::Result<Option<Vacancy>> {
        let Some(mut file) =
            absent_as_none(File::options().read(true).write(true).open(dot_folder.join(LEASES).join(id)))?
        else {
            return Ok(None);
        };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let mut stamp = String::new();
        file.read_to_string(&mut stamp)?;
        let own = FileId::of(&file.metadata()?);
        let was_left = !stamp.is_empty() && FileId::in_stamp(&stamp).is_none_or(|stamped| stamped.is(own));
        Ok(Some(Vacancy { file, stamp }).filter(|_| was_left))
    }

    /// A later entry of the same id starts as one that has had no subscriber.
    pub fn forget(self) {
        let _ = self.file.set_len(0);
    }
}

impl Drop for Vacancy {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

pub(super) fn idle(dot_folder: &Path) -> io::Result<Vec<Lease>> {
    let mut leases = Vec::new();
    for entry in fs::read_dir(dot_folder.join(LEASES))? {
        let id = entry?.file_name().to_string_lossy().into_owned();
        leases.extend(Vacancy::claim(dot_folder, &id)?.map(|vacancy| Lease { stamp: vacancy.stamp.clone(), id }));
    }
    // The stamps were read first, so a subscriber that arrives between the two reads makes its stamp stale.
    let held = held(dot_folder)?;
    leases.retain(|lease| !held.contains(&lease.id));
    Ok(leases)
}
