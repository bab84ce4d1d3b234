//! File events on Linux. The queue is read on the thread that reads the files, which is what lets the
//! watcher know that nothing was written during a read.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    io,
    mem::MaybeUninit,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rustix::{
    event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll},
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use super::{Activity, chain};

/// How often files are checked without an event, which network mounts and exhausted limits make necessary.
pub const CHECK_INTERVAL: Duration = Duration::from_secs(5);
pub(super) const SEES_WRITERS: bool = true;

/// Directories are watched, not files, because a save often replaces the file. Without `MASK_ADD`, Linux clears the
/// mask of an existing watch before it sets it again, and an event in that moment is lost.
const WATCHED: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::MASK_ADD);

struct Descriptors {
    queue: OwnedFd,
    interrupt: OwnedFd,
}

struct Target {
    watch: i32,
    /// `None` for every file of the directory.
    name: Option<OsString>,
    layer_source: usize,
}

pub struct Events {
    descriptors: Result<Arc<Descriptors>, Errno>,
    targets: Vec<Target>,
}

pub struct Interrupter(Option<Arc<Descriptors>>);

impl Interrupter {
    pub fn interrupt(&self) {
        if let Some(descriptors) = &self.0 {
            let _ = rustix::io::write(&descriptors.interrupt, &1_u64.to_ne_bytes());
        }
    }
}

impl Events {
    pub fn new() -> (Events, Interrupter) {
        let descriptors = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
            .and_then(|queue| Ok(Arc::new(Descriptors { queue, interrupt: eventfd(0, EventfdFlags::CLOEXEC)? })));
        let interrupter = Interrupter(descriptors.clone().ok());
        (Events { descriptors, targets: Vec::new() }, interrupter)
    }

    /// Watches what `paths` now lead through, and nothing else.
    pub fn arm(&mut self, paths: &[(usize, PathBuf)]) -> io::Result<()> {
        let entries = |(layer_source, path): &(usize, PathBuf)| {
            let layer_source = *layer_source;
            chain::entries(path).into_iter().map(move |(directory, name)| (layer_source, directory, Some(name)))
        };
        self.arm_only(paths.iter().flat_map(entries))
    }

    /// Watches every file of each folder, whose place in the list stands for its layer source.
    pub fn arm_folders(&mut self, folders: &[PathBuf]) -> io::Result<()> {
        self.arm_only(folders.iter().enumerate().map(|(layer_source, folder)| (layer_source, folder.clone(), None)))
    }

    fn arm_only(&mut self, entries: impl Iterator<Item = (usize, PathBuf, Option<OsString>)>) -> io::Result<()> {
        let descriptors = self.descriptors.clone()?;
        let earlier = std::mem::take(&mut self.targets);
        let mut outcome = Ok(());
        let mut watches = HashMap::new();
        for (layer_source, directory, name) in entries {
            let add_watch = |directory: &PathBuf| inotify::add_watch(&descriptors.queue, directory, WATCHED);
            match *watches.entry(directory).or_insert_with_key(add_watch) {
                Ok(watch) => self.targets.push(Target { watch, name, layer_source }),
                Err(error) => outcome = Err(error.into()),
            }
        }
        for stale in earlier.iter().filter(|old| self.targets.iter().all(|target| target.watch != old.watch)) {
            // The kernel has already dropped the watch of a directory that was removed.
            let _ = inotify::remove_watch(&descriptors.queue, stale.watch);
        }
        outcome
    }

    /// The events that are queued or arrive within `timeout`, in order.
    pub fn wait(&mut self, timeout: Duration) -> Vec<(usize, OsString, Activity)> {
        let mut found = Vec::new();
        let Ok(descriptors) = &self.descriptors else {
            std::thread::park_timeout(timeout);
            return found;
        };
        let mut polled = [&descriptors.queue, &descriptors.interrupt].map(|fd| PollFd::new(fd, PollFlags::IN));
        let _ = poll(&mut polled, Timespec::try_from(timeout).ok().as_ref());
        if polled[1].revents().contains(PollFlags::IN) {
            // An interruption ends one wait.
            let _ = rustix::io::read(&descriptors.interrupt, &mut [0; 8]);
        }
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut queue = inotify::Reader::new(&descriptors.queue, &mut buffer);
        while let Ok(event) = queue.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            let is_lost = event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            let is_concerned = |target: &&Target| {
                is_lost
                    || (target.watch == event.wd()
                        && name.zip(target.name.as_ref()).is_none_or(|(name, wanted)| name == wanted))
            };
            let seen =
                |target: &Target| (target.layer_source, name.unwrap_or_default().to_owned(), activity(event.events()));
            found.extend(self.targets.iter().filter(is_concerned).map(seen));
        }
        found
    }
}

/// Setting a file's time gives the same event as a write, but no close follows. A write leaves both times equal.
pub fn time_was_set(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| (file.mtime(), file.mtime_nsec()) != (file.ctime(), file.ctime_nsec()))
}

fn activity(flags: ReadFlags) -> Activity {
    if flags.contains(ReadFlags::QUEUE_OVERFLOW) || flags.contains(ReadFlags::CREATE | ReadFlags::ISDIR) {
        Activity::Unseen
    } else if flags.contains(ReadFlags::MODIFY) && !flags.contains(ReadFlags::ISDIR) {
        // Setting a directory's time, as rsync and tar do, is a MODIFY too, and no close follows that.
        Activity::Writing
    } else if flags.intersects(ReadFlags::CREATE | ReadFlags::ATTRIB | ReadFlags::MODIFY) {
        Activity::Touched
    } else {
        Activity::Settled
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write, thread};

    use super::*;

    #[test]
    fn no_event_is_lost_while_a_watch_is_armed_again() {
        let folder = tempfile::tempdir().unwrap();
        let folders = [folder.path().to_path_buf()];
        let (mut events, _) = Events::new();
        events.arm_folders(&folders).unwrap();
        // The kernel's queue holds them all, and the write between two closes keeps it from merging them.
        let (saves, path) = (4000, folder.path().join("app.yaml"));
        let save = || fs::File::options().create(true).append(true).open(&path).unwrap().write_all(b"x").unwrap();
        thread::scope(|scope| {
            let writer = scope.spawn(|| (0..saves).for_each(|_| save()));
            while !writer.is_finished() {
                events.arm_folders(&folders).unwrap();
            }
        });
        let seen = events.wait(Duration::ZERO);
        let count = |wanted| seen.iter().filter(|(_, _, activity)| *activity == wanted).count();
        assert_eq!([count(Activity::Writing), count(Activity::Settled)], [saves, saves]);
    }
}
