//! Reads the files for a reload, and waits where the watcher would: for a writer, and for a file that is empty or gone.

use std::{
    path::PathBuf,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use dagstack_values::Reason;

use super::{Activity, Events, GRACE, Inquirer, STEADY, layer_paths, time_was_set};
use crate::{
    live::{
        engine_state::{EngineState, Fetched, Plan, Stamp},
        layer_source::{LayerSource, Raw, Reading, is_same},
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
        if let Lookout::Nowhere = self {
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

/// A file whose content is not the one that the engine state has.
struct Changed<'a> {
    at: usize,
    layer_source: &'a LayerSource,
    known: &'a Reading,
    reading: Reading,
    /// Taken just before the last read, which no write disturbed if the file counts as finished.
    stamp: Stamp,
    since: Instant,
}

impl Changed<'_> {
    fn read_again(&mut self) {
        self.stamp = Stamp::now();
        let reading = self.layer_source.read_file(&self.reading);
        if !is_same(&reading, &self.reading) {
            (self.reading, self.since) = (reading, Instant::now());
        }
    }

    /// `before` and `after` are from either side of the last read.
    fn is_finished(&self, before: Seen, after: Seen) -> bool {
        // A file that cannot be read is rejected anyway.
        if is_same(&self.reading, self.known) || self.reading.as_ref().is_some_and(|raw| raw.is_unreadable()) {
            return true;
        }
        let origin = self.reading.as_ref().map(|raw| &raw.origin.id);
        let path = self.layer_source.files().iter().find(|file| Some(&file.origin.id) == origin).map(|file| &file.path);
        let has_rested = |time| {
            let age = || path?.metadata().ok()?.modified().ok()?.elapsed().ok();
            self.since.elapsed() >= time || age().is_some_and(|age| age >= time)
        };
        match after.writer {
            _ if before != after => false,
            Writer::AtWork if !path.is_some_and(|path| time_was_set(path)) => false,
            _ if self.reading.as_ref().is_none_or(|raw| raw.is_blank) => has_rested(GRACE),
            Writer::Finished => true,
            Writer::AtWork | Writer::Unseen => has_rested(STEADY),
        }
    }

    fn refuse(&mut self) {
        let origin = self.reading.as_ref().map_or(&self.layer_source.files()[0].origin, |raw| &raw.origin);
        let error = origin.fault(Reason::SourceUnavailable, "the file is still being written");
        self.reading = Raw::of(origin.clone(), Err(error));
    }
}

/// The reading of each layer source that is a file.
pub(in crate::live) fn read_finished(
    plan: &Plan,
    engine_state: &EngineState,
    lookout: &Mutex<Lookout>,
) -> Vec<Fetched> {
    let (mut readings, mut changed, began) = (Vec::new(), Vec::new(), Instant::now());
    for (at, layer_source) in
        plan.layer_sources.iter().enumerate().filter(|(_, layer_source)| !layer_source.files().is_empty())
    {
        let (known, stamp) = (&engine_state.latest(at).reading, Stamp::now());
        match layer_source.read_file(known) {
            reading if is_same(&reading, known) => readings.push(Fetched { layer_source: at, stamp, reading }),
            reading => changed.push(Changed { at, layer_source, known, reading, stamp, since: began }),
        }
    }
    if !changed.is_empty() {
        await_writers(&mut changed, &layer_paths(plan), lookout);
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
