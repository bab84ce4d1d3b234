//! An open store, as a host holds it.

pub mod command;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use arc_swap::ArcSwap;

use crate::{
    Argument, CallError, Delivery, Handle, HostTask, Job, Level, Progress, Reply, TaskRunner,
    protocol::{
        argument::{Parameter, hosted},
        events::Events,
        job::Awaited,
    },
    records::record,
};
use dagstack_engine::{live::SubscriptionId, source::SourceSpec};
use dagstack_store::{Listening, Queue, Store, StoreError, StoreErrorCode, StoreEvent, StoreEventKind, StoreOptions};
use dagstack_values::{Environment, Value};

pub(crate) type Variables = Arc<dyn Environment + Send + Sync>;

/// A store, and the subscriptions that its host has. It closes when it is dropped, unless a layer still reads it.
pub struct HostedStore {
    store: Store,
    /// It has no lock for a forked child to inherit.
    subscriptions: ArcSwap<rpds::HashTrieMapSync<SubscriptionId, Subscription>>,
    is_logging: AtomicBool,
}

#[derive(Clone)]
struct Subscription {
    entry: Option<String>,
    kinds: Vec<StoreEventKind>,
    listening: Arc<Listening>,
}

impl Parameter for Arc<HostedStore> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        hosted(argument, name, "the handle of a Store")
    }
}

impl HostedStore {
    pub(crate) fn open(options: StoreOptions, variables: Variables) -> Progress {
        Progress::blocking(|| {
            let has_threads = options.has_threads();
            let store = match options.queueing_warnings().open_with(variables) {
                Ok(store) => store,
                Err(error) => return Progress::Done(Err(error.into())),
            };
            let hosted = Arc::new(HostedStore { store, subscriptions: ArcSwap::default(), is_logging: false.into() });
            let opened = record!(Store { store: Handle::Hosted(hosted.clone()), location: hosted.store.location() });
            let mut tasks = hosted.warnings();
            tasks.extend(has_threads.then(|| hosted.keep_logging()).flatten());
            reply_after(tasks, Ok(opened))
        })
    }

    /// Makes a call that may block, and logs its warnings before it returns.
    pub(crate) fn call<T: Into<Reply>>(
        self: Arc<Self>,
        call: impl FnOnce(&Store) -> dagstack_store::Result<T> + Send + 'static,
    ) -> Progress {
        Progress::blocking(move || {
            let result = call(&self.store).map(Into::into);
            reply_after(self.warnings(), result)
        })
    }

    pub(crate) fn get(self: Arc<Self>, id: String, runner: &dyn TaskRunner) -> Progress {
        // Leaving an event loop, with a copy of the variables, takes ten times as long as reading an unchanged entry.
        if !runner.can_block()
            && let Some(result) = self.store.get_at_once(&id, runner.environment(None))
        {
            return reply_after(self.warnings(), result.map(Into::into));
        }
        let (store, allowed) = (self.store.clone(), self.store.allowed_variables_count());
        Progress::blocking_with(None, move |variables| {
            let result = self.store.get_with(&id, variables).map(Into::into);
            // A registration has allowed a variable that the host's copy may lack.
            if self.store.allowed_variables_count() != allowed {
                return Progress::on_host(move |runner| self.get(id, runner));
            }
            reply_after(self.warnings(), result)
        })
        .reading_only(move |name| store.allows_variable(name))
    }

    /// A layer that is to be loaded has `variables`. Without them it is good only for its id.
    pub(crate) fn source(&self, ids: Vec<String>, variables: Option<Variables>) -> Progress {
        let logging = variables.as_ref().and_then(|_| self.keep_logging());
        let store = variables.map_or_else(|| self.store.clone(), |variables| self.store.with_environment(variables));
        let source = Handle::Source(Arc::new(SourceSpec::from(store.source(ids))));
        reply_after(logging.into_iter().collect(), Ok(source.into()))
    }

    pub(crate) fn subscribe(
        self: Arc<Self>,
        id: SubscriptionId,
        entry: Option<String>,
        kinds: Vec<StoreEventKind>,
    ) -> Progress {
        Progress::blocking(move || {
            let (mut tasks, listened) = (Vec::new(), self.listen(id, entry, kinds));
            let result = listened.map(|start| tasks.extend([start].into_iter().chain(self.keep_logging())));
            tasks.extend(self.warnings());
            reply_after(tasks, result.map(Into::into))
        })
    }

    /// Gives the task that starts the delivery.
    fn listen(
        &self,
        id: SubscriptionId,
        entry: Option<String>,
        kinds: Vec<StoreEventKind>,
    ) -> dagstack_store::Result<HostTask> {
        let inherited = self.subscriptions.load().get(&id).map(|inherited| inherited.listening.clone());
        let listening = Arc::new(self.store.follow(entry.as_deref(), &kinds, inherited.as_deref())?);
        let subscription = Subscription { entry, kinds, listening: listening.clone() };
        self.subscriptions.rcu(|all| all.insert(id, subscription.clone()));
        let changes = StoreChanges { id, listening, last: None };
        Ok(HostTask::Start(Job::new(|runner| changes.deliver_next(runner)), Some("dagstack-notify")))
    }

