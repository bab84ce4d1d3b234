//! One entry of a directory: its file, its records, and keeping the two in agreement.

use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

use dagstack_engine::{
    live::watch::{GRACE, STEADY},
    sync::lock,
};
use dagstack_values::Value;

use super::{
    Folder,
    durable::{self, absent_as_none},
    entry_yaml,
    journal::{Journal, Lock},
    locking,
};
use crate::{
    Result, StoreAction, StoreError, admission,
    entry::ENTRY_BYTES,
    rollout_rules,
    storage::{Content, Current, Decide, Record, Write},
};

/// The author of an edit by hand.
const BY_HAND: &str = "file";
/// Indentation and comments make a file larger than its entry.
const FILE_BYTES: u64 = 16 * ENTRY_BYTES as u64;
/// How long a reader waits for the lock before it does without.
const READER_PATIENCE: Duration = Duration::from_millis(50);
/// How soon a watch tries again to bring the records up to date.
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct EntryFiles<'a> {
    folder: &'a Folder,
    id: &'a str,
    path: PathBuf,
    pub journal: Journal,
}

/// The file at one moment.
#[derive(PartialEq)]
pub(super) enum FileContent {
    Missing,
    Bytes(Vec<u8>),
    Unreadable(String),
}

/// What the file and the records say together.
pub(super) struct Inspection {
    pub current: Current,
    /// When to look again, if the records may be behind the file.
    pub retry_after: Option<Duration>,
    /// How long to wait until a file that has just changed can be taken as fully saved.
    settles_in: Option<Duration>,
    found: FileContent,
}

impl Inspection {
    fn at(current: Current, found: FileContent) -> Inspection {
        Inspection { current, retry_after: None, settles_in: None, found }
    }
}

