//! Where one instance's layers and subscriptions leave their notes for the thread that reports.

use std::{
    collections::BTreeMap,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use dagstack_engine::{
    sync::{lock, wait_while},
    task::Interrupt,
};
use dagstack_process::{EndNotice, Listener};
use dagstack_values::{Value, mask::Scrubber};

use crate::{
    Result, StoreErrorCode,
    fleet::{
        Ending,
        report::{EntryReport, Fault},
    },
};

/// A failing program closes its configurations before its store. What it followed so recently is in its last report.
const UNWINDING: Duration = Duration::from_secs(10);
/// A process that is still there this long after a signal has taken it to mean something else.
const STOPPING: Duration = Duration::from_secs(120);
/// A value that comes this soon after a signal may have found the process before the signal's own effect did.
const SIGNAL_DELAY: Duration = Duration::from_secs(2);
/// Success, and what a shell or a handler makes of SIGINT and SIGTERM.
const CLEAN_STATUSES: [i32; 3] = [0, 128 + 2, 128 + 15];

/// A layer or a subscription.
pub(crate) trait Follower: Send + Sync + 'static {
    /// What it runs of each of its entries.
    fn entries(&self) -> Vec<(String, EntryReport)>;

    /// Marks what it runs at this moment as unhealthy, or takes the mark away.
    fn set_unhealthy(&self, reason: Option<&str>);

    /// Hides the values that it has given the program.
    fn scrubber(&self) -> Scrubber;

    /// Hears what a `get` gave, and says whether that changes its report.
    fn note_read(&self, _id: &str, _read: &Read) -> bool {
        false
    }
}

/// What the last `get` of an entry gave.
#[derive(Clone, Default)]
pub(crate) struct Read {
    /// The revision that it found, whether it could use it or not.
    pub revision: u64,
    pub report: EntryReport,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct Board {
    notes: Mutex<Notes>,
    changed: Condvar,
}

#[derive(Default)]
struct Notes {
    followers: BTreeMap<u64, Arc<dyn Follower>>,
    reads: foldhash::HashMap<String, Read>,
    released: foldhash::HashMap<String, (Instant, EntryReport)>,
    signalled_at: Option<Instant>,
    expects_exit: bool,
    ended: Option<Ending>,
    /// Counts the changes.
    version: u64,
    /// The version of the last report that was sent, or that failed.
    sent: u64,
    /// Ends the reporting thread's wait for a server.
    interrupt: Option<Interrupt>,
}

/// What there is to report.
pub(super) struct Summary {
    pub version: u64,
    pub entries: BTreeMap<String, EntryReport>,
    pub is_stopping: bool,
    pub ended: Option<Ending>,
}

/// A follower that is reported for until this is dropped.
pub(crate) struct Following<F> {
    pub follower: Arc<F>,
    board: Arc<Board>,
    number: u64,
    process: u32,
}

impl Board {
    pub fn add<F: Follower>(self: &Arc<Self>, follower: F) -> Following<F> {
        let (follower, mut notes) = (Arc::new(follower), lock(&self.notes));
        let number = notes.version;
        notes.followers.insert(number, follower.clone());
        self.announce(notes);
        Following { follower, board: self.clone(), number, process: std::process::id() }
    }

    pub fn note_change(&self) {
        self.announce(lock(&self.notes));
    }

    fn announce(&self, mut notes: MutexGuard<'_, Notes>) {
        notes.version += 1;
        let interrupt = notes.interrupt.take();
        drop(notes);
        self.changed.notify_all();
        interrupt.into_iter().for_each(|interrupt| interrupt());
    }

    pub fn last_read(&self, id: &str) -> Option<Read> {
        lock(&self.notes).reads.get(id).cloned()
    }

    pub fn note_read(&self, id: &str, revision: u64, outcome: &Result<Value>) {
        // An entry that has no value yet is not refused.
        let refusal = outcome.as_ref().err().filter(|error| error.code != StoreErrorCode::NotFound);
        let mut notes = lock(&self.notes);
        let last = notes.reads.get(id);
        if last.is_some_and(|last| last.revision == revision && last.report.rejected.is_some() == refusal.is_some()) {
            return;
        }
        let mut read = Read { revision, ..last.cloned().unwrap_or_default() };
        read.report.rejected = refusal.and_then(|error| Fault::new(revision, &error.to_string()));
        if refusal.is_none() {
            (read.report.revision, read.value) = (revision, outcome.as_ref().cloned().unwrap_or_default());
        }
        let moved = notes.followers.values().filter(|follower| follower.note_read(id, &read)).count();
        notes.reads.insert(id.into(), read);
        if moved > 0 {
            self.announce(notes);
        }
    }

    pub fn set_unhealthy(&self, reason: Option<&str>) {
        let followers = Vec::from_iter(lock(&self.notes).followers.values().cloned());
        let entries = || Vec::from_iter(followers.iter().map(|follower| follower.entries()));
        let scrubber = || followers.iter().fold(Scrubber::default(), |all, follower| all.and(follower.scrubber()));
        let (before, reason) = (entries(), reason.map(|reason| scrubber().scrub(reason)));
        followers.iter().for_each(|follower| follower.set_unhealthy(reason.as_deref()));
        // A health check says the same thing again and again.
        if entries() != before {
            self.note_change();
        }
    }

