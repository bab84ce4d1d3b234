//! A store in a directory: one YAML file for each entry, and everything else in a dot-folder.

pub(super) mod durable;
mod entry_files;
mod entry_yaml;
mod journal;
mod lease_renewer;
mod leases;
mod locking;
mod memo;
mod roster;
mod watch;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, Weak},
    time::{Duration, Instant},
};

pub use self::memo::Fingerprint;
use arc_swap::ArcSwapOption;
use dagstack_engine::{
    live::watch::STEADY,
    sync::{PerProcess, lock},
    task::{Worker, side_by_side},
};

use self::{
    entry_files::{EntryFiles, Inspection},
    journal::{ENTRIES, HEADS},
    lease_renewer::LeaseRenewer,
    leases::{LEASES, Vacancy},
    memo::Memo,
};
use crate::{
    Result, StoreError, StoreSummary,
    backend::{Head, Watch},
    check_id,
    fleet::report::{Report, Roster},
    queue::Warnings,
    storage::{Current, Decide, FORMAT, Lease, Record, Storage, check_format},
};

const DOT_FOLDER: &str = ".store";
/// A listing reads this many entries on each of its threads.
const ENTRIES_PER_THREAD: usize = 1024;

pub(super) struct Directory(Arc<Folder>);

struct Folder {
    root: PathBuf,
    dot_folder: PathBuf,
    warnings: Warnings,
    memory: PerProcess<Memory>,
    /// The lock that keeps a process among the instances, with that process's id. It is here so that a forked child
    /// can close its copy, which would keep the lock after the parent's end.
    roster_lock: ArcSwapOption<(u32, fs::File)>,
}

/// What this process has noticed of the files, by id.
#[derive(Default)]
struct Memory {
    warned: Mutex<foldhash::HashMap<String, String>>,
    missing_since: Mutex<foldhash::HashMap<String, Instant>>,
    being_written: Mutex<foldhash::HashSet<String>>,
    settled: Memo,
    lease_renewer: Mutex<Weak<LeaseRenewer>>,
}

impl Directory {
    pub fn open(path: &Path, warnings: Warnings) -> Result<Directory> {
        let root = std::path::absolute(path).map_err(|_| StoreError::adapter("the store's location is empty"))?;
        let (memory, roster_lock) = Default::default();
        let folder = Folder { dot_folder: root.join(DOT_FOLDER), root, warnings, memory, roster_lock };
        check_format(&folder.prepare().map_err(|error| folder.failure(error))?)?;
        Ok(Directory(Arc::new(folder)))
    }

    pub fn after_fork(&self) {
        let held = self.0.roster_lock.load_full();
        if held.as_ref().is_some_and(|held| held.0 != std::process::id()) {
            self.0.roster_lock.compare_and_swap(&held, None);
        }
    }

    pub fn dot_folder(&self) -> &Path {
        &self.0.dot_folder
    }

    pub fn fingerprint(&self, id: &str) -> Option<Fingerprint> {
        // A file that is being saved can become a refused edit with no further change to it.
        let is_being_written = lock(&self.0.memory.get().being_written).contains(id);
        self.0.fingerprint(id).filter(|fingerprint| !is_being_written && !fingerprint.is_of_empty_file())
    }

    /// The entry as it was last read, if its files are untouched. It waits for no lock.
    pub fn settled(&self, id: &str) -> Option<Current> {
        self.0.memory.get().settled.get(id, self.0.fingerprint(id).as_ref())
    }

    /// The entries whose files this process last found to be at fault.
    pub fn faulty_ids(&self) -> Vec<String> {
        lock(&self.0.memory.get().warned).keys().filter(|subject| check_id(subject).is_ok()).cloned().collect()
    }
}

