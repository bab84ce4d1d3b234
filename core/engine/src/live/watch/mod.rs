//! Watches the files of one configuration, on one thread. It reads and parses them, and leaves the rest to the host.

mod chain;
#[cfg_attr(all(target_os = "linux", not(feature = "_notify")), path = "inotify.rs")]
#[cfg_attr(any(not(target_os = "linux"), feature = "_notify"), path = "notify.rs")]
mod events;
mod finished;

use std::{
    path::PathBuf,
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle, Thread},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
pub use events::{CHECK_INTERVAL, Events, Interrupter, time_was_set};
use finished::Seen;
pub(super) use finished::{Files, Lookout, read_finished, read_when_finished};

use super::{
    engine_state::{EngineState, Fetched, Plan, Stamp},
    layer_source::{Reading, is_same},
    pending_updates::PendingUpdates,
};
use crate::task::Worker;

/// Lets the steps of one save, or of one update to several files, arrive together.
pub const QUIET: Duration = Duration::from_millis(2);
/// How long a file must stay empty, absent or unreadable before that counts. Editors pass through all three.
pub const GRACE: Duration = Duration::from_secs(2);
/// How long a change that no event announced must stay the same, as its writer cannot be seen.
pub const STEADY: Duration = Duration::from_millis(500);

/// What an event says about a layer source's file.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(any(not(target_os = "linux"), feature = "_notify"), allow(dead_code))]
pub enum Activity {
    /// Bytes were written, and the writer has not closed the file.
    Writing,
    /// It was closed, replaced or removed.
    Settled,
    Touched,
    /// A writer may be at work with no event to show it: the directory is new, or events were lost.
    Unseen,
}

#[derive(Default)]
struct Watched {
    is_being_written: bool,
    last: Option<Activity>,
    is_announced: bool,
    due: Option<Instant>,
    /// What the last look found, if it must be found again to count.
    suspected: Option<Reading>,
}

/// What is watched. Each of its layer sources is read from one or more paths.
pub(super) trait Subject: Send + 'static {
    /// The newest reading that the host has taken.
    fn known(&self, layer_source: usize) -> Reading;

    fn read(&self, layer_source: usize) -> Reading;

    fn deliver(&self, batch: Vec<Fetched>);
}

struct Layers {
    plan: Arc<Plan>,
    engine_state: Arc<ArcSwap<EngineState>>,
    pending: Arc<PendingUpdates>,
}

impl Subject for Layers {
    fn known(&self, layer_source: usize) -> Reading {
        self.engine_state.load().latest(layer_source).reading.clone()
    }

    fn read(&self, layer_source: usize) -> Reading {
        self.plan.layer_sources[layer_source].read_file(&self.known(layer_source))
    }

    fn deliver(&self, batch: Vec<Fetched>) {
        self.pending.put(batch);
    }
}

struct Watcher {
    subject: Box<dyn Subject>,
    events: Events,
    paths: Vec<(usize, PathBuf)>,
    layer_sources: Vec<Watched>,
    seen: Vec<Seen>,
    questions: Receiver<Sender<Vec<Seen>>>,
}

/// Asks the watcher's thread what it has seen of the writers.
#[derive(Clone)]
pub(super) struct Inquirer {
    questions: Sender<Sender<Vec<Seen>>>,
    interrupter: Arc<Interrupter>,
    thread: Thread,
}

impl Inquirer {
    /// The answer is empty once the watcher has stopped.
    fn ask(&self) -> Vec<Seen> {
        let (question, answer) = mpsc::channel();
        let _ = self.questions.send(question);
        self.wake();
        answer.recv().unwrap_or_default()
    }

    fn wake(&self) {
        self.interrupter.interrupt();
        self.thread.unpark();
    }
}

