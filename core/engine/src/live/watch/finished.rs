//! Reads the files for a reload or a refresh of secrets, and waits where the watcher would: for a writer, and for a
//! file that is empty or gone.

use std::{
    path::{Path, PathBuf},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use dagstack_values::{Reason, layer::Origin, local::file::File};

use super::{Activity, Events, GRACE, Inquirer, STEADY, events::SEES_WRITERS, layer_paths, time_was_set};
use crate::{
    live::{
        engine_state::{EngineState, Fetched, Plan, Stamp},
        layer_source::{Raw, Reading, is_same},
    },
    sync::lock,
};

/// After this, a file that has not come to rest fails the reload.
const LONGEST_WAIT: Duration = GRACE.saturating_add(STEADY);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default, PartialEq)]
enum Writer {
    #[default]
    Unseen,
    AtWork,
    Finished,
}

/// What the events so far say about one layer source's file.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::live) struct Seen {
    events: u64,
    writer: Writer,
}

impl Seen {
    pub fn note(&mut self, activity: Activity) {
        self.events += 1;
        self.writer = match activity {
            Activity::Writing => Writer::AtWork,
            Activity::Settled => Writer::Finished,
            Activity::Unseen => Writer::Unseen,
            Activity::Touched => self.writer,
        };
    }
}

/// Where a reload learns of writers.
#[derive(Default)]
pub(in crate::live) enum Lookout {
    #[default]
    Nowhere,
    Watcher(Inquirer),
    /// Without a watcher, the kernel queues the events from one reload to the next.
    Queue(Events, Vec<Seen>),
    Closed,
}

impl Lookout {
    /// By layer source. A layer source that is left out has had no events.
    fn look(&mut self, paths: &[(usize, PathBuf)]) -> Vec<Seen> {
        if SEES_WRITERS && matches!(self, Lookout::Nowhere) {
            *self = Lookout::Queue(Events::new().0, vec![Seen::default(); paths.last().map_or(0, |(at, _)| at + 1)]);
        }
        match self {
            Lookout::Watcher(inquirer) => inquirer.ask(),
            Lookout::Queue(events, seen) => {
                events.wait(Duration::ZERO).into_iter().for_each(|(at, _, activity)| seen[at].note(activity));
                // A swapped link leads through other directories. A failure leaves the writers unseen.
                let _ = events.arm(paths);
                seen.clone()
            }
            Lookout::Nowhere | Lookout::Closed => Vec::new(),
        }
    }
}

/// Files by their number.
pub(in crate::live) trait Files {
    /// `last` may be given back if the file is unchanged.
    fn read_again(&self, at: usize, last: &Reading) -> Reading;

    /// Where `reading` came from.
    fn place(&self, at: usize, reading: &Reading) -> (&Path, Origin);

    fn paths(&self) -> Vec<(usize, PathBuf)>;
}

impl Files for Plan {
    fn read_again(&self, at: usize, last: &Reading) -> Reading {
        self.layer_sources[at].read_file(last)
    }

    fn place(&self, at: usize, reading: &Reading) -> (&Path, Origin) {
        let files = self.layer_sources[at].files();
        let was_read = |file: &&File| reading.as_ref().is_some_and(|raw| raw.origin.id == file.origin.id);
        let file = files.iter().find(was_read).unwrap_or(&files[0]);
        (&file.path, file.origin.clone())
    }

    fn paths(&self) -> Vec<(usize, PathBuf)> {
        layer_paths(self)
    }
}

/// A file whose content is not the one that the engine state has.
struct Changed<'a> {
    at: usize,
    files: &'a dyn Files,
    known: Reading,
    reading: Reading,
    /// Taken just before the last read, which no write disturbed if the file counts as finished.
    stamp: Stamp,
    since: Instant,
}

impl Changed<'_> {
    fn read_again(&mut self) {
        self.stamp = Stamp::now();
        let reading = self.files.read_again(self.at, &self.reading);
        if !is_same(&reading, &self.reading) {
            (self.reading, self.since) = (reading, Instant::now());
        }
    }

    /// `before` and `after` are from either side of the last read.
    fn is_finished(&self, before: Seen, after: Seen) -> bool {
        // A file that cannot be read is rejected anyway.
        if is_same(&self.reading, &self.known) || self.reading.as_ref().is_some_and(|raw| raw.is_unreadable()) {
            return true;
        }
        let path = self.reading.is_some().then(|| self.files.place(self.at, &self.reading).0);
        let has_rested = |time| {
            let age = || path?.metadata().ok()?.modified().ok()?.elapsed().ok();
            self.since.elapsed() >= time || age().is_some_and(|age| age >= time)
        };
        match after.writer {
            _ if before != after => false,
            Writer::AtWork if !path.is_some_and(time_was_set) => false,
            _ if self.reading.as_ref().is_none_or(|raw| raw.is_blank) => has_rested(GRACE),
            Writer::Finished => true,
            Writer::AtWork | Writer::Unseen => has_rested(STEADY),
        }
    }

    fn refuse(&mut self) {
        let (_, origin) = self.files.place(self.at, &self.reading);
        let error = origin.fault(Reason::SourceUnavailable, "the file is still being written");
        self.reading = Raw::of(origin, Err(error));
    }
}

/// The reading of each layer source that is a file.
pub(in crate::live) fn read_finished(
    plan: &Plan,
    engine_state: &EngineState,
    lookout: &Mutex<Lookout>,
) -> Vec<Fetched> {
    let files = (0..plan.layer_sources.len()).filter(|at| !plan.layer_sources[*at].files().is_empty());
    read_when_finished(plan, files.map(|at| (at, engine_state.latest(at).reading.clone())), lookout)
}

/// The reading of each file in `known`, which gives their numbers and what they last held.
pub(in crate::live) fn read_when_finished(
    files: &dyn Files,
    known: impl Iterator<Item = (usize, Reading)>,
    lookout: &Mutex<Lookout>,
) -> Vec<Fetched> {
    let (mut readings, mut changed, began) = (Vec::new(), Vec::new(), Instant::now());
    for (at, known) in known {
        let stamp = Stamp::now();
        match files.read_again(at, &known) {
            reading if is_same(&reading, &known) => readings.push(Fetched { layer_source: at, stamp, reading }),
            reading => changed.push(Changed { at, files, known, reading, stamp, since: began }),
        }
    }
    if !changed.is_empty() {
        await_writers(&mut changed, &files.paths(), lookout);
    }
    readings.extend(changed.into_iter().map(|file| Fetched {
        layer_source: file.at,
        stamp: file.stamp,
        reading: file.reading,
    }));
    readings
}

fn await_writers(changed: &mut [Changed<'_>], paths: &[(usize, PathBuf)], lookout: &Mutex<Lookout>) {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        let is_last_look = Instant::now() >= deadline;
        let before = lock(lookout).look(paths);
        changed.iter_mut().for_each(Changed::read_again);
        let after = lock(lookout).look(paths);
        let is_unfinished = |file: &&mut Changed<'_>| {
            let [before, after] = [&before, &after].map(|seen| seen.get(file.at).copied().unwrap_or_default());
            !file.is_finished(before, after)
        };
        let mut unfinished = changed.iter_mut().filter(is_unfinished).peekable();
        if is_last_look || unfinished.peek().is_none() {
            return unfinished.for_each(Changed::refuse);
        }
        thread::sleep(TIME_BETWEEN_LOOKS);
    }
}
