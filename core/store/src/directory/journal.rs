//! One entry's records in the dot-folder.
//!
//! A change is written as `next.json`. Replacing the entry's own file is what commits it, and `next.json` then
//! takes its revision's name. After a crash, a `next.json` that agrees with the file was committed.

use std::{
    fs::{self, File},
    io::{self, Write as _},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    durable::{self, absent_as_none},
    locking,
};
use crate::{
    EntrySchema,
    entry::HISTORY_LENGTH,
    storage::{Current, Record, Write},
};

pub(super) const HEADS: &str = "heads";
pub(super) const ENTRIES: &str = "entries";

pub(super) struct Journal {
    folder: PathBuf,
    /// Holds the newest revision's number. It is a hint, and what other processes watch.
    head: PathBuf,
}

/// The right to write an entry, which one thread of one process has at a time.
pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not release it if a child was forked meanwhile.
        let _ = self.0.unlock();
    }
}

impl Journal {
    pub fn new(dot_folder: &Path, id: &str) -> Journal {
        Journal { folder: dot_folder.join(ENTRIES).join(id), head: dot_folder.join(HEADS).join(id) }
    }

    /// A lock cannot be taken from a holder that is paused, as it may yet go on with its write.
    pub fn lock(&self, patience: Duration) -> io::Result<Lock> {
        durable::create_private_folder(&self.folder)?;
        let file = durable::private().open(self.folder.join("lock"))?;
        locking::acquire(|| file.try_lock(), patience, "another writer")?;
        Ok(Lock(file))
    }

    /// The newest record and its schema. Without the lock, this can fail on a schema that has just been replaced.
    pub fn current(&self) -> io::Result<Current> {
        let hint = absent_as_none(fs::read_to_string(&self.head))?.and_then(|text| text.trim().parse().ok());
        let mut revision = match hint.filter(|hint| self.path(*hint).exists()) {
            Some(hint) => hint,
            None => self.scan()?,
        };
        while self.path(revision + 1).exists() {
            revision += 1;
        }
        self.with_schema(read(&self.path(revision))?.map(|(record, _)| record))
    }

    pub fn with_schema(&self, record: Option<Record>) -> io::Result<Current> {
        let schema =
            |revision| Ok::<_, io::Error>(EntrySchema::of_text(&fs::read_to_string(self.schema_path(revision))?)?);
        Ok(Current {
            schema: record.as_ref().and_then(|record| record.schema_revision).map(schema).transpose()?,
            record,
            ..Current::default()
        })
    }

    /// A committed record, with its size. Its writer may not have renamed it yet, or may do so meanwhile.
    pub fn record(&self, revision: u64) -> io::Result<Option<(Record, usize)>> {
        if let Some(record) = read(&self.path(revision))? {
            return Ok(Some(record));
        }
        match read(&self.next()).ok().flatten().filter(|(next, _)| next.revision == revision) {
            None => read(&self.path(revision)),
            prepared => Ok(prepared),
        }
    }

    pub fn prepare(&self, write: &Write) -> io::Result<()> {
        if let Some(schema) = &write.schema {
            durable::replace(&self.schema_path(write.record.revision), schema.text().as_bytes())?;
        }
        durable::replace(&self.next(), &write.record.json())
    }

    pub fn prepared(&self) -> Option<Record> {
        Some(read(&self.next()).ok()??.0)
    }

    pub fn abandon(&self) {
        let _ = fs::remove_file(self.next());
    }

    /// Makes the prepared record the newest, and drops what is no longer needed.
    pub fn promote(&self, record: &Record, before: &Current) -> io::Result<()> {
        fs::rename(self.next(), self.path(record.revision))?;
        durable::sync_folder(&self.next())?;
        // Overwriting as many bytes needs no room on the disk.
        let _ = durable::private()
            .open(&self.head)
            .and_then(|mut head| head.write_all(format!("{:020}\n", record.revision).as_bytes()));
        let old_schema = before
            .record
            .as_ref()
            .and_then(|old| old.schema_revision)
            .filter(|old| Some(*old) != record.schema_revision);
        let oldest = record.revision.checked_sub(HISTORY_LENGTH).map(|revision| self.path(revision));
        oldest
            .into_iter()
            .chain(old_schema.map(|old| self.schema_path(old)))
            .for_each(|path| drop(fs::remove_file(path)));
        Ok(())
    }

    pub fn keep_copy(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        durable::keep_copy(&self.folder.join("refused.yaml"), bytes)
    }

    fn scan(&self) -> io::Result<u64> {
        let names =
            absent_as_none(fs::read_dir(&self.folder))?.into_iter().flatten().flatten().map(|entry| entry.file_name());
        Ok(names.filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse().ok()).max().unwrap_or(0))
    }

    fn path(&self, revision: u64) -> PathBuf {
        self.folder.join(format!("{revision}.json"))
    }

    fn schema_path(&self, revision: u64) -> PathBuf {
        self.folder.join(format!("schema-{revision}.json"))
    }

    fn next(&self) -> PathBuf {
        self.folder.join("next.json")
    }
}

fn read(path: &Path) -> io::Result<Option<(Record, usize)>> {
    let Some(bytes) = absent_as_none(fs::read(path))? else { return Ok(None) };
    // serde's message could quote a value.
    let record = dagstack_values::json::exact::from_slice(&bytes)
        .map_err(|_| io::Error::other(format!("{} is damaged", path.display())))?;
    Ok(Some((record, bytes.len())))
}
