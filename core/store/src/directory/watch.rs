//! Notices edits by hand, and what other processes write.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use dagstack_engine::{
    live::watch::{Activity, CHECK_INTERVAL, Events, Interrupter, QUIET, STEADY, time_was_set},
    sync::lock,
    task::Interrupt,
};

use super::{
    Folder,
    entry_files::{EntryFiles, FileContent},
    journal::HEADS,
};
use crate::{
    Result,
    backend::{Head, Wanted, Watch},
    check_id,
};

/// The folders that are watched.
const FILES: usize = 0;
const RECORDS: usize = 1;

pub(super) struct DirectoryWatch {
    folder: Arc<Folder>,
    folders: [PathBuf; 2],
    events: Events,
    interrupter: Option<Interrupter>,
    /// When to look at each entry, and whether its file's writer was seen to finish.
    due: BTreeMap<String, (Instant, bool)>,
    stamps: foldhash::HashMap<(usize, String), Option<(SystemTime, u64)>>,
    /// The entries that the periodic check covers. An entry with a notification is read in any case.
    wanted: Wanted,
    /// `None` before the first call.
    next_check: Option<Instant>,
}

impl DirectoryWatch {
    pub fn new(folder: Arc<Folder>) -> DirectoryWatch {
        let (events, interrupter) = Events::new();
        let folders = [folder.root.clone(), folder.dot_folder.join(HEADS)];
        DirectoryWatch {
            folder,
            folders,
            events,
            interrupter: Some(interrupter),
            due: BTreeMap::new(),
            stamps: Default::default(),
            wanted: Box::new(|| None),
            next_check: None,
        }
    }

    /// Compares each file's time and size, in case a notification was lost.
    fn check(&mut self, now: Instant) -> Result<()> {
        self.next_check = Some(now + CHECK_INTERVAL);
        self.folder.repair()?;
        let _ = self.events.arm_folders(&self.folders);
        let mut earlier = std::mem::take(&mut self.stamps);
        let wanted = (self.wanted)();
        for (at, folder) in self.folders.iter().enumerate() {
            let listed = std::fs::read_dir(folder).map_err(|error| self.folder.failure(error))?.flatten();
            let every = || listed.filter_map(|entry| id_of(at, &entry.file_name().to_string_lossy())).collect();
            for id in wanted.clone().unwrap_or_else(every) {
                let path = folder.join(if at == FILES { format!("{id}.yaml") } else { id.clone() });
                let stamp = path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok();
                if earlier.remove(&(at, id.clone())) != Some(stamp) {
                    self.due.entry(id.clone()).or_insert((now, false));
                }
                self.stamps.insert((at, id), stamp);
            }
        }
        for (_, id) in earlier.into_keys() {
            self.due.entry(id).or_insert((now, false));
        }
        lock(&self.folder.memory.get().being_written)
            .retain(|id| !time_was_set(&self.folder.root.join(format!("{id}.yaml"))));
        Ok(())
    }

    /// Gives the entries whose files had events.
    fn listen(&mut self, timeout: Duration) -> Vec<String> {
        let memory = self.folder.memory.get();
        let mut disturbed = Vec::new();
        for (at, name, activity) in self.events.wait(timeout) {
            let Some(id) = id_of(at, &name.to_string_lossy()) else {
                self.next_check =
                    self.next_check.map(|next| if activity == Activity::Unseen { Instant::now() } else { next });
                continue;
            };
            // The next check must know of the entry, in order to notice if the directory is replaced without it.
            self.stamps.entry((at, id.clone())).or_default();
            // Whoever removes the whole directory must be left to finish, or its entries would seem to be deleted.
            let pause = if self.folders[at].join(&name).exists() { Duration::ZERO } else { STEADY };
            if at == RECORDS {
                self.due.entry(id).or_insert((Instant::now(), false)).0 = Instant::now() + pause;
                continue;
            }
            match activity {
                Activity::Writing => drop(lock(&memory.being_written).insert(id.clone())),
                Activity::Settled => drop(lock(&memory.being_written).remove(&id)),
                _ => {}
            }
            self.due.insert(id.clone(), (Instant::now() + QUIET + pause, activity == Activity::Settled));
            disturbed.push(id);
        }
        disturbed
    }

    fn inspect(&mut self, id: String, is_closed: bool) -> Option<Head> {
        let folder = self.folder.clone();
        // The kernel queues an event with each write, so a file that has none now was whole when it was read.
        let closed = match is_closed.then(|| EntryFiles::new(&folder, &id).read_file()) {
            Some(FileContent::Bytes(bytes)) if !self.listen(Duration::ZERO).contains(&id) => Some(bytes),
            _ => None,
        };
        let look = folder
            .cached_or(&id, |files| files.inspect(closed.as_deref()))
            .map_err(|error| folder.warn_once(&id, error.message));
        if let Some(wait) = look.as_ref().map_or(Some(CHECK_INTERVAL), |(_, retry_after)| *retry_after) {
            self.due.entry(id.clone()).or_insert((Instant::now() + wait, false));
        }
        Some(Head::of(&id, look.ok()?.0.record.as_ref()))
    }
}

impl Watch for DirectoryWatch {
    fn next(&mut self) -> Result<Vec<Head>> {
        if let Some(next_check) = self.next_check {
            let until = self.due.values().map(|(due, _)| *due).fold(next_check, Instant::min);
            self.listen(until.saturating_duration_since(Instant::now()));
        }
        let now = Instant::now();
        if self.next_check.is_none_or(|next_check| next_check <= now) {
            self.check(now)?;
        }
        let due: Vec<_> = self.due.extract_if(.., |_, (due, _)| *due <= now).collect();
        // An event since an earlier look in this round has put its entry back.
        let look = |(id, (_, is_closed)): (String, _)| {
            if self.due.contains_key(&id) { self.inspect(id, false) } else { self.inspect(id, is_closed) }
        };
        Ok(due.into_iter().filter_map(look).collect())
    }

    fn narrow(&mut self, wanted: Wanted) {
        self.wanted = wanted;
    }

    fn interrupt(&mut self) -> Interrupt {
        let (interrupter, thread) = (self.interrupter.take(), std::thread::current());
        Box::new(move || {
            interrupter.iter().for_each(Interrupter::interrupt);
            thread.unpark();
        })
    }
}

impl Drop for DirectoryWatch {
    fn drop(&mut self) {
        lock(&self.folder.memory.get().being_written).clear();
    }
}

fn id_of(folder: usize, name: &str) -> Option<String> {
    let id = if folder == FILES { name.strip_suffix(".yaml")? } else { name };
    check_id(id).ok().map(|()| id.into())
}