impl Folder {
    /// Makes the folders that are missing, and returns the version of the stored format.
    fn prepare(&self) -> io::Result<String> {
        let format = durable::absent_as_none(fs::read_to_string(self.dot_folder.join("format")))?;
        if format.as_ref().is_some_and(|format| check_format(format).is_err()) {
            return Ok(format.unwrap_or_default());
        }
        fs::create_dir_all(&self.root)?;
        // A backup may have left out the empty ones.
        ["", ENTRIES, HEADS, LEASES]
            .into_iter()
            .try_for_each(|name| durable::create_private_folder(&self.dot_folder.join(name)))?;
        if format.is_none() {
            durable::replace_shared(&self.dot_folder.join(".gitignore"), b"*\n")?;
            durable::replace_shared(&self.dot_folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        Ok(FORMAT.into())
    }

    fn is_whole(&self) -> bool {
        [HEADS, "format"].iter().all(|name| self.dot_folder.join(name).exists())
    }

    /// Makes the dot-folder again if it has been removed. A directory that is gone is an outage, not an empty store.
    fn repair(&self) -> Result<()> {
        if self.is_whole() {
            return Ok(());
        }
        // Whoever is removing or restoring the directory must be left to finish.
        std::thread::sleep(STEADY);
        check_format(&fs::read_dir(&self.root).and_then(|_| self.prepare()).map_err(|error| self.failure(error))?)
    }

    fn fingerprint(&self, id: &str) -> Option<Fingerprint> {
        Fingerprint::of(&self.root.join(format!("{id}.yaml")), &self.dot_folder.join(ENTRIES).join(id))
    }

    /// The entry, and when to look at it again. It comes from memory if its files are untouched, and else from `look`.
    fn cached_or(
        &self,
        id: &str,
        look: impl FnOnce(EntryFiles<'_>) -> Result<Inspection>,
    ) -> Result<(Current, Option<Duration>)> {
        let (memory, fingerprint) = (self.memory.get(), self.fingerprint(id));
        if let Some(current) = memory.settled.get(id, fingerprint.as_ref()) {
            return Ok((current, None));
        }
        self.repair()?;
        let Inspection { current, retry_after, .. } = look(EntryFiles::new(self, id))?;
        if let Some(before) = fingerprint.filter(|_| retry_after.is_none() && current.fault.is_none()) {
            memory.settled.keep(id, before, &current);
        }
        Ok((current, retry_after))
    }

    /// The id of every entry that has a file or a record.
    fn ids(&self) -> io::Result<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for entry in fs::read_dir(&self.root)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            match name.rsplit_once('.') {
                Some((id, "yaml")) if check_id(id).is_ok() => drop(ids.insert(id.into())),
                Some((_, "yaml" | "yml")) if !name.starts_with('.') => {
                    let path = self.root.join(&name);
                    self.warn_once(
                        &name,
                        format!("{} is left out: an entry's file is named [a-z0-9][a-z0-9_-]*.yaml", path.display()),
                    );
                }
                _ => {}
            }
        }
        let recorded = fs::read_dir(self.dot_folder.join(ENTRIES))?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        ids.extend(recorded.filter(|id| check_id(id).is_ok()));
        Ok(ids)
    }

    fn warn_once(&self, subject: &str, warning: String) {
        if lock(&self.memory.get().warned).insert(subject.into(), warning.clone()).as_ref() != Some(&warning) {
            self.warnings.send(warning);
        }
    }

    fn failure(&self, error: io::Error) -> StoreError {
        StoreError::outage(format!("the store in {}: {error}", self.root.display()))
    }
}

impl Storage for Directory {
    fn current(&self, id: &str) -> Result<Current> {
        Ok(self.0.cached_or(id, |files| files.current())?.0)
    }

    fn summaries(&self) -> Result<Vec<StoreSummary>> {
        let summary = |id: &String| {
            let current = self.current(id).map_err(|error| self.0.warn_once(id, error.message));
            Some(current.ok()?.entry(id)?.summary)
        };
        self.0.repair()?;
        let ids = Vec::from_iter(self.0.ids().map_err(|error| self.0.failure(error))?);
        let parts: Vec<(_, OnceLock<Vec<_>>)> =
            ids.chunks(ENTRIES_PER_THREAD).map(|ids| (ids, OnceLock::new())).collect();
        side_by_side(&parts, |(ids, found)| drop(found.set(ids.iter().filter_map(summary).collect())));
        Ok(parts.into_iter().filter_map(|(_, found)| found.into_inner()).flatten().collect())
    }

    fn update(&self, id: &str, idle: Option<&Lease>, decide: Decide<'_>) -> Result<u64> {
        self.0.repair()?;
        let claim = || Vacancy::claim(&self.0.dot_folder, id).map_err(|error| self.0.failure(error));
        let vacancy = if idle.is_some() { claim()? } else { None };
        if idle.map(|lease| &lease.stamp) != vacancy.as_ref().map(|vacancy| &vacancy.stamp) {
            return Ok(0);
        }
        let (revision, is_gone) = EntryFiles::new(&self.0, id).update(decide)?;
        if is_gone {
            let is_unheld = || leases::held(&self.0.dot_folder).is_ok_and(|held| !held.contains(id));
            vacancy.or_else(|| claim().ok()?.filter(|_| is_unheld())).into_iter().for_each(Vacancy::forget);
        }
        Ok(revision)
    }

    fn records(&self, id: &str, from: u64, to: u64, wants_more: &mut dyn FnMut(Record, usize) -> bool) -> Result<()> {
        let journal = EntryFiles::new(&self.0, id).journal;
        for revision in from..=to {
            if journal
                .record(revision)
                .map_err(|error| self.0.failure(error))?
                .is_some_and(|(record, size)| !wants_more(record, size))
            {
                break;
            }
        }
        Ok(())
    }

    fn watch(&self) -> Result<Box<dyn Watch>> {
        Ok(Box::new(watch::DirectoryWatch::new(self.0.clone())))
    }

    fn heads(&self, ids: &[String]) -> Result<Vec<Head>> {
        let every = || self.0.ids().map(Vec::from_iter).map_err(|error| self.0.failure(error));
        let head = |id: &String| {
            let found =
                self.0.cached_or(id, |files| files.inspect(None)).map_err(|error| self.0.warn_once(id, error.message));
            Some(Head::of(id, found.ok()?.0.record.as_ref()))
        };
        Ok(if ids.is_empty() { every()? } else { ids.to_vec() }.iter().filter_map(head).collect())
    }

    fn hold(&self, ids: &[String]) -> Result<Worker> {
        self.0.repair()?;
        lease_renewer::hold(&self.0, ids).map_err(|error| self.0.failure(error))
    }

    fn reports(&self) -> Result<Vec<Report>> {
        roster::reports(&self.0.dot_folder).map_err(|error| self.0.failure(error))
    }

    fn roster(&self) -> Box<dyn Roster> {
        Box::new(roster::DirectoryRoster::new(self.0.clone()))
    }

    fn idle_leases(&self) -> Result<Vec<Lease>> {
        leases::idle(&self.0.dot_folder).map_err(|error| self.0.failure(error))
    }
}
