//! The live configuration that a binding holds.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::SystemTime,
};

use arc_swap::ArcSwap;
use dagstack_values::{Error, Reader, Reason, Result, Value, state::State};

use super::{
    Edit, Host, Notice, Restore, SourceIndex, SourceStatus, Wanted,
    changes::Change,
    engine_state::{EngineState, Fetched, Plan, Stamp},
    layer_source::{Feed, LayerSource, Raw},
    monitoring::ChangeCounts,
    overlay,
    runtime::Runtime,
    secrets::Provider,
    subscriber_queue::SubscriberQueue,
    transaction::{Cause, Input, Transaction},
    validation::Validating,
    watch,
};
use crate::{sync::lock, task::side_by_side};

/// Cheap to clone. It closes when the last clone is dropped.
#[derive(Clone)]
pub struct Engine {
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    pub plan: Arc<Plan>,
    pub engine_state: Arc<ArcSwap<EngineState>>,
    /// A copy of the current version, which saves readers one pointer hop.
    current: Arc<ArcSwap<State>>,
    pub runtime: ArcSwap<Runtime>,
    /// Whether files and the user's own sources are watched. Remote sources are followed from the load.
    pub is_watching: Arc<AtomicBool>,
    is_closed: AtomicBool,
}

/// What a reload has read so far.
pub struct Batch {
    plan: Arc<Plan>,
    input: Input,
}

/// How a transaction ended.
pub(super) enum Step {
    Done(Restore),
    /// A reload must wait for these secrets.
    Wants(Wanted),
}

impl Batch {
    /// Adds what the host got from one of its own sources, by a load that started at `began`. What a watch read before
    /// then cannot undo it. A source that is left out keeps its content.
    pub fn offer_since(&mut self, began: Stamp, source: SourceIndex, tree: Result<Value>) {
        if let Some(offered) = offered(&self.plan, source, tree, began) {
            self.input.fetched.retain(|fetched| fetched.layer_source != offered.layer_source);
            self.input.fetched.push(offered);
        }
    }

    /// Adds the secrets that [`Engine::try_reload`] wanted, once they have been fetched.
    pub fn supply(&mut self, answered: Wanted) {
        self.input.answers.push(answered);
    }
}

fn offered(plan: &Plan, source: SourceIndex, tree: Result<Value>, stamp: Stamp) -> Option<Fetched> {
    let layer_source = plan.layer_source_of(source)?;
    let Feed::Tree { origin, .. } = &plan.layer_sources[layer_source].feed else { return None };
    Some(Fetched { layer_source, stamp, reading: Raw::of_tree(origin, tree) })
}

impl Engine {
    pub(super) fn new(plan: Plan, engine_state: EngineState) -> Engine {
        let shared = Shared {
            plan: Arc::new(plan),
            current: Arc::new(ArcSwap::new(engine_state.accepted.state.clone())),
            engine_state: Arc::new(ArcSwap::from_pointee(engine_state)),
            runtime: ArcSwap::default(),
            is_watching: Arc::default(),
            is_closed: AtomicBool::new(false),
        };
        Engine { shared: Arc::new(shared) }
    }

    /// A reader that follows every change.
    pub fn reader(&self) -> Reader {
        Reader::live(self.shared.current.clone())
    }

    /// Starts the watching that is due from the load. The host calls it once, when it can answer notices.
    pub fn start(&self, host: &dyn Host) {
        self.keep_caches(host);
        self.follow(host, true);
        if self.shared.plan.watch == Some(true) {
            self.watch(host);
        }
        self.refresh_in_background(host);
    }