    pub fn expect_exit(&self) {
        let mut notes = lock(&self.notes);
        notes.expects_exit = true;
        self.announce(notes);
    }

    pub fn summary(&self) -> Summary {
        let mut notes = lock(&self.notes);
        notes.released.retain(|_, (at, _)| at.elapsed() < UNWINDING);
        let (version, ended, is_stopping) = (notes.version, notes.ended, notes.is_signalled() || notes.expects_exit);
        let followers = Vec::from_iter(notes.followers.values().cloned());
        let released = notes.released.iter().filter(|_| ended.is_some());
        let released = Vec::from_iter(released.map(|(id, (_, entry))| (id.clone(), entry.clone())));
        drop(notes);
        let mut entries = BTreeMap::new();
        for (id, entry) in followers.iter().flat_map(|follower| follower.entries()) {
            let merged = entries.remove(&id).into_iter().fold(entry, worse);
            entries.insert(id, merged);
        }
        released.into_iter().for_each(|(id, entry)| _ = entries.entry(id).or_insert(entry));
        Summary { version, entries, is_stopping, ended }
    }

    /// Notes that the report of `version` has been dealt with. `interrupt` is called at the first change after it.
    pub fn note_sent(&self, version: u64, interrupt: Option<Interrupt>) {
        let mut notes = lock(&self.notes);
        notes.sent = version;
        if notes.version == version {
            notes.interrupt = interrupt;
        } else if let Some(interrupt) = interrupt {
            interrupt();
        }
        self.changed.notify_all();
    }

    /// Waits for `time`, or for a change after `version`.
    pub fn wait(&self, version: u64, time: Duration) {
        drop(wait_while(&self.changed, lock(&self.notes), Some(time), |notes| notes.version == version));
    }

    /// Waits for `time`, unless the process is on its way out and has something to say after `version`.
    pub fn pause(&self, version: u64, time: Duration) {
        let can_wait = |notes: &mut Notes| notes.version == version || (notes.ended.is_none() && !notes.is_signalled());
        drop(wait_while(&self.changed, lock(&self.notes), Some(time), can_wait));
    }
}

impl Notes {
    fn is_signalled(&self) -> bool {
        self.signalled_at.is_some_and(|at| at.elapsed() < STOPPING)
    }
}

/// A process that follows an entry twice runs a revision once both have it.
fn worse(a: EntryReport, b: EntryReport) -> EntryReport {
    let later = |a: Option<Fault>, b: Option<Fault>| a.into_iter().chain(b).max_by_key(|fault| fault.revision);
    EntryReport {
        revision: a.revision.min(b.revision),
        rejected: later(a.rejected, b.rejected),
        unhealthy: later(a.unhealthy, b.unhealthy),
        needs_restart: false,
    }
}

impl Listener for Board {
    fn hear(&self, notice: EndNotice) {
        let mut notes = lock(&self.notes);
        match notice {
            _ if notes.ended.is_some() => return,
            EndNotice::Stop => notes.signalled_at = Some(Instant::now()),
            EndNotice::Exit(status) if CLEAN_STATUSES.contains(&status) || notes.is_signalled() => {
                notes.ended = Some(Ending::Exited);
            }
            EndNotice::Exit(_) => notes.ended = Some(Ending::Crashed),
        }
        self.announce(notes);
    }

    fn finish(&self, deadline: Instant) {
        let notes = lock(&self.notes);
        let (version, left) = (notes.version, deadline.saturating_duration_since(Instant::now()));
        drop(wait_while(&self.changed, notes, Some(left), |notes| notes.sent < version));
    }
}

impl<F> Following<F> {
    /// `change` says whether it has changed the follower's report.
    pub fn update(&self, change: impl FnOnce(&F) -> bool) {
        if self.process == std::process::id() && change(&self.follower) {
            self.board.note_change();
        }
    }

    /// A process that takes a new value has outlived its signal, and may yet crash of that value.
    pub fn note_new_value(&self) {
        if self.process != std::process::id() {
            return;
        }
        let mut notes = lock(&self.board.notes);
        if notes.signalled_at.take_if(|at| at.elapsed() >= SIGNAL_DELAY).is_some() {
            self.board.announce(notes);
        }
    }

    /// Ends it. It may be called again.
    pub fn release(&self) {
        // In a forked child, the board and its lock are the parent's.
        if self.process != std::process::id() {
            return;
        }
        let mut notes = lock(&self.board.notes);
        if let Some(follower) = notes.followers.remove(&self.number) {
            notes.released.extend(follower.entries().into_iter().map(|(id, entry)| (id, (Instant::now(), entry))));
            self.board.announce(notes);
        }
    }
}

impl<F> Drop for Following<F> {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reporting::Subscribed;

    #[test]
    fn a_signal_excuses_no_crash_after_a_later_value() {
        for (takes_value, ending) in [(false, Ending::Exited), (true, Ending::Crashed)] {
            let board = Arc::new(Board::default());
            let following = board.add(Subscribed::new("http", 1, None));
            lock(&board.notes).signalled_at = Some(Instant::now() - SIGNAL_DELAY);
            if takes_value {
                following.note_new_value();
            }
            assert_eq!(board.summary().is_stopping, !takes_value);
            board.hear(EndNotice::Exit(1));
            assert_eq!(board.summary().ended, Some(ending));
        }
    }
}
