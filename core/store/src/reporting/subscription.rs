//! What a subscriber runs of its entry. It has accepted a revision once its callback has returned.

use std::sync::Mutex;

use dagstack_engine::sync::lock;
use dagstack_values::{Value, mask::Scrubber};

use super::board::{Follower, Read};
use crate::{
    StoreError, StoreEvent,
    fleet::report::{EntryReport, Fault},
};

/// The failure's own words are left out, since they often quote the value.
pub(super) const CALLBACK_FAILED: &str = "a subscriber's callback failed";

pub(crate) struct Subscribed {
    id: String,
    progress: Mutex<Progress>,
}

#[derive(Clone, Default)]
struct Progress {
    report: EntryReport,
    /// The revision that the events follow, until the first has come.
    start: Option<u64>,
    /// The revision that the callback is busy with.
    handling: Option<u64>,
    has_callback_failed: bool,
    /// The value that the program was given last, and the one before.
    values: [Value; 2],
}

/// Each of these says whether the report has changed.
impl Subscribed {
    pub(super) fn new(id: &str, revision: u64, read: Option<Read>) -> Subscribed {
        let report = EntryReport { revision, ..EntryReport::default() };
        let progress = Mutex::new(Progress { report, start: Some(revision), ..Progress::default() });
        let subscribed = Subscribed { id: id.into(), progress };
        read.inspect(|read| _ = subscribed.note_read(id, read));
        subscribed
    }

    /// A forked child runs what its parent did. The parent's lock may be held for ever.
    pub fn inherit(&self, parent: &Subscribed) -> bool {
        let inherited = parent.progress.try_lock().map(|progress| Progress { handling: None, ..progress.clone() });
        inherited.map(|inherited| *lock(&self.progress) = inherited).is_ok()
    }

    pub fn cannot_read(&self, revision: u64, error: &StoreError) -> bool {
        let mut progress = lock(&self.progress);
        (progress.start, progress.report.rejected) = (None, Fault::new(revision, &error.to_string()));
        true
    }

    /// A revision of which the callback is not told fares as the last one that it was told of.
    pub fn pass_over(&self, revision: u64) -> bool {
        lock(&self.progress).settle(revision);
        true
    }

    pub fn begin(&self, event: &StoreEvent) -> bool {
        let mut progress = lock(&self.progress);
        (progress.start, progress.handling) = (None, Some(event.revision));
        progress.values = [event.new_value.clone(), event.old_value.clone()];
        event.old_value != event.new_value && progress.report.unhealthy.take().is_some()
    }

    pub fn finish(&self, has_failed: bool) -> bool {
        let mut progress = lock(&self.progress);
        let Some(revision) = progress.handling.take() else { return false };
        progress.has_callback_failed = has_failed;
        progress.settle(revision);
        true
    }
}

impl Progress {
    fn settle(&mut self, revision: u64) {
        self.start = None;
        if self.has_callback_failed {
            self.report.rejected = Fault::new(revision, CALLBACK_FAILED);
        } else {
            (self.report.revision, self.report.rejected) = (revision, None);
        }
    }
}

impl Follower for Subscribed {
    fn entries(&self) -> Vec<(String, EntryReport)> {
        vec![(self.id.clone(), lock(&self.progress).report.clone())]
    }

    fn set_unhealthy(&self, reason: Option<&str>) {
        let mut progress = lock(&self.progress);
        let revision = progress.handling.unwrap_or(progress.report.revision);
        progress.report.unhealthy = reason.and_then(|reason| Fault::new(revision, reason));
    }

    fn scrubber(&self) -> Scrubber {
        let [new, old] = lock(&self.progress).values.clone();
        Scrubber::for_secret(&new).and(Scrubber::for_secret(&old))
    }

    fn note_read(&self, id: &str, read: &Read) -> bool {
        let mut progress = lock(&self.progress);
        // A later revision is the callback's to judge.
        if id != self.id || progress.start.is_none_or(|start| read.revision > start) {
            return false;
        }
        let report = EntryReport { unhealthy: progress.report.unhealthy.clone(), ..read.report.clone() };
        progress.values[0] = read.value.clone();
        std::mem::replace(&mut progress.report, report) != progress.report
    }
}
