//! The readers' reports in a directory. A process that keeps some has two files in `.store/instances/`: it holds the
//! lock of `<holder>.lock` for as long as it lives, and adds each report as a line to `<holder>.jsonl`.
//!
//! Nothing here is synced, since no report outlives the machine. Lines are added, and files seldom replaced, so a
//! running reader does not disturb someone who copies the directory.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use dagstack_engine::live::watch::STEADY;

use super::{
    Folder,
    durable::{self, absent_as_none},
    leases::FileId,
};
use crate::{
    Result, StoreError,
    fleet::report::{KEEP_EVERY, KEPT_FOR, Ledger, Report, Roster},
    storage::nonce,
};

const INSTANCES: &str = "instances";
/// Its time says when the files of ended processes were last removed.
const SWEPT: &str = "swept";
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A log is written afresh once it has grown to twice its size, and by this much more.
const SLACK_BYTES: usize = 16 * 1024;

pub(super) struct DirectoryRoster {
    folder: Arc<Folder>,
    /// The path of both files, without an extension.
    stem: PathBuf,
    place: Option<Place>,
    /// When the files were found to be gone or replaced.
    displaced_at: Option<Instant>,
}

struct Place {
    lock: FileId,
    touched_at: Option<Instant>,
    /// `None` if it has to be written afresh.
    log: Option<File>,
    spare_bytes: usize,
}

impl DirectoryRoster {
    /// Makes its files at once, so that none appears in the directory after the call that subscribed.
    pub fn new(folder: Arc<Folder>) -> DirectoryRoster {
        let stem = folder.dot_folder.join(INSTANCES).join(nonce());
        let mut roster = DirectoryRoster { folder, stem, place: None, displaced_at: None };
        roster.place = roster.arrive().ok();
        roster
    }

    fn arrive(&self) -> io::Result<Place> {
        if !self.folder.is_whole() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let instances = self.folder.dot_folder.join(INSTANCES);
        durable::create_private_folder(&instances)?;
        durable::private().open(instances.join(SWEPT))?;
        self.folder.roster_lock.store(None);
        // A log is only ever found beside a lock that has been taken.
        absent_as_none(fs::remove_file(self.stem.with_extension("jsonl")))?;
        let mut lock = durable::private().truncate(true).open(self.stem.with_extension("lock"))?;
        let id = FileId::of(&lock.metadata()?);
        lock.write_all(id.stamp().as_bytes())?;
        lock.try_lock()?;
        self.folder.roster_lock.store(Some(Arc::new((std::process::id(), lock))));
        let log = durable::private().open(self.stem.with_extension("jsonl"))?;
        Ok(Place { lock: id, touched_at: None, log: Some(log), spare_bytes: SLACK_BYTES })
    }

    fn store(&mut self, ledger: &Ledger) -> io::Result<()> {
        let (lock, log) = (self.stem.with_extension("lock"), self.stem.with_extension("jsonl"));
        let is_in_place = |place: &Place| lock.metadata().is_ok_and(|found| FileId::of(&found).is(place.lock));
        let (mut place, is_new) = match self.place.take().filter(is_in_place) {
            Some(place) => (place, false),
            // Whoever is removing or restoring the directory must be left to finish.
            None if self.displaced_at.get_or_insert_with(Instant::now).elapsed() < STEADY => {
                return Err(io::ErrorKind::NotFound.into());
            }
            None => (self.arrive()?, true),
        };
        let written = place.write(&log, ledger, is_new);
        if place.touched_at.is_none_or(|at| at.elapsed() > KEEP_EVERY) {
            let _ = touch(&lock).and_then(|()| sweep(&self.folder.dot_folder.join(INSTANCES)));
            place.touched_at = Some(Instant::now());
        }
        (self.place, self.displaced_at) = (Some(place), None);
        written
    }
}

