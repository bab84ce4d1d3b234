//! The user's own sources, after the first load: reloading, watching and closing them.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use crate::{Argument, HostTask, HostedConfig, Level, OwnSource, Progress, TaskRunner};
use dagstack_engine::live::{Batch, Loader, SourceIndex, Stamp};
use dagstack_values::{Result, Value};

#[derive(Default)]
pub(crate) struct OwnSources {
    sources: Vec<Registered>,
    /// The scheme and the id of each.
    pub secret_sources: Vec<(String, String)>,
}

struct Registered {
    index: SourceIndex,
    source: OwnSource,
    /// Counts the reports of its watch.
    reports: AtomicU64,
    /// On an event loop: how many of those the loads so far have not covered.
    uncovered: AtomicU64,
}

impl OwnSources {
    pub fn add(&mut self, index: SourceIndex, source: OwnSource) {
        self.sources.push(Registered { index, source, reports: AtomicU64::new(0), uncovered: AtomicU64::new(0) });
    }

    /// The tasks that stop the watches, and perhaps close everything, each with the id of its source.
    pub fn endings(&self, closes: bool) -> Vec<(HostTask, String)> {
        let watched = self.sources.iter().filter(|own| own.source.watchable);
        let mut endings: Vec<_> =
            watched.map(|own| (HostTask::UnwatchSource(own.index), own.source.id.clone())).collect();
        if closes {
            endings.extend(self.sources.iter().map(|own| (HostTask::CloseSource(own.index), own.source.id.clone())));
            let secret_sources = self.secret_sources.iter().cloned();
            endings.extend(secret_sources.map(|(scheme, id)| (HostTask::CloseSecretSource(scheme), id)));
        }
        endings
    }
}

/// Reads the outcome of [`HostTask::LoadSource`].
pub(crate) fn content_of(id: &str, outcome: Argument) -> Result<Value> {
    match outcome {
        Argument::Tree(tree) => Ok(tree.0.value),
        Argument::Handle(crate::Handle::Reader(reader)) => Ok(reader.unresolved()?.tree),
        Argument::Error(error) if error.source_id().is_none() => Err(error.with_source_id(id)),
        Argument::Error(error) => Err(error),
        other => Err(Loader::source_failed(id, &other.failure().unwrap_or_else(|| "it gave no tree".into()))),
    }
}

impl HostedConfig {
    /// Adds the sources from the one at `from` to a reload. A host that can block would run the loads in turn, so
    /// it is given them in turn, and each is dated from its own start.
    pub(crate) fn reload_own(self: Arc<Self>, mut batch: Batch, from: usize, runner: &dyn TaskRunner) -> Progress {
        let count = self.own.sources.len();
        if from == count || self.engine.is_closed() {
            return self.apply_reload(batch, runner);
        }
        let (until, began) = (if runner.can_block() { from + 1 } else { count }, Stamp::now());
        let tasks = self.own.sources[from..until].iter().map(|own| HostTask::LoadSource(own.index)).collect();
        Progress::after(tasks, move |outcomes, runner| {
            for (own, outcome) in self.own.sources[from..until].iter().zip(outcomes) {
                batch.offer_since(began, own.index, self.later_content(own, outcome));
            }
            self.reload_own(batch, until, runner)
        })
    }

    /// The positions of the sources that have a watch.
    pub(crate) fn watchable(&self) -> impl Iterator<Item = usize> {
        (0..self.own.sources.len()).filter(|at| self.own.sources[*at].source.watchable)
    }

    pub(crate) fn watch_own(self: Arc<Self>, at: usize) -> Progress {
        let (index, reports) = (self.own.sources[at].index, self.own.sources[at].reports.load(SeqCst));
        if self.engine.is_closed() {
            return Progress::FINISHED;
        }
        Progress::after_one(HostTask::WatchSource(index), move |outcome, runner| {
            let own = &self.own.sources[at];
            let has_failed = matches!(outcome, Argument::Error(_) | Argument::Thrown(_));
            self.engine.note_watch(index, has_failed);
            match outcome {
                _ if has_failed => self.offer(at, Stamp::now(), outcome, runner),
                _ if self.engine.is_closed() => {
                    return self.end_own(vec![(HostTask::UnwatchSource(index), own.source.id.clone())]);
                }
                // It may have changed between the load and now.
                _ if own.reports.load(SeqCst) == reports => return self.source_changed(index, None, runner),
                _ => {}
            }
            Progress::FINISHED
        })
    }

    /// Takes a report from a source's watch: its new tree, or else only that it must be loaded again.
    pub fn source_changed(
        self: Arc<Self>,
        index: SourceIndex,
        tree: Option<Argument>,
        runner: &dyn TaskRunner,
    ) -> Progress {
        let found = self.own.sources.iter().position(|own| own.index == index);
        let Some(at) = found.filter(|_| !self.engine.is_closed()) else { return Progress::FINISHED };
        let own = &self.own.sources[at];
        own.reports.fetch_add(1, SeqCst);
        match tree {
            Some(tree) => self.offer(at, Stamp::now(), tree, runner),
            // Nothing slows down the reports on an event loop, so those that come during a load share the next one.
            None if !runner.can_block() && own.uncovered.fetch_add(1, SeqCst) > 0 => {}
            None => return self.load_own(at),
        }
        Progress::FINISHED
    }

    fn load_own(self: Arc<Self>, at: usize) -> Progress {
        let (own, began) = (&self.own.sources[at], Stamp::now());
        let covered = own.uncovered.load(SeqCst);
        Progress::after_one(HostTask::LoadSource(own.index), move |outcome, runner| {
            self.offer(at, began, outcome, runner);
            let is_stale = self.own.sources[at].uncovered.fetch_sub(covered, SeqCst) > covered;
            if is_stale && !self.engine.is_closed() { self.load_own(at) } else { Progress::FINISHED }
        })
    }

    /// `began` keeps a slow load from undoing one that started later.
    fn offer(self: &Arc<Self>, at: usize, began: Stamp, outcome: Argument, runner: &dyn TaskRunner) {
        let own = &self.own.sources[at];
        self.engine.offer_since(began, own.index, self.later_content(own, outcome));
        self.apply_now_on_a_loop(runner);
    }

    /// After the first load, a source's failure may quote a secret that the configuration holds.
    fn later_content(&self, own: &Registered, outcome: Argument) -> Result<Value> {
        content_of(&own.source.id, outcome).map_err(|error| {
            let scrubber = self.reader().scrubber();
            error.map_messages(&|message| scrubber.scrub(message))
        })
    }

    /// Runs tasks that close sources. A failure is logged, so that the other sources close too.
    pub(crate) fn end_own(&self, endings: Vec<(HostTask, String)>) -> Progress {
        if endings.is_empty() {
            return Progress::FINISHED;
        }
        let (tasks, ids): (Vec<_>, Vec<_>) = endings.into_iter().unzip();
        let reader = self.reader();
        Progress::after(tasks, move |outcomes, runner| {
            for (why, id) in outcomes.into_iter().zip(ids).filter_map(|(outcome, id)| Some((outcome.failure()?, id))) {
                runner.log(Level::Error, format!("the source '{id}' could not be closed: {}", reader.scrub(&why)));
            }
            Progress::FINISHED
        })
    }
}