struct Handle {
    stop: Arc<AtomicBool>,
    inquirer: Inquirer,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

impl Drop for Handle {
    fn drop(&mut self) {
        // After a fork that the host did not report, the thread and the descriptor that wakes it are the parent's.
        if self.process != process::id() {
            return std::mem::forget(self.thread.take());
        }
        self.stop.store(true, SeqCst);
        self.inquirer.wake();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn layer_paths(plan: &Plan) -> Vec<(usize, PathBuf)> {
    let layer_sources = plan.layer_sources.iter().enumerate();
    layer_sources
        .flat_map(|(at, layer_source)| layer_source.files().iter().map(move |file| (at, file.path.clone())))
        .collect()
}

pub(super) fn start_layers(
    plan: Arc<Plan>,
    engine_state: Arc<ArcSwap<EngineState>>,
    pending: Arc<PendingUpdates>,
) -> (Option<(Worker, Lookout)>, Option<String>) {
    let paths = layer_paths(&plan);
    start(Layers { plan, engine_state, pending }, paths)
}

/// Every write after this returns is seen. The text is a warning, if watching is slower than it should be.
pub(super) fn start(
    subject: impl Subject,
    paths: Vec<(usize, PathBuf)>,
) -> (Option<(Worker, Lookout)>, Option<String>) {
    let (handle, warning) = spawn(subject, paths);
    let with_lookout = |handle: Handle| {
        let lookout = Lookout::Watcher(handle.inquirer.clone());
        (Box::new(handle) as Worker, lookout)
    };
    (handle.map(with_lookout), warning)
}

fn spawn(subject: impl Subject, paths: Vec<(usize, PathBuf)>) -> (Option<Handle>, Option<String>) {
    let (mut events, interrupter) = Events::new();
    let warning = events.arm(&paths).err().map(|error| {
        format!(
            "file notifications are not available ({error}), so files are checked every {} s",
            CHECK_INTERVAL.as_secs()
        )
    });
    let layer_sources: Vec<_> = (0..paths.last().map_or(0, |(at, _)| at + 1)).map(|_| Watched::default()).collect();
    let (seen, (asking, questions)) = (vec![Seen::default(); layer_sources.len()], mpsc::channel());
    let watcher = Watcher { subject: Box::new(subject), events, paths, layer_sources, seen, questions };
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    match thread::Builder::new().name("dagstack-watch".into()).spawn(move || watcher.run(&stopped)) {
        Ok(thread) => {
            let inquirer =
                Inquirer { questions: asking, interrupter: Arc::new(interrupter), thread: thread.thread().clone() };
            (Some(Handle { stop, inquirer, thread: Some(thread), process: process::id() }), warning)
        }
        Err(error) => (None, Some(format!("files are not watched, as no thread could be started: {error}"))),
    }
}

impl Watcher {
    fn run(mut self, stop: &AtomicBool) {
        // The first check finds what changed between the load and now.
        let mut next_check = Instant::now();
        while !stop.load(SeqCst) {
            if let Ok(question) = self.questions.try_recv() {
                self.listen(Duration::ZERO);
                let _ = question.send(self.seen.clone());
                continue;
            }
            let now = Instant::now();
            if next_check <= now {
                next_check = now + CHECK_INTERVAL;
                for (at, path) in &self.paths {
                    if self.layer_sources[*at].last == Some(Activity::Writing) && time_was_set(path) {
                        self.layer_sources[*at] = Watched::default();
                    }
                    self.layer_sources[*at].due.get_or_insert(now);
                }
            }
            match self.ready().filter_map(|(_, layer_source)| layer_source.due).min() {
                Some(due) if due <= now => self.look(now),
                due => drop(self.listen(due.map_or(next_check, |due| due.min(next_check)) - now)),
            }
        }
    }

    fn ready(&self) -> impl Iterator<Item = (usize, &Watched)> {
        self.layer_sources.iter().enumerate().filter(|(_, layer_source)| !layer_source.is_being_written)
    }

    /// Gives the layer sources that had events.
    fn listen(&mut self, timeout: Duration) -> Vec<usize> {
        let events: Vec<_> = self.events.wait(timeout).into_iter().map(|(at, _, activity)| (at, activity)).collect();
        let due = Some(Instant::now() + QUIET);
        for (at, activity) in &events {
            self.seen[*at].note(*activity);
            let layer_source = &mut self.layer_sources[*at];
            let is_being_written =
                *activity == Activity::Writing || (*activity == Activity::Touched && layer_source.is_being_written);
            let is_announced = *activity != Activity::Unseen;
            *layer_source = Watched { is_being_written, last: Some(*activity), is_announced, due, suspected: None };
        }
        events.into_iter().map(|(at, _)| at).collect()
    }

    fn look(&mut self, now: Instant) {
        // A swapped link leads through other directories. A failure here leaves the periodic check.
        let _ = self.events.arm(&self.paths);
        let stamp = Stamp::now();
        // Files that had events at nearly the same time are read together.
        let is_due =
            |layer_source: &Watched| layer_source.due.is_some_and(|due| due <= now || layer_source.suspected.is_none());
        let due = self.ready().filter(|(_, layer_source)| is_due(layer_source));
        let read: Vec<_> = due.map(|(at, _)| (at, self.subject.read(at))).collect();

        // The kernel queues an event with each write, so a file that has none now was whole when it was read.
        let disturbed = self.listen(Duration::ZERO);
        // All files get the same time, so that those which changed together are confirmed together.
        let finished = Instant::now();
        let mut batch = Vec::new();
        for (at, reading) in read.into_iter().filter(|(at, _)| !disturbed.contains(at)) {
            let layer_source = std::mem::take(&mut self.layer_sources[at]);
            let is_new = !is_same(&reading, &self.subject.known(at));
            let is_confirmed = layer_source.suspected.is_some_and(|suspected| is_same(&suspected, &reading));
            let is_gone = reading.as_ref().is_none_or(|raw| raw.is_blank || raw.is_unreadable());
            if is_new && !is_confirmed && (is_gone || !layer_source.is_announced) {
                let due = Some(finished + if is_gone { GRACE } else { STEADY });
                self.layer_sources[at] = Watched { due, suspected: Some(reading), ..Watched::default() };
            } else if is_new || layer_source.is_announced {
                // Even the known content is sent, to supersede any that the host has not yet taken.
                batch.push(Fetched { layer_source: at, stamp, reading });
            }
        }
        if !batch.is_empty() {
            self.subject.deliver(batch);
        }
    }
}
