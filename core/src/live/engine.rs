//! The live configuration that a binding holds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::SystemTime,
};

use arc_swap::ArcSwap;

use super::{
    Edit, Host, Notice, Restore, SourceIndex, SourceStatus,
    changes::Change,
    ledger::{Fetched, Ledger, Plan, Stamp},
    mailbox::Mailbox,
    overlay,
    runtime::Runtime,
    slot::{Feed, Raw, Slot},
    transaction::{Cause, Transaction},
    watch,
};
use crate::{Error, Reader, Reason, Result, Value, state::State, sync::lock};

/// Cheap to clone. It closes when the last clone is dropped.
#[derive(Clone)]
pub struct Engine {
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    plan: Arc<Plan>,
    pub ledger: Arc<ArcSwap<Ledger>>,
    /// The ledger's state again, one step closer for readers.
    current: Arc<ArcSwap<State>>,
    pub runtime: ArcSwap<Runtime>,
    is_watching: AtomicBool,
    is_closed: AtomicBool,
}

/// What a reload has read so far.
pub struct Batch {
    plan: Arc<Plan>,
    stamp: Stamp,
    fetched: Vec<Fetched>,
}

impl Batch {
    /// Adds what the host got from one of its own sources. A source that is left out keeps its content.
    pub fn offer(&mut self, source: SourceIndex, tree: Result<Value>) {
        if let Some(offered) = offered(&self.plan, source, tree, self.stamp) {
            self.fetched.retain(|fetched| fetched.slot != offered.slot);
            self.fetched.push(offered);
        }
    }
}

fn offered(plan: &Plan, source: SourceIndex, tree: Result<Value>, stamp: Stamp) -> Option<Fetched> {
    let slot = plan.slot_of(source)?;
    let Feed::Tree { origin, .. } = &plan.slots[slot].feed else { return None };
    Some(Fetched { slot, stamp, reading: Raw::of_tree(origin, tree) })
}

impl Engine {
    pub(super) fn new(plan: Plan, ledger: Ledger) -> Engine {
        let shared = Shared {
            plan: Arc::new(plan),
            current: Arc::new(ArcSwap::new(ledger.accepted.state.clone())),
            ledger: Arc::new(ArcSwap::from_pointee(ledger)),
            runtime: ArcSwap::default(),
            is_watching: AtomicBool::new(false),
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
        if self.shared.plan.watch == Some(true) {
            self.watch(host);
        }
    }

    /// The first half of a reload: reads the built-in sources. It calls no host code, so any thread can run it.
    pub fn fetch(&self) -> Batch {
        let stamp = Stamp::now();
        let ledger = self.shared.ledger.load_full();
        let fetched = self.shared.plan.slots.iter().enumerate().map(|(at, slot)| {
            let known = &ledger.latest(at).reading;
            let reading = if slot.files().is_empty() { known.clone() } else { slot.read_file(known) };
            Fetched { slot: at, stamp, reading }
        });
        Batch { plan: self.shared.plan.clone(), stamp, fetched: fetched.collect() }
    }

    /// The second half: applies the batch, with the variables as they are now.
    ///
    /// # Errors
    /// `reload_rejected`, with its [cause](Error::cause).
    pub fn reload(&self, mut batch: Batch, host: &dyn Host) -> Result<()> {
        for fetched in &mut batch.fetched {
            if let Slot { source, feed: Feed::Variables(variables), .. } = &self.shared.plan.slots[fetched.slot] {
                fetched.reading = Raw::of(variables.origin(), variables.read(host.environment(*source)));
            }
        }
        self.transact(Cause::Reload, &batch.fetched, &[], host).map(drop)
    }

    /// Changes the overlay, in one transaction, and gives what would undo it.
    pub fn edit(&self, edits: &[Edit], host: &dyn Host) -> Result<Restore> {
        self.transact(Cause::Overlay, &[], edits, host)
    }

    /// Takes new content, or a failure, from the watch of a user's own source, and wakes the host.
    pub fn offer(&self, source: SourceIndex, tree: Result<Value>) {
        let fetched = offered(&self.shared.plan, source, tree, Stamp::now());
        self.shared.runtime.load().inbox.put(fetched.into_iter().collect());
    }

    /// Blocks until there is something for [`apply_watched`](Self::apply_watched); `false` once closed.
    pub fn wait(&self) -> bool {
        let inbox = self.shared.runtime.load().inbox.clone();
        inbox.wait()
    }

    /// For a host that cannot block in [`wait`](Self::wait). `waker` runs on any thread, and must not call the engine.
    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        self.shared.runtime.load().inbox.set_waker(Box::new(waker));
    }

