//! Subscribers hold a shared lock on their entry's lease file, which the system releases when a process ends.
//! The file holds a stamp that each arrival changes, and is empty if the entry has had no subscriber.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::Path,
};

use super::durable::{self, absent_as_none};
use crate::store::storage::{Lease, nonce};

pub(super) const LEASES: &str = "leases";

pub(super) fn hold(dot_folder: &Path, id: &str) -> io::Result<File> {
    let mut file = durable::private().open(dot_folder.join(LEASES).join(id))?;
    file.lock_shared()?;
    // On a full disk the lock still keeps the entry.
    let _ = file.write_all(nonce().as_bytes());
    Ok(file)
}

/// Keeps subscribers from arriving until it is dropped.
pub(super) struct Vacancy {
    file: File,
    pub stamp: String,
}

impl Vacancy {
    /// `None` if the entry has a subscriber, or never had one.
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
    Ok(leases)
}