impl Place {
    fn write(&mut self, path: &Path, ledger: &Ledger, is_new: bool) -> io::Result<()> {
        let line = |report: &Arc<Report>| [report.json(), b"\n".into()].concat();
        let added: Option<Vec<_>> = ledger.changed.iter().map(|key| ledger.reports.get(key).map(line)).collect();
        let added = added.map(|lines| lines.concat()).filter(|added| added.len() <= self.spare_bytes && !is_new);
        // After a failure the log may end in half a line, so it is given up.
        let log = match self.log.take().zip(added) {
            Some((mut log, added)) => {
                log.write_all(&added)?;
                self.spare_bytes -= added.len();
                log
            }
            None => {
                let whole = Vec::from_iter(ledger.reports.values().map(line)).concat();
                let mut log = durable::private().truncate(true).open(path.with_extension("new"))?;
                log.write_all(&whole)?;
                fs::rename(path.with_extension("new"), path)?;
                self.spare_bytes = whole.len() + SLACK_BYTES;
                log
            }
        };
        self.log = Some(log);
        Ok(())
    }
}

impl Roster for DirectoryRoster {
    fn sync(&mut self, ledger: &Ledger) -> Result<()> {
        self.store(ledger).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.folder.failure(error),
            _ => StoreError::adapter(self.folder.failure(error).message),
        })
    }

    fn wait(&mut self) -> Duration {
        CHECK_INTERVAL
    }
}

impl Drop for DirectoryRoster {
    fn drop(&mut self) {
        self.folder.roster_lock.store(None);
    }
}

/// What a holder's lock file says of it.
#[derive(PartialEq)]
enum Holder {
    Living,
    Gone,
    /// The file is a copy from a backup, or is missing.
    Unknown,
    /// It has been gone for so long that its reports no longer count.
    Forgotten,
}

fn holder(lock: &Path) -> io::Result<Holder> {
    let Some(file) = absent_as_none(File::open(lock))? else { return Ok(Holder::Unknown) };
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => return Ok(Holder::Living),
        locked => locked?,
    }
    let metadata = file.metadata()?;
    let stamped = io::read_to_string(file).ok().and_then(|stamp| FileId::in_stamp(&stamp));
    Ok(match stamped.is_some_and(|stamped| stamped.is(FileId::of(&metadata))) {
        _ if is_older(&metadata, KEPT_FOR) => Holder::Forgotten,
        true => Holder::Gone,
        false => Holder::Unknown,
    })
}

/// Every report that is kept, superseded ones too.
pub(super) fn reports(dot_folder: &Path) -> io::Result<Vec<Report>> {
    let mut reports = Vec::new();
    for path in files(&dot_folder.join(INSTANCES), "jsonl")? {
        // The lock comes first, or a last report that is written in between would pass for a crash.
        let holder = holder(&path.with_extension("lock"))?;
        if holder == Holder::Forgotten {
            continue;
        }
        let log = absent_as_none(fs::read(&path))?.unwrap_or_default();
        let lines = log.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        reports.extend(lines.filter_map(Report::parse).map(|report| match holder {
            Holder::Living => report,
            Holder::Gone => report.abandoned(),
            _ => report.lost(),
        }));
    }
    Ok(reports)
}

/// Removes the files of forgotten holders, unless another process has just done so.
fn sweep(instances: &Path) -> io::Result<()> {
    if !is_older(&instances.join(SWEPT).metadata()?, KEEP_EVERY) {
        return Ok(());
    }
    touch(&instances.join(SWEPT))?;
    for lock in files(instances, "lock")? {
        // A young file is not tried, as its holder may be about to take the lock.
        if lock.metadata().is_ok_and(|found| is_older(&found, KEPT_FOR)) && holder(&lock)? == Holder::Forgotten {
            for extension in ["jsonl", "new", "lock"] {
                absent_as_none(fs::remove_file(lock.with_extension(extension)))?;
            }
        }
    }
    Ok(())
}

fn files(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let entries = absent_as_none(fs::read_dir(folder))?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(paths)
}

fn touch(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.set_modified(SystemTime::now())
}

fn is_older(metadata: &fs::Metadata, age: Duration) -> bool {
    metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}
