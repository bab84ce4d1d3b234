//! The locks and threads of an engine. A forked child abandons its parent's and makes its own.

use std::sync::{Arc, Mutex, atomic::AtomicBool};

use super::{
    SubscriptionId,
    cache_writer::Caches,
    pending_updates::PendingUpdates,
    secrets::{Flights, SecretThreads},
    subscriber_queue::SubscriberQueue,
    validation::Running,
    watch::Lookout,
};
use crate::{
    source::Observer,
    sync::{PerProcess, lock},
    task::{Task, Worker},
};

pub(super) type SubscriberQueues = foldhash::HashMap<SubscriptionId, Arc<SubscriberQueue>>;

#[derive(Default)]
pub(super) struct Runtime {
    /// Held while a new engine state is stored, so that events are queued in the order of their versions.
    pub queues: Mutex<SubscriberQueues>,
    pub pending: Arc<PendingUpdates>,
    pub workers: Mutex<Vec<Worker>>,
    pub observers: Mutex<Vec<Observer>>,
    /// Whether the host has been told to wait for pending updates.
    pub is_waited_for: AtomicBool,
    pub secret_threads: Mutex<SecretThreads>,
    pub flights: Flights,
    pub validators: Running,
    /// Each process has its own. A forked child that shared it would take its parent's file events.
    pub lookout: PerProcess<Mutex<Lookout>>,
    pub process: Process,
    pub caches: Arc<Caches>,
    pub cache_writer: Mutex<Option<Task>>,
}

/// The process that made a runtime.
pub(super) struct Process(u32);

impl Default for Process {
    fn default() -> Process {
        Process(std::process::id())
    }
}

impl Process {
    pub fn is_current(&self) -> bool {
        self.0 == std::process::id()
    }
}

impl Runtime {
    pub fn queue(&self, id: SubscriptionId) -> Option<Arc<SubscriberQueue>> {
        lock(&self.queues).get(&id).cloned()
    }

    pub fn stop(&self) {
        self.pending.close();
        lock(&self.queues).clear();
        let workers = std::mem::take(&mut *lock(&self.workers));
        drop(workers);
        let observers = std::mem::take(&mut *lock(&self.observers));
        drop(observers);
        *lock(&self.lookout.get()) = Lookout::Closed;
        let secret_threads = std::mem::take(&mut *lock(&self.secret_threads));
        drop(secret_threads);
        let cache_writer = lock(&self.cache_writer).take();
        drop(cache_writer);
    }
}