    pub(crate) fn unsubscribe(&self, id: SubscriptionId) -> Progress {
        let Some(ended) = self.subscriptions.rcu(|all| all.remove(&id)).get(&id).cloned() else {
            return Progress::FINISHED;
        };
        Progress::blocking(move || {
            ended.listening.close();
            Progress::FINISHED
        })
    }

    /// With no reason, the process is healthy again.
    pub(crate) fn report_health(&self, reason: Option<&str>) -> Progress {
        reason.map_or_else(|| self.store.report_healthy(), |reason| self.store.report_unhealthy(reason));
        Progress::FINISHED
    }

    /// It may wait for a second, and does so on the host's own thread, as the host may run nothing else by then.
    pub(crate) fn report_exit(&self, status: Option<u64>) -> Progress {
        self.store.report_exit(status.map(|status| i32::try_from(status).unwrap_or(1)));
        Progress::FINISHED
    }

    /// In a forked child, listens again for each subscription that the host has not ended there.
    pub(crate) fn after_fork(self: Arc<Self>) -> Progress {
        Progress::blocking(move || {
            self.store.after_fork();
            let mut tasks = Vec::from_iter(self.is_logging.swap(false, SeqCst).then(|| self.keep_logging()).flatten());
            for (id, inherited) in self.subscriptions.load_full().iter() {
                tasks.push(self.listen(*id, inherited.entry.clone(), inherited.kinds.clone()).unwrap_or_else(
                    |error| {
                        HostTask::Log(
                            Level::Error,
                            format!("a subscription could not be resumed after a fork: {error}"),
                        )
                    },
                ));
            }
            reply_after(tasks, Ok(Reply::Nothing))
        })
    }

    pub(crate) fn close(self: Arc<Self>) -> Progress {
        Progress::blocking(move || {
            let warnings = self.warnings();
            self.store.close();
            self.subscriptions.store(Arc::default());
            self.is_logging.store(false, SeqCst);
            reply_after(warnings, Ok(Reply::Nothing))
        })
    }

    fn warnings(&self) -> Vec<HostTask> {
        self.store.warnings().map(|queue| log_tasks(&queue)).unwrap_or_default()
    }

    /// The first time, gives the task that logs the warnings which come between calls.
    fn keep_logging(&self) -> Option<HostTask> {
        let queue = self.store.warnings().filter(|_| !self.is_logging.swap(true, SeqCst))?;
        Some(HostTask::Start(Job::new(|_| log_each(queue)), Some("dagstack-store")))
    }
}

/// Only a task that starts a thread can fail, and then the call does.
fn reply_after(tasks: Vec<HostTask>, result: dagstack_store::Result<Reply>) -> Progress {
    if tasks.is_empty() {
        return result.into();
    }
    Progress::after(tasks, |outcomes, _| match outcomes.into_iter().find_map(Argument::failure) {
        Some(why) => {
            let message = format!("a thread could not be started: {why}");
            Progress::Done(Err(StoreError::new(StoreErrorCode::AdapterError, message).into()))
        }
        None => result.into(),
    })
}

fn log_tasks(warnings: &Queue<String>) -> Vec<HostTask> {
    std::iter::from_fn(|| warnings.take()).map(|warning| HostTask::Log(Level::Warning, warning)).collect()
}

fn log_each(warnings: Arc<Queue<String>>) -> Progress {
    if warnings.is_closed() {
        return Progress::FINISHED;
    }
    Progress::idle(warnings.clone(), |_| Progress::after(log_tasks(&warnings), |_, _| log_each(warnings)))
}

impl<T: Send> Awaited for Queue<T> {
    fn wait(&self) {
        Queue::wait(self, None);
    }

    fn set_waker(&self, waker: Box<dyn Fn() + Send + Sync>) {
        Queue::set_waker(self, waker);
    }
}

impl Awaited for Listening {
    fn wait(&self) {
        Awaited::wait(self.queue());
    }

    fn set_waker(&self, waker: Box<dyn Fn() + Send + Sync>) {
        self.queue().set_waker(waker);
    }
}

struct StoreChanges {
    id: SubscriptionId,
    listening: Arc<Listening>,
    last: Option<Arc<StoreEvent>>,
}

impl Events for StoreChanges {
    fn deliver_next(mut self, _: &dyn TaskRunner) -> Progress {
        if self.listening.queue().is_closed() {
            return Progress::FINISHED;
        }
        self.last = None;
        // Expanding an event's templates may fetch a secret.
        Progress::idle(self.listening.clone(), |_| {
            Progress::blocking_with(None, |variables| {
                self.last = self.listening.take(variables).map(Arc::new);
                match (self.id, self.last.clone()) {
                    (id, Some(event)) => self.deliver(id, Delivery::Store(event)),
                    (_, None) => Progress::on_host(|runner| self.deliver_next(runner)),
                }
            })
        })
    }

    fn note_handled(&self, has_failed: bool) {
        self.listening.note_handled(has_failed);
    }

    fn subject(&self) -> String {
        "a store".into()
    }

    fn scrub(&self, text: &str) -> String {
        let values = self.last.iter().flat_map(|event| [event.old_value.clone(), event.new_value.clone()]);
        dagstack_store::scrub(text, &Value::List(values.collect()))
    }
}
