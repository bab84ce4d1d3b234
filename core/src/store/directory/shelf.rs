//! One entry of a directory: its file, its records, and keeping the two in agreement.

use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    Folder,
    durable::{self, absent_as_none},
    entry_file,
    journal::{Journal, Lock},
};
use crate::{
    Value,
    live::watch::{GRACE, STEADY},
    store::{
        ENTRY_BYTES, Result, StoreAction, StoreError, registry,
        storage::{Content, Current, Decide, Record, Write},
    },
    sync::lock,
};

/// The author of an edit by hand.
const BY_HAND: &str = "file";
/// Indentation and comments make a file larger than its entry.
const FILE_BYTES: u64 = 16 * ENTRY_BYTES as u64;

pub(super) struct Shelf<'a> {
    folder: &'a Folder,
    id: &'a str,
    path: PathBuf,
    pub journal: Journal,
}

/// The file at one moment.
pub(super) enum Found {
    Missing,
    Bytes(Vec<u8>),
    Unreadable(String),
}

pub(super) struct Look {
    pub current: Current,
    /// The file has changed, and it is too early to know that the change is whole.
    pub retry_after: Option<Duration>,
    found: Found,
}

impl<'a> Shelf<'a> {
    pub fn new(folder: &'a Folder, id: &'a str) -> Shelf<'a> {
        Shelf {
            folder,
            id,
            path: folder.root.join(format!("{id}.yaml")),
            journal: Journal::new(&folder.dot_folder, id),
        }
    }

    pub fn read_file(&self) -> Found {
        let read = || {
            if !self.path.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let mut bytes = Vec::with_capacity(1024);
            fs::File::open(&self.path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > FILE_BYTES {
                Err(io::Error::other("it is larger than the limit of 16 MiB"))
            } else {
                Ok(bytes)
            }
        };
        match absent_as_none(read()) {
            Ok(bytes) => bytes.map_or(Found::Missing, Found::Bytes),
            Err(error) => Found::Unreadable(format!("{}: cannot read the file: {error}", self.path.display())),
        }
    }

    /// Takes in an edit by hand, if there is one that is whole. `closed` is content that a writer was seen to finish.
    pub fn look(&self, closed: Option<&[u8]>) -> Result<Look> {
        if let Ok(current) = self.journal.current() {
            let found = self.read_file();
            if self.agrees(&found, current.live()) {
                return Ok(self.settled(current, found));
            }
        }
        let held = self.journal.lock().map_err(|error| self.failure(error))?;
        self.reconcile(&held, closed).map_err(|error| self.failure(error))
    }

    /// As [`look`](Self::look), but it waits a moment for a file that was saved just now.
    pub fn current(&self) -> Result<Look> {
        let look = self.look(None)?;
        match look.retry_after.filter(|_| matches!(look.found, Found::Bytes(_)) && !self.is_being_written()) {
            Some(wait) => {
                std::thread::sleep(wait);
                self.look(None)
            }
            None => Ok(look),
        }
    }

    /// Gives the revision after it, and whether the entry is then gone.
    pub fn update(&self, decide: Decide<'_>) -> Result<(u64, bool)> {
        let mut first = self.current()?;
        // A registration that found the entry still there would be lost to the removal a moment later.
        while let (Found::Missing, Some(wait)) = (&first.found, first.retry_after) {
            std::thread::sleep(wait);
            first = self.look(None)?;
        }
        // A call that fails on an unknown id must leave no folder behind.
        if first.current.record.is_none() && matches!(first.found, Found::Missing) {
            decide(&first.current)?;
        }
        let held = self.journal.lock().map_err(|error| self.failure(error))?;
        let saved = match self.read_file() {
            Found::Bytes(bytes) if !self.is_being_written() => Some(bytes),
            _ => None,
        };
        let look = self.reconcile(&held, saved.as_deref()).map_err(|error| self.failure(error))?;
        let Some(write) = decide(look.current.readable()?)? else {
            return Ok((look.current.revision(), look.current.live().is_none()));
        };
        self.commit(&look, &write).map_err(|error| self.failure(error))?;
        Ok((write.record.revision, write.record.action.removes()))
    }

    fn commit(&self, look: &Look, write: &Write) -> io::Result<()> {
        let Write { record, .. } = write;
        let same_value = look
            .current
            .live()
            .filter(|old| record.action == StoreAction::Register && old.content.value == record.content.value);
        // A component that starts must not undo an edit that its operator has yet to correct.
        let leaves_file = self.agrees(&look.found, Some(record).filter(|record| !record.action.removes()))
            || (same_value.is_some() && look.current.fault.is_some());
        let earlier = match &look.found {
            Found::Bytes(bytes) => Some(bytes.as_slice()),
            _ => None,
        };
        self.journal.prepare(write)?;
        if leaves_file {
            return self.journal.promote(record, &look.current).inspect_err(|_| self.journal.abandon());
        }
        let change_file = || {
            if let Some(bytes) = earlier.filter(|_| look.current.fault.is_some() || look.retry_after.is_some()) {
                let copy = self.journal.keep_copy(bytes)?;
                self.folder.warnings.send(format!(
                    "{} had an edit that was not in force; it is kept in {}",
                    self.path.display(),
                    copy.display()
                ));
            }
            if record.action.removes() {
                absent_as_none(fs::remove_file(&self.path))?;
                return durable::sync_folder(&self.path);
            }
            durable::replace(&self.path, entry_file::render(self.id, &record.content, earlier).as_bytes())
        };
        change_file().inspect_err(|_| self.journal.abandon())?;
        // It is committed. If this fails, the next look does it.
        let _ = self.journal.promote(record, &look.current);
        Ok(())
    }

    fn reconcile(&self, _: &Lock, closed: Option<&[u8]>) -> io::Result<Look> {
        let (mut current, found) = (self.journal.current()?, self.read_file());
        if self.agrees(&found, current.live()) {
            return Ok(self.settled(current, found));
        }
        if let Some(next) = self.journal.prepared().filter(|next| next.revision == current.revision() + 1)
            && self.agrees(&found, Some(&next).filter(|next| !next.action.removes()))
        {
            self.journal.promote(&next, &current)?;
            return Ok(self.settled(self.journal.current()?, found));
        }
        let (edit, wait) = match &found {
            Found::Missing => (Ok((StoreAction::Delete, Content::default())), self.time_to_count_as_gone()),
            Found::Unreadable(fault) => (Err(fault.clone()), Duration::ZERO),
            Found::Bytes(bytes) => {
                let known = current.live().map(|record| record.content.clone());
                let checked = entry_file::parse(self.id, &self.path, bytes, known.as_ref()).and_then(|content| {
                    if content.value == Value::Null && known.is_some_and(|known| known.value != Value::Null) {
                        return Err(format!(
                            "{}: 'value' has nothing in it; write {{}} for no settings",
                            self.path.display()
                        ));
                    }
                    let refusal = registry::check(self.id, &content, current.live_schema()).err();
                    current.refused = refusal.as_ref().map(|_| content.value.clone());
                    refusal.map_or(Ok((StoreAction::Edit, content)), |error| {
                        Err(format!("{}: {}", self.path.display(), error.message))
                    })
                });
                (checked, if closed == Some(bytes) { Duration::ZERO } else { self.time_to_be_steady() })
            }
        };
        match edit {
            Ok(_) if !wait.is_zero() => Ok(Look { current, retry_after: Some(wait), found }),
            Ok((action, content)) => {
                let write = current.then(action, BY_HAND, content);
                self.journal.prepare(&write)?;
                self.journal.promote(&write.record, &current)?;
                Ok(self.settled(self.journal.current()?, found))
            }
            Err(fault) => {
                let is_saving = self.is_being_written()
                    || matches!(&found, Found::Bytes(bytes) if bytes.is_empty() && age(&self.path) < GRACE);
                if !is_saving
                    && lock(&self.folder.memory.get().warned).insert(self.id.into(), fault.clone()).as_ref()
                        != Some(&fault)
                {
                    let kept = if current.live().is_some() {
                        "the last good value stays in force"
                    } else {
                        "the file is left out"
                    };
                    self.folder.warnings.send(format!("{fault}; {kept}"));
                }
                Ok(Look { current: Current { fault: Some(fault), ..current }, retry_after: None, found })
            }
        }
    }

    fn settled(&self, current: Current, found: Found) -> Look {
        let memory = self.folder.memory.get();
        lock(&memory.warned).remove(self.id);
        lock(&memory.missing_since).remove(self.id);
        Look { current, retry_after: None, found }
    }

    fn agrees(&self, found: &Found, record: Option<&Record>) -> bool {
        match (found, record) {
            (Found::Missing, None) => true,
            (Found::Bytes(bytes), Some(record)) => entry_file::parse(self.id, &self.path, bytes, Some(&record.content))
                .is_ok_and(|content| content == record.content),
            _ => false,
        }
    }

    fn is_being_written(&self) -> bool {
        lock(&self.folder.memory.get().being_written).contains(self.id)
    }

    fn time_to_be_steady(&self) -> Duration {
        if self.is_being_written() { STEADY } else { STEADY.saturating_sub(age(&self.path)) }
    }

    /// An editor takes the file away for a moment while it saves.
    fn time_to_count_as_gone(&self) -> Duration {
        let since = *lock(&self.folder.memory.get().missing_since).entry(self.id.into()).or_insert_with(Instant::now);
        GRACE.saturating_sub(since.elapsed().max(age(&self.folder.root)))
    }

    fn failure(&self, error: io::Error) -> StoreError {
        StoreError::adapter(format!("the entry '{}' in {}: {error}", self.id, self.folder.root.display()))
    }
}

/// A time in the future is as far from now as one in the past.
fn age(path: &std::path::Path) -> Duration {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.map_or(Duration::ZERO, |modified| modified.elapsed().unwrap_or_else(|ahead| ahead.duration()))
}
