//! Runs the core's tasks for a Rust program. It is the model for the bindings.

use std::{
    any::Any,
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, OnceLock, Weak,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    thread,
};

use serde::de::DeserializeOwned;

use super::{Source, Subscription};
use crate::host;
use dagstack_engine::{live::ChangeEvent, sync::lock};
use dagstack_host::{
    Argument, CallError, Delivery, Edit, EventForm, HostTask, HostedConfig, Interest, Job, Level, LoadItem,
    LoadOptions, Options, OwnSource, Progress, Reply, Restore, SETTINGS_ID, SourceIndex, SubscriptionId, TaskRunner,
    kinds::SecretSource,
};
use dagstack_values::{Environment, Reader, Result};

pub(super) type Check = Box<dyn Fn(&Reader) -> Result<()> + Send + Sync>;
type Handler = Box<dyn FnMut(Delivery) -> Result<()> + Send>;

pub(super) struct Listener {
    validator: Option<Check>,
    handler: Mutex<Handler>,
}

impl Listener {
    pub fn leaves(mut callback: impl FnMut(&ChangeEvent) + Send + 'static) -> Listener {
        let handler: Handler = Box::new(move |delivery| {
            if let Delivery::Leaf(leaf) = delivery {
                callback(&leaf);
            }
            Ok(())
        });
        Listener { validator: None, handler: Mutex::new(handler) }
    }

    pub fn section<T: DeserializeOwned + 'static>(
        path: &str,
        mut callback: impl FnMut(T, T) + Send + 'static,
    ) -> Listener {
        let path = path.to_owned();
        let read = move |reader: &Reader| reader.get_section::<T>(&path);
        let validate = read.clone();
        let handler: Handler = Box::new(move |delivery| {
            if let Delivery::Versions(old, new) = delivery {
                callback(read(&old)?, read(&new)?);
            }
            Ok(())
        });
        Listener { validator: Some(Box::new(move |reader| validate(reader).map(drop))), handler: Mutex::new(handler) }
    }
}

/// The program's own objects, by the names that tasks give them.
pub(super) struct RustHost {
    this: Weak<RustHost>,
    /// Set when the load has succeeded.
    config: OnceLock<Arc<HostedConfig>>,
    environment: Box<dyn Environment + Send + Sync>,
    sources: Vec<(SourceIndex, Box<dyn Source>)>,
    secret_sources: Vec<(String, Box<dyn SecretSource>)>,
    listeners: Mutex<HashMap<SubscriptionId, Arc<Listener>>>,
    next_id: AtomicU64,
    check_settings: Option<Check>,
}

impl RustHost {
    pub fn new(environment: Box<dyn Environment + Send + Sync>, check_settings: Option<Check>) -> RustHost {
        let (this, config, sources, secret_sources, listeners, next_id) = Default::default();
        RustHost { this, config, environment, sources, secret_sources, listeners, next_id, check_settings }
    }

    pub fn add_source(&mut self, index: SourceIndex, source: Box<dyn Source>) -> LoadItem {
        let (id, interpolate, watchable) = (source.id(), source.interpolate(), source.can_watch());
        self.sources.push((index, source));
        LoadItem::Own(OwnSource { id, interpolate, watchable, in_memory: false, fixed: false, notes: None })
    }

    pub fn add_secret_source(&mut self, source: Box<dyn SecretSource>) -> LoadItem {
        let (scheme, id) = (source.scheme(), source.id());
        self.secret_sources.push((scheme.clone(), source));
        LoadItem::OwnSecretSource(scheme, id)
    }

    pub fn load(self, options: Options, items: Vec<LoadItem>) -> Result<Arc<RustHost>> {
        let loaded = self.reply_to(host::load(LoadOptions::Live(options), items, &self))?;
        let Reply::Handle(handle) = loaded else { unreachable!("a live load gives a handle") };
        let config = handle.hosted::<HostedConfig>().expect("it is a configuration's");
        let host = Arc::new_cyclic(|this| RustHost { this: this.clone(), config: config.into(), ..self });
        host.config().start(&*host);
        Ok(host)
    }

    pub fn config(&self) -> &Arc<HostedConfig> {
        self.config.get().expect("only the load itself runs before this is set")
    }

    /// Sees a command to its end, on this thread.
    pub fn finish(&self, progress: Progress) -> Result<()> {
        self.reply_to(progress).map(drop)
    }

    fn reply_to(&self, progress: Progress) -> Result<Reply> {
        host::finish(progress, self).map_err(|error| match error {
            CallError::Config(error) => error,
            other => unreachable!("the arguments are typed, and no store is called: {other:?}"),
        })
    }

    pub fn edit(&self, edits: &[Edit]) -> Result<Restore> {
        self.config().edit(edits, self)
    }

