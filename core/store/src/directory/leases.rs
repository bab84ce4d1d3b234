//! A subscriber holds a lock on one file, which the system releases when its process ends. For one entry that is
//! the entry's lease file. For several it is a list of their ids, so that they take one descriptor in all.
//!
//! A lease file holds a stamp that each arrival changes, and is empty if the entry has had no subscriber.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use dagstack_engine::task::Worker;

use super::{
    durable::{self, absent_as_none},
    locking,
};
use crate::storage::{Lease, nonce};

pub(super) const LEASES: &str = "leases";
const LISTS: &str = "subscribers";

pub(super) fn hold(dot_folder: &Path, ids: &[String]) -> io::Result<Worker> {
    // A full disk has no room for a list, and then each entry keeps its own lock.
    match (ids.len() > 1).then(|| List::write(dot_folder, ids)) {
        Some(Ok(list)) => {
            ids.iter().try_for_each(|id| arrive(dot_folder, id).map(drop))?;
            Ok(Box::new(list))
        }
        _ => Ok(Box::new(ids.iter().map(|id| arrive(dot_folder, id)).collect::<io::Result<Vec<_>>>()?)),
    }
}

/// Takes a share of the entry's lock, once no [`Vacancy`] holds it, and changes the stamp.
fn arrive(dot_folder: &Path, id: &str) -> io::Result<File> {
    let mut file = durable::private().open(dot_folder.join(LEASES).join(id))?;
    let holder = format!("the process that is checking whether '{id}' has expired");
    locking::acquire(|| file.try_lock_shared(), locking::PATIENCE, &holder)?;
    // On a full disk the lock still keeps the entry.
    let _ = file.write_all(nonce().as_bytes());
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
        Ok(Some(Vacancy { file, stamp }).filter(|vacancy| !vacancy.stamp.is_empty()))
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
