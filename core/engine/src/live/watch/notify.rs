//! File events on other systems, through `notify`. None of them says when a writer closes a file, and the events come
//! late, from another thread. So an event only brings a look forward, and the content must still stay the same.

use std::{
    collections::HashMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process,
    sync::mpsc::{self, Receiver, SyncSender},
    time::{Duration, SystemTime},
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Activity, chain};

/// How often files are checked without an event. Windows may hold one back while it caches the write.
pub const CHECK_INTERVAL: Duration = Duration::from_secs(1);
pub(super) const SEES_WRITERS: bool = false;
/// Further events are dropped, and left to the periodic check.
const QUEUE_LENGTH: usize = 1024;

pub fn time_was_set(_: &Path) -> bool {
    false
}

/// Tells a file or directory from one that has taken its place. An inode's number alone may be used again at once.
#[derive(Clone, Copy, PartialEq)]
struct Identity {
    created: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
}

impl Identity {
    fn of(path: &Path) -> Option<Identity> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Identity {
            created: metadata.created().ok(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
        })
    }
}

struct Target {
    directory: PathBuf,
    /// The entry, and what was last there. `None` for every file of the directory.
    entry: Option<(PathBuf, Option<Identity>)>,
    layer_source: usize,
}

impl Target {
    fn hear(&mut self, path: &Path) -> Option<(usize, OsString, Activity)> {
        let (name, activity) = match &mut self.entry {
            Some((entry, _)) if path == entry => (None, Activity::Unseen),
            // macOS says only that something in the directory changed. A busy neighbour must not put off every look.
            Some((entry, last)) if path == self.directory => {
                let now = Identity::of(entry);
                (std::mem::replace(last, now) != now).then_some((None, Activity::Unseen))?
            }
            None if path == self.directory => (None, Activity::Unseen),
            None if path.parent() == Some(&self.directory) => (path.file_name(), Activity::Touched),
            _ => return None,
        };
        Some((self.layer_source, name.unwrap_or_default().to_owned(), activity))
    }
}

pub struct Events {
    watcher: Result<RecommendedWatcher, String>,
    /// The paths of each event. An interruption has none.
    queue: Receiver<Vec<PathBuf>>,
    /// Keeps the queue open, so that a wait takes its time even if the watcher has failed.
    _sender: SyncSender<Vec<PathBuf>>,
    targets: Vec<Target>,
    watched: HashMap<PathBuf, Option<Identity>>,
    process: u32,
}

pub struct Interrupter(SyncSender<Vec<PathBuf>>);

impl Interrupter {
    pub fn interrupt(&self) {
        // A full queue ends the wait too.
        let _ = self.0.try_send(Vec::new());
    }
}

impl Events {
    pub fn new() -> (Events, Interrupter) {
        let (sender, queue) = mpsc::sync_channel(QUEUE_LENGTH);
        let events = sender.clone();
        let forward = move |event: notify::Result<Event>| drop(event.map(|event| events.try_send(event.paths)));
        // The mask leaves out reads, such as our own.
        let watcher = RecommendedWatcher::new(forward, Config::default().with_event_kinds(EventKindMask::CORE));
        let events = Events {
            watcher: watcher.map_err(|error| error.to_string()),
            queue,
            _sender: sender.clone(),
            targets: Vec::new(),
            watched: HashMap::new(),
            process: process::id(),
        };
        (events, Interrupter(sender))
    }

    /// Watches what `paths` now lead through, and nothing else.
    pub fn arm(&mut self, paths: &[(usize, PathBuf)]) -> io::Result<()> {
        self.targets.clear();
        for (layer_source, path) in paths {
            for (directory, name) in chain::entries(path) {
                let entry = directory.join(name);
                let identity = Identity::of(&entry);
                self.targets.push(Target { directory, entry: Some((entry, identity)), layer_source: *layer_source });
            }
        }
        self.watch_targets()
    }