    /// The first half of a reload: reads the built-in sources. It calls no host code, so any thread can run it.
    pub fn fetch(&self) -> Batch {
        let (plan, stamp) = (&self.shared.plan, Stamp::now());
        let engine_state = self.shared.engine_state.load_full();
        let remotes: Vec<_> =
            plan.remotes().filter(|_| !self.is_closed()).map(|(at, remote)| (at, remote, OnceLock::new())).collect();
        side_by_side(&remotes, |(at, remote, readings)| drop(readings.set(remote.reload(&engine_state, *at))));
        let files = watch::read_finished(plan, &engine_state, &self.shared.runtime.load().lookout.get());
        let others = plan.layer_sources.iter().enumerate();
        let others =
            others.filter(|(_, layer_source)| matches!(layer_source.feed, Feed::Variables(_) | Feed::Tree { .. }));
        let others = others.map(|(layer_source, _)| Fetched {
            layer_source,
            stamp,
            reading: engine_state.latest(layer_source).reading.clone(),
        });
        let mut fetched: Vec<_> = others.chain(files).collect();
        fetched.extend(remotes.into_iter().filter_map(|(.., readings)| readings.into_inner()).flatten());
        fetched.sort_by_key(|fetched| fetched.layer_source);
        Batch { plan: plan.clone(), input: Input { fetched, answers: Vec::new() } }
    }

    /// The second half: applies the batch, with the variables as they are now. If it gives secrets to fetch first, the
    /// caller [supplies](Batch::supply) them and calls again.
    ///
    /// # Errors
    /// `reload_rejected`, with its [cause](Error::cause).
    pub fn try_reload(&self, batch: &mut Batch, host: &dyn Host) -> Result<Option<Wanted>> {
        Ok(match self.transact(Cause::Reload, &mut batch.input, &[], host)? {
            Step::Done(_) => None,
            Step::Wants(wanted) => Some(wanted),
        })
    }

    /// Changes the overlay, in one transaction, and gives what would undo it.
    pub fn edit(&self, edits: &[Edit], host: &dyn Host) -> Result<Restore> {
        let cause = if matches!(edits, [Edit::Restore(_)]) { Cause::Restore } else { Cause::Overlay };
        self.edit_for(cause, edits, host)
    }

    /// The same for edits that are going to be undone.
    pub fn begin_override(&self, edits: &[Edit], host: &dyn Host) -> Result<Restore> {
        self.edit_for(Cause::Override, edits, host)
    }

    fn edit_for(&self, cause: Cause, edits: &[Edit], host: &dyn Host) -> Result<Restore> {
        match self.transact(cause, &mut Input::default(), edits, host)? {
            Step::Done(undo) => Ok(undo),
            Step::Wants(_) => unreachable!("only a reload waits for secrets"),
        }
    }

    /// Takes new content, or a failure, from the watch of a user's own source, and wakes the host. A load that started
    /// at `began` cannot undo a later load or reload.
    pub fn offer_since(&self, began: Stamp, source: SourceIndex, tree: Result<Value>) {
        let fetched = offered(&self.shared.plan, source, tree, began);
        self.shared.runtime.load().pending.put(fetched.into_iter().collect());
    }

    /// Takes the outcome of starting the watch of a user's source, for [`status`](Self::status).
    pub fn note_watch(&self, source: SourceIndex, has_failed: bool) {
        let plan = &self.shared.plan;
        let feed = plan.layer_source_of(source).map(|at| &plan.layer_sources[at].feed);
        if let Some(Feed::Tree { watch_has_failed, .. }) = feed {
            watch_has_failed.store(has_failed, SeqCst);
        }
    }

    /// Blocks until there is something for [`apply_watched`](Self::apply_watched); `false` once closed.
    pub fn wait(&self) -> bool {
        let pending = self.shared.runtime.load().pending.clone();
        pending.wait()
    }