impl<'a> EntryFiles<'a> {
    pub fn new(folder: &'a Folder, id: &'a str) -> EntryFiles<'a> {
        EntryFiles {
            folder,
            id,
            path: folder.root.join(format!("{id}.yaml")),
            journal: Journal::new(&folder.dot_folder, id),
        }
    }

    pub fn read_file(&self) -> FileContent {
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
            Ok(bytes) => bytes.map_or(FileContent::Missing, FileContent::Bytes),
            Err(error) => FileContent::Unreadable(format!("{}: cannot read the file: {error}", self.path.display())),
        }
    }

    /// Takes in an edit by hand, if there is one that is whole. `closed` is content that a writer was seen to finish.
    pub fn inspect(&self, closed: Option<&[u8]>) -> Result<Inspection> {
        if let Ok(current) = self.journal.current() {
            let found = self.read_file();
            if self.agrees(&found, current.live()) {
                return Ok(self.settled(current, found));
            }
        }
        let reconciled = self.journal.lock(READER_PATIENCE).and_then(|held| self.reconcile(&held, closed));
        reconciled.or_else(|obstacle| {
            // A writer at work can remove a schema between two reads.
            let unlocked = || self.inspect_without_lock(closed, &obstacle);
            unlocked().or_else(|_| unlocked()).map_err(|error| self.failure(error))
        })
    }

    /// The entry for a reader that cannot write, because a writer is paused or the disk is full.
    /// An edit by hand is in force at once, and gets its own revision when it can be recorded.
    fn inspect_without_lock(&self, closed: Option<&[u8]>, obstacle: &io::Error) -> io::Result<Inspection> {
        // A writer prepares its record, replaces the file and then renames the record. Reading in the same order misses no change.
        let (found, prepared) = (self.read_file(), self.journal.prepared());
        let mut current = self.journal.current()?;
        if let Some(next) = prepared.filter(|next| self.is_committed(next, &current, &found)) {
            current = self.journal.with_schema(Some(next))?;
        }
        // A file that has been replaced since is older than the records, and no edit.
        let (mut look, edit) = if self.read_file() == found {
            self.interpret(current, found, closed)
        } else {
            (Inspection::at(current, found), None)
        };
        if let Some(Write { record, .. }) = edit {
            look.current.record = Some(Record { revision: look.current.revision(), ..record });
            if look.current.fault.is_none() {
                let warning = format!("the edit of {} cannot be recorded yet: {obstacle}", self.path.display());
                self.folder.warn_once(self.id, warning);
            }
        }
        Ok(Inspection { retry_after: look.retry_after.or(Some(RETRY)), ..look })
    }

    /// As [`inspect`](Self::inspect), but it waits a moment for a file that was saved just now.
    pub fn current(&self) -> Result<Inspection> {
        let look = self.inspect(None)?;
        match look.settles_in.filter(|_| matches!(look.found, FileContent::Bytes(_)) && !self.is_being_written()) {
            Some(wait) => {
                std::thread::sleep(wait);
                self.inspect(None)
            }
            None => Ok(look),
        }
    }

    /// Stores what `decide` gives. Returns the revision after that, and whether the entry is then gone.
    pub fn update(&self, decide: Decide<'_>) -> Result<(u64, bool)> {
        let mut first = self.current()?;
        // A registration that found the entry still there would be lost to the removal a moment later.
        while let (FileContent::Missing, Some(wait)) = (&first.found, first.settles_in) {
            std::thread::sleep(wait);
            first = self.inspect(None)?;
        }
        // A call that fails on an unknown id must leave no folder behind.
        if first.current.record.is_none() && matches!(first.found, FileContent::Missing) {
            decide(&first.current)?;
        }
        let attempt = |patience| self.write(&self.journal.lock(patience)?, decide);
        let outcome = attempt(READER_PATIENCE).or_else(|error: io::Error| match decide(&first.current) {
            // A component that starts repeats its registration, which needs neither the lock nor room on the disk.
            Ok(None) if first.settles_in.is_none() => {
                Ok(Ok((first.current.revision(), first.current.live().is_none())))
            }
            _ if error.kind() == io::ErrorKind::TimedOut => attempt(locking::PATIENCE),
            _ => Err(error),
        });
        outcome.map_err(|error| self.failure(error))?
    }

    /// Decides and commits under the lock. The inner error is the one from `decide`.
    fn write(&self, held: &Lock, decide: Decide<'_>) -> io::Result<Result<(u64, bool)>> {
        let saved = match self.read_file() {
            FileContent::Bytes(bytes) if !self.is_being_written() => Some(bytes),
            _ => None,
        };
        let look = self.reconcile(held, saved.as_deref())?;
        Ok(match look.current.readable().and_then(decide) {
            Ok(Some(write)) => {
                self.commit(&look, &write)?;
                Ok((write.record.revision, write.record.action.removes()))
            }
            Ok(None) => Ok((look.current.revision(), look.current.live().is_none())),
            Err(refusal) => Err(refusal),
        })
    }

    fn commit(&self, look: &Inspection, write: &Write) -> io::Result<()> {
        let Write { record, .. } = write;
        let same_value = look
            .current
            .live()
            .filter(|old| record.action == StoreAction::Register && old.content.value == record.content.value);
        // A component that starts must not undo an edit that its operator has yet to correct.
        let leaves_file = self.agrees(&look.found, Some(record).filter(|record| !record.action.removes()))
            || (same_value.is_some() && look.current.fault.is_some());
        let earlier = match &look.found {
            FileContent::Bytes(bytes) => Some(bytes.as_slice()),
            _ => None,
        };
        self.journal.prepare(write)?;
        if leaves_file {
            return self.journal.promote(record, &look.current).inspect_err(|_| self.journal.abandon());
        }
        let change_file = || {
            // This writer may have been paused for a long time since it read the file.
            if !self.is_being_written() && self.read_file() != look.found {
                return Err(io::Error::other("its file was edited during this write, so nothing was stored"));
            }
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
            durable::replace(&self.path, entry_yaml::render(self.id, &record.content, earlier).as_bytes())
        };
        change_file().inspect_err(|_| self.journal.abandon())?;
        // It is committed. If this fails, the next look does it.
        let _ = self.journal.promote(record, &look.current);
        Ok(())
    }

    fn reconcile(&self, _: &Lock, closed: Option<&[u8]>) -> io::Result<Inspection> {
        let (mut current, found) = (self.journal.current()?, self.read_file());
        if let Some(next) = self.journal.prepared().filter(|next| self.is_committed(next, &current, &found)) {
            self.journal.promote(&next, &current)?;
            current = self.journal.current()?;
        }
        let (mut look, edit) = self.interpret(current, found, closed);
        if let Some(write) = edit {
            self.journal.prepare(&write)?;
            self.journal.promote(&write.record, &look.current)?;
            look.current.record = Some(write.record);
            if look.current.fault.is_none() {
                return Ok(self.settled(self.journal.current()?, look.found));
            }
        }
        Ok(look)
    }

    /// Whether the writer that prepared `next` got as far as replacing the file.
    fn is_committed(&self, next: &Record, current: &Current, found: &FileContent) -> bool {
        next.revision == current.revision() + 1
            && self.agrees(found, Some(next).filter(|next| !next.action.removes()))
            && !self.agrees(found, current.live())
    }

    /// What the file means for the entry, and the change to record for it. It writes nothing.
    fn interpret(
        &self,
        mut current: Current,
        found: FileContent,
        closed: Option<&[u8]>,
    ) -> (Inspection, Option<Write>) {
        if self.agrees(&found, current.live()) {
            return (self.settled(current, found), None);
        }
        let (edit, wait) = match &found {
            FileContent::Missing => (Ok((StoreAction::Delete, Content::default())), self.time_to_count_as_gone()),
            FileContent::Unreadable(fault) => (Err(fault.clone()), Duration::ZERO),
            FileContent::Bytes(bytes) => {
                let known = current.live().map(|record| record.content.clone());
                let checked = entry_yaml::parse(self.id, &self.path, bytes, known.as_ref()).and_then(|content| {
                    if content.value == Value::Null && known.is_some_and(|known| known.value != Value::Null) {
                        return Err(format!(
                            "{}: 'value' has nothing in it; write {{}} for no settings",
                            self.path.display()
                        ));
                    }
                    let refusal = admission::check(self.id, &content, current.live_schema(), &current).err();
                    current.refused = refusal.as_ref().map(|_| content.value.clone());
                    refusal.map_or(Ok((StoreAction::Edit, content)), |error| {
                        Err(format!("{}: {}", self.path.display(), error.message))
                    })
                });
                (checked, if closed == Some(bytes) { Duration::ZERO } else { self.time_to_be_steady() })
            }
        };
        let write = match edit {
            Ok(edit) => Some(edit),
            Err(fault) => {
                current.is_being_saved = self.is_being_written()
                    || matches!(&found, FileContent::Bytes(bytes) if bytes.is_empty() && age(&self.path) < GRACE);
                self.warn_of(&fault, &current);
                current.fault = Some(fault);
                // Only kills may come from a file that cannot be parsed, so a registration never sees this value.
                let refused =
                    if let FileContent::Bytes(bytes) = &found { entry_yaml::salvage_value(bytes) } else { None };
                admission::with_refused_kills(self.id, &Current { refused, ..current.clone() })
                    .map(|content| (StoreAction::Edit, content))
            }
        };
        if write.is_some() && !wait.is_zero() {
            return (
                Inspection { retry_after: Some(wait), settles_in: Some(wait), ..Inspection::at(current, found) },
                None,
            );
        }
        let write = write
            .map(|(action, content)| rollout_rules::carry(self.id, &current, current.then(action, BY_HAND, content)));
        (Inspection::at(current, found), write)
    }

    fn warn_of(&self, fault: &str, current: &Current) {
        if !current.is_being_saved {
            let kept =
                if current.live().is_some() { "the last good value stays in force" } else { "the file is left out" };
            self.folder.warn_once(self.id, format!("{fault}; {kept}"));
        }
    }

    fn settled(&self, current: Current, found: FileContent) -> Inspection {
        let memory = self.folder.memory.get();
        lock(&memory.warned).remove(self.id);
        lock(&memory.missing_since).remove(self.id);
        Inspection::at(current, found)
    }

    fn agrees(&self, found: &FileContent, record: Option<&Record>) -> bool {
        match (found, record) {
            (FileContent::Missing, None) => true,
            (FileContent::Bytes(bytes), Some(record)) => {
                entry_yaml::parse(self.id, &self.path, bytes, Some(&record.content))
                    .is_ok_and(|content| content == record.content)
            }
            _ => false,
        }
    }

    fn is_being_written(&self) -> bool {
        lock(&self.folder.memory.get().being_written).contains(self.id)
    }

    fn time_to_be_steady(&self) -> Duration {
        if self.is_being_written() { STEADY } else { STEADY.saturating_sub(age(&self.path)) }
    }

    /// A missing file is no deletion at first, because an editor takes it away for a moment while it saves.
    fn time_to_count_as_gone(&self) -> Duration {
        let since = *lock(&self.folder.memory.get().missing_since).entry(self.id.into()).or_insert_with(Instant::now);
        GRACE.saturating_sub(since.elapsed().max(age(&self.folder.root)))
    }

    fn failure(&self, error: io::Error) -> StoreError {
        StoreError::adapter(format!("the entry '{}' in {}: {error}", self.id, self.folder.root.display()))
    }
}

/// How long ago the file was modified. A time in the future counts by its distance from now too.
fn age(path: &std::path::Path) -> Duration {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.map_or(Duration::ZERO, |modified| modified.elapsed().unwrap_or_else(|ahead| ahead.duration()))
}