    /// Watches every file of each folder, whose place in the list stands for its layer source.
    pub fn arm_folders(&mut self, folders: &[PathBuf]) -> io::Result<()> {
        let target =
            |(layer_source, folder): (usize, &PathBuf)| Target { directory: folder.clone(), entry: None, layer_source };
        self.targets = folders.iter().enumerate().map(target).collect();
        self.watch_targets()
    }

    fn watch_targets(&mut self) -> io::Result<()> {
        let watcher = self.watcher.as_mut().map_err(|error| io::Error::other(error.clone()))?;
        let directories = self.targets.iter().map(|target| &target.directory);
        // On macOS, the watch of a directory does not report a write to one of its files.
        let files = self.targets.iter().filter_map(|target| Some(&target.entry.as_ref()?.0));
        let files = files.filter(|file| cfg!(unix) && file.symlink_metadata().is_ok_and(|file| file.is_file()));
        let wanted: HashMap<_, _> = directories.chain(files).map(|path| (path, Identity::of(path))).collect();
        for (stale, _) in self.watched.extract_if(|path, identity| wanted.get(path) != Some(&*identity)) {
            // The watch of a path that was removed has already ended.
            let _ = watcher.unwatch(&stale);
        }
        let mut outcome = Ok(());
        for (path, identity) in wanted {
            if !self.watched.contains_key(path) {
                match watcher.watch(path, RecursiveMode::NonRecursive) {
                    Ok(()) => drop(self.watched.insert(path.clone(), identity)),
                    // A save by rename took the file away for a moment, and its directory reports the next one.
                    Err(error) if matches!(error.kind, notify::ErrorKind::PathNotFound) => {}
                    Err(error) => outcome = Err(io::Error::other(error)),
                }
            }
        }
        outcome
    }

    /// The events that are queued or arrive within `timeout`, in order.
    pub fn wait(&mut self, timeout: Duration) -> Vec<(usize, OsString, Activity)> {
        let first = self.queue.recv_timeout(timeout).ok();
        let mut found = Vec::new();
        for path in first.into_iter().chain(self.queue.try_iter().take(QUEUE_LENGTH)).flatten() {
            found.extend(self.targets.iter_mut().filter_map(|target| target.hear(&path)));
        }
        found
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        // After a fork, the watcher's thread is the parent's, and `notify` panics when it cannot wake it.
        if self.process != process::id() {
            std::mem::forget(std::mem::replace(&mut self.watcher, Err(String::new())));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, time::Instant};

    use super::*;

    /// The watching tests would also pass on the periodic check alone.
    #[test]
    fn a_write_and_a_save_by_rename_each_give_an_event() {
        let folder = tempfile::tempdir().unwrap();
        let [path, next] = ["app.yaml", "next"].map(|name| folder.path().join(name));
        fs::write(&path, "n: 0").unwrap();
        fs::write(&next, "n: 2").unwrap();
        let saves: [&dyn Fn() -> io::Result<()>; 2] = [&|| fs::write(&path, "n: 1"), &|| fs::rename(&next, &path)];
        for save in saves {
            let (mut events, _) = Events::new();
            events.arm(&[(3, path.clone())]).unwrap();
            save().unwrap();
            let deadline = Instant::now() + Duration::from_secs(30);
            while !events.wait(CHECK_INTERVAL).contains(&(3, OsString::new(), Activity::Unseen)) {
                assert!(Instant::now() < deadline, "no event came");
            }
        }
    }

    #[test]
    fn an_event_without_a_name_counts_only_if_the_entry_changed() {
        let folder = tempfile::tempdir().unwrap();
        let (directory, path) = (folder.path(), folder.path().join("app.yaml"));
        let mut target = Target { directory: directory.into(), entry: Some((path.clone(), None)), layer_source: 0 };
        fs::write(directory.join("neighbour"), "").unwrap();
        assert!(target.hear(directory).is_none());
        fs::write(&path, "n: 0").unwrap();
        assert!(target.hear(directory).is_some());
        assert!(target.hear(directory).is_none());
    }
}