    /// For a host that cannot block in [`wait`](Self::wait). `waker` runs on any thread, and must not call the engine.
    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        self.shared.runtime.load().pending.set_waker(Box::new(waker));
    }

    /// Applies what the watchers have read. A rejection is a warning.
    pub fn apply_watched(&self, host: &dyn Host) {
        let mut updates = self.shared.runtime.load().pending.take();
        updates.warnings.into_iter().for_each(|warning| host.notify(Notice::Warning(warning)));
        (0..updates.requests).for_each(|_| host.notify(Notice::ResolveSecrets));
        if !updates.input.is_empty() {
            // It fails only once closed.
            let _ = self.transact(Cause::Watcher, &mut updates.input, &[], host);
        }
    }

    /// The health of each source, lowest priority first, and then of each secret source that is in use.
    pub fn status(&self) -> Vec<SourceStatus> {
        self.status_of(&self.shared.engine_state.load()).into_iter().map(|(status, _)| status).collect()
    }

    pub(super) fn status_of(&self, engine_state: &EngineState) -> Vec<(SourceStatus, ChangeCounts)> {
        let plan = &self.shared.plan;
        let is_watching = self.shared.is_watching.load(SeqCst) && !self.is_closed();
        let mut status = engine_state.status(plan, |layer_source| match &layer_source.feed {
            Feed::Remote(_) => self.is_following() && !self.is_closed(),
            Feed::Tree { watch_has_failed, .. } if watch_has_failed.load(SeqCst) => false,
            _ => is_watching && layer_source.is_watchable(),
        });
        let is_watched = |provider: &Provider| is_watching && matches!(provider, Provider::BuiltIn(_));
        status.extend(engine_state.secrets.status(&plan.providers, &engine_state.accepted, is_watched));
        status
    }

    /// Stops the engine's threads and ends every subscription. Reads go on, with the last values.
    pub fn close(&self) {
        self.shared.close();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed.load(SeqCst)
    }

    /// To be called in a forked child, before anything else. It starts the threads again.
    pub fn after_fork(&self, host: &dyn Host) {
        let parent = self.shared.runtime.swap(Arc::default());
        let engine_state = self.shared.engine_state.load_full();
        self.shared.current.store(engine_state.accepted.state.clone());
        engine_state.publish_flags();
        let mut notices = vec![Notice::Published];
        let runtime = self.shared.runtime.load();
        for subscriber in engine_state.subscribers.iter().filter(|_| !self.is_closed()) {
            let queue = SubscriberQueue::new(subscriber.clone());
            if let Ok(inherited) = parent.queues.try_lock()
                && inherited.get(&subscriber.id).is_some_and(|inherited| queue.inherit(inherited))
            {
                notices.push(Notice::Deliver(subscriber.id));
            }
            lock(&runtime.queues).insert(subscriber.id, Arc::new(queue));
        }
        // Its threads do not exist here, and its locks may be held for ever.
        std::mem::forget(parent);
        notices.into_iter().for_each(|notice| host.notify(notice));
        self.follow(host, false);
        if self.shared.is_watching.swap(false, SeqCst) {
            self.watch(host);
        }
        self.refresh_in_background(host);
    }

    /// Starts watching unless that has been done, and says whether anything is watched.
    pub(super) fn watch(&self, host: &dyn Host) -> bool {
        let Shared { plan, engine_state, runtime, is_watching, .. } = &*self.shared;
        let is_watchable =
            plan.layer_sources.iter().any(LayerSource::is_watchable) || plan.providers.backends().next().is_some();
        if plan.watch == Some(false) || !is_watchable {
            return false;
        }
        let runtime = runtime.load();
        let mut workers = lock(&runtime.workers);
        if self.is_closed() || is_watching.swap(true, SeqCst) {
            return true;
        }
        let mut notices = vec![Notice::WatchOwnSources];
        if plan.layer_sources.iter().any(|layer_source| !layer_source.files().is_empty()) {
            let (watcher, warning) = watch::start_layers(plan.clone(), engine_state.clone(), runtime.pending.clone());
            if let Some((watcher, lookout)) = watcher {
                workers.push(watcher);
                *lock(&runtime.lookout.get()) = lookout;
            }
            notices.extend(warning.map(Notice::Warning));
        }
        drop(workers);
        self.start_waiting(host);
        notices.into_iter().for_each(|notice| host.notify(notice));
        self.settled(host);
        self.refresh_in_background(host);
        true
    }

    pub(super) fn start_waiting(&self, host: &dyn Host) {
        if !self.shared.runtime.load().is_waited_for.swap(true, SeqCst) {
            host.notify(Notice::StartWaiting);
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.is_closed() {
            Err(Error::new(Reason::ReloadRejected, "", "the configuration is closed"))
        } else {
            Ok(())
        }
    }

    /// Validators run with no lock held. If another change gets in first, this one starts over.
    pub(super) fn transact(&self, cause: Cause, input: &mut Input, edits: &[Edit], host: &dyn Host) -> Result<Step> {
        self.apply_missed(input, host);
        let (plan, host) = (&self.shared.plan, &Validating::new(self, host));
        loop {
            self.check_open()?;
            let before = self.settled(host);
            let overlay::Edited { overlay, undos, restore } = overlay::edited(plan, &before, edits)?;
            let (missing, rotations) = Default::default();
            let mends = cause == Cause::Overlay && !before.undos.has_any();
            let transaction = Transaction {
                plan,
                host,
                engine_state: EngineState::clone(&before),
                overlay,
                missing,
                rotations,
                mends,
            };
            let mut decision = transaction.decide(cause, input);
            if let Some(wanted) = decision.wanted {
                if cause == Cause::Reload && !wanted.is_complete() {
                    return Ok(Step::Wants(wanted));
                }
                // What is still unanswered is fetched in the background, and its change is held until then.
                input.answers.push(wanted);
                continue;
            }
            if decision.result.is_ok() {
                decision.engine_state.undos = undos;
            }
            let has_other_secrets = !decision.engine_state.secrets.is_shared_with(&before.secrets);
            if let Some(notices) = self.publish(&before, decision.engine_state) {
                lock(&self.shared.runtime.load().observers).iter().for_each(|observer| observer(None));
                let warnings = decision.warnings.into_iter().map(Notice::Warning);
                notices.into_iter().chain(warnings).for_each(|notice| host.notify(notice));
                if has_other_secrets {
                    self.refresh_in_background(host);
                }
                self.keep_caches(host);
                self.report_staleness(host);
                return decision.result.map(|()| Step::Done(restore));
            }
        }
    }

    /// `None` if the engine state is no longer `before`, or if the change comes too late.
    pub(super) fn publish(&self, before: &Arc<EngineState>, next: EngineState) -> Option<Vec<Notice>> {
        let (old, new) = (before.accepted.state.clone(), next.accepted.state.clone());
        let valid = before.subscribers.iter().zip(next.subscribers.iter()).filter(|(_, it)| it.last_valid.is_none());
        let told: Vec<_> = valid.map(|(subscriber, _)| subscriber).filter(|it| it.sees_change(&old, &new)).collect();
        let runtime = self.shared.runtime.load();
        let queues = lock(&runtime.queues);
        if !Arc::ptr_eq(before, &self.shared.engine_state.load()) || (self.is_closed() && old.version != new.version) {
            return None;
        }
        let next = Arc::new(next);
        self.shared.engine_state.store(next.clone());
        if Arc::ptr_eq(&old, &new) {
            return Some(Vec::new());
        }
        next.publish_flags();
        self.shared.current.store(new.clone());
        let timestamp = SystemTime::now();
        let notices = told.iter().filter_map(|told| {
            let old = told.last_valid.as_ref().unwrap_or(&old).clone();
            queues.get(&told.id)?.post(Change { old, new: new.clone(), timestamp })
        });
        Some([Notice::Published].into_iter().chain(notices).collect())
    }
}

impl Shared {
    fn close(&self) {
        let runtime = self.runtime.load_full();
        // A child that was forked in the middle of a close may have inherited that close's locks.
        if !self.is_closed.swap(true, SeqCst) || runtime.process.is_current() {
            runtime.stop();
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.runtime.load().is_waited_for.load(SeqCst) {
            self.close();
        }
    }
}