    pub fn begin_override(&self, edits: &[Edit]) -> Result<Restore> {
        self.config().begin_override(edits, self)
    }

    pub fn subscribe(&self, path: &str, listener: Listener) -> Result<Subscription> {
        let id = self.next_id.fetch_add(1, SeqCst);
        let interest = if listener.validator.is_some() { Interest::Section } else { Interest::Leaves };
        lock(&self.listeners).insert(id, Arc::new(listener));
        let subscribed = self.config().subscribe(id, path, interest, EventForm::AsIs, self);
        let is_active = subscribed.inspect_err(|_| self.unsubscribe(id))?;
        Ok(Subscription { host: self.this.clone(), id, path: path.into(), is_active })
    }

    pub fn unsubscribe(&self, id: SubscriptionId) {
        self.config().unsubscribe(id);
        // A callback may own the last `Config`, whose drop takes this lock.
        let listener = lock(&self.listeners).remove(&id);
        drop(listener);
    }

    pub fn close(&self) {
        drop(self.finish(self.config().close(true)));
        let listeners = std::mem::take(&mut *lock(&self.listeners));
        drop(listeners);
    }

    fn source(&self, index: SourceIndex) -> &dyn Source {
        &*self.sources.iter().find(|(own, _)| *own == index).expect("it was added").1
    }

    fn secret_source(&self, scheme: &str) -> &dyn SecretSource {
        &*self.secret_sources.iter().find(|(own, _)| own == scheme).expect("it was added").1
    }

    fn with_listener(&self, id: SubscriptionId, call: impl FnOnce(&Listener) -> Result<()>) -> Argument {
        let listener = lock(&self.listeners).get(&id).cloned();
        caught(|| listener.map_or(Ok(()), |listener| call(&listener)).map(|()| Argument::NOTHING))
    }

    fn watch(&self, index: SourceIndex) -> Result<()> {
        let host = self.this.clone();
        self.source(index).watch(Box::new(move || {
            if let Some(host) = host.upgrade() {
                drop(host.finish(host.config().clone().source_changed(index, None, &*host)));
            }
        }))
    }

    fn spawn(&self, job: Job, name: &str) -> Argument {
        let Some(host) = self.this.upgrade() else { return Argument::NOTHING };
        let work = move || drop(host.finish(Progress::Block(job)));
        let started = thread::Builder::new().name(name.into()).spawn(work);
        started.map_or_else(|error| Argument::Thrown(error.to_string()), |_| Argument::NOTHING)
    }
}

impl TaskRunner for RustHost {
    fn environment(&self, _: Option<SourceIndex>) -> &dyn Environment {
        &*self.environment
    }

    fn run(&self, task: HostTask) -> Argument {
        match task {
            HostTask::LoadSource(index) => return self.source(index).load().map_or_else(Argument::Error, Into::into),
            HostTask::WatchSource(index) => {
                return self.watch(index).map_or_else(Argument::Error, |()| Argument::NOTHING);
            }
            HostTask::ResolveSecret(request) => {
                return caught(|| self.secret_source(&request.scheme).resolve(&request.path).map(Argument::Secret));
            }
            HostTask::Validate(SETTINGS_ID, candidate) => {
                let check = || self.check_settings.iter().try_for_each(|check| check(&candidate));
                return caught(|| check().map(|()| Argument::NOTHING));
            }
            HostTask::Validate(id, candidate) => {
                return self
                    .with_listener(id, |listener| listener.validator.iter().try_for_each(|check| check(&candidate)));
            }
            HostTask::Deliver(id, delivery) => {
                return self.with_listener(id, |listener| lock(&listener.handler)(delivery));
            }
            HostTask::Start(job, Some(thread)) => return self.spawn(job, thread),
            HostTask::Start(job, None) => drop(self.finish(Progress::Block(job))),
            HostTask::CloseSource(index) => self.source(index).close(),
            HostTask::CloseSecretSource(scheme) => self.secret_source(&scheme).close(),
            HostTask::Log(Level::Warning, message) => log::warn!("{message}"),
            HostTask::Log(Level::Error, message) => log::error!("{message}"),
            // A Rust source ends its watch when it closes, a reader follows changes itself, and no shape is given.
            HostTask::UnwatchSource(_) | HostTask::Published | HostTask::ValidateConverted(..) => {}
        }
        Argument::NOTHING
    }
}

/// A panic's message is left out, as it may quote a secret that the core does not know yet.
fn caught(call: impl FnOnce() -> Result<Argument>) -> Argument {
    let panicked = |_: Box<dyn Any + Send>| Ok(Argument::Thrown("it panicked".into()));
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked).unwrap_or_else(Argument::Error)
}