    /// Applies what the watchers have read. A rejection is a warning.
    pub fn apply_watched(&self, host: &dyn Host) {
        let fetched = self.shared.runtime.load().inbox.take();
        if !fetched.is_empty() {
            // It fails only once closed.
            let _ = self.transact(Cause::Watcher, &fetched, &[], host);
        }
    }

    /// The health of each source, lowest priority first.
    pub fn status(&self) -> Vec<SourceStatus> {
        let is_watching = self.shared.is_watching.load(SeqCst) && !self.is_closed();
        self.shared.ledger.load().status(&self.shared.plan, |slot| is_watching && slot.is_watchable())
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
        let ledger = self.shared.ledger.load_full();
        self.shared.current.store(ledger.accepted.state.clone());
        let mut notices = vec![Notice::Published];
        let runtime = self.shared.runtime.load();
        for subscriber in ledger.subscribers.iter().filter(|_| !self.is_closed()) {
            let mailbox = Mailbox::new(subscriber.clone());
            if let Ok(inherited) = parent.mailboxes.try_lock()
                && inherited.get(&subscriber.id).is_some_and(|inherited| mailbox.inherit(inherited))
            {
                notices.push(Notice::Deliver(subscriber.id));
            }
            lock(&runtime.mailboxes).insert(subscriber.id, Arc::new(mailbox));
        }
        // Its threads do not exist here, and its locks may be held for ever.
        std::mem::forget(parent);
        notices.into_iter().for_each(|notice| host.notify(notice));
        if self.shared.is_watching.swap(false, SeqCst) {
            self.watch(host);
        }
    }

    /// Starts watching unless that has been done, and says whether anything is watched.
    pub(super) fn watch(&self, host: &dyn Host) -> bool {
        let Shared { plan, ledger, runtime, is_watching, .. } = &*self.shared;
        if plan.watch == Some(false) || !plan.slots.iter().any(Slot::is_watchable) {
            return false;
        }
        let runtime = runtime.load();
        let mut workers = lock(&runtime.workers);
        if self.is_closed() || is_watching.swap(true, SeqCst) {
            return true;
        }
        let mut notices = vec![Notice::StartWaiting, Notice::WatchOwnSources];
        if plan.slots.iter().any(|slot| !slot.files().is_empty()) {
            let (watcher, warning) = watch::start(plan.clone(), ledger.clone(), runtime.inbox.clone());
            workers.extend(watcher);
            notices.extend(warning.map(Notice::Warning));
        }
        drop(workers);
        notices.into_iter().for_each(|notice| host.notify(notice));
        true
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.is_closed() {
            Err(Error::new(Reason::ReloadRejected, "", "the configuration is closed"))
        } else {
            Ok(())
        }
    }

    /// Validators run with no lock held. If another change gets in first, this one starts over.
    fn transact(&self, cause: Cause, fetched: &[Fetched], edits: &[Edit], host: &dyn Host) -> Result<Restore> {
        let plan = &self.shared.plan;
        loop {
            self.check_open()?;
            let before = self.shared.ledger.load_full();
            let (overlay, undo) = overlay::edited(plan, &before.accepted, edits)?;
            let decision = Transaction { plan, host, ledger: Ledger::clone(&before), overlay }.decide(cause, fetched);
            if let Some(notices) = self.publish(&before, decision.ledger) {
                let warnings = decision.warnings.into_iter().map(Notice::Warning);
                notices.into_iter().chain(warnings).for_each(|notice| host.notify(notice));
                return decision.result.map(|()| undo);
            }
        }
    }

    /// `None` if the ledger is no longer `before`.
    fn publish(&self, before: &Arc<Ledger>, next: Ledger) -> Option<Vec<Notice>> {
        let (old, new) = (before.accepted.state.clone(), next.accepted.state.clone());
        let told: Vec<_> = before.subscribers.iter().filter(|subscriber| subscriber.sees_change(&old, &new)).collect();
        let runtime = self.shared.runtime.load();
        let mailboxes = lock(&runtime.mailboxes);
        if !Arc::ptr_eq(before, &self.shared.ledger.load()) {
            return None;
        }
        self.shared.ledger.store(Arc::new(next));
        if Arc::ptr_eq(&old, &new) {
            return Some(Vec::new());
        }
        self.shared.current.store(new.clone());
        let change = Change { old, new, timestamp: SystemTime::now() };
        let idle =
            told.iter().filter(|told| mailboxes.get(&told.id).is_some_and(|mailbox| mailbox.post(change.clone())));
        Some([Notice::Published].into_iter().chain(idle.map(|told| Notice::Deliver(told.id))).collect())
    }
}

impl Shared {
    fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.runtime.load_full().stop();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if *self.is_watching.get_mut() {
            self.close();
        }
    }
}
