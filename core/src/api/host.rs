//! Drives the engine for a Rust program: its callbacks, its own sources, and the threads that serve them.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread,
};

use serde::de::DeserializeOwned;

use super::{SecretSource, Source, Subscription};
use crate::{
    ChangeEvent, Environment, Error, Reader, Reason, Result, SecretValue,
    live::{
        Edit, Engine, Event, Host, Interest, Notice, Restore, SecretHost, SecretRequest, SourceIndex, SubscriptionId,
    },
    secret::secret_source_failed,
    sync::lock,
};

type Validator = Box<dyn Fn(&Reader) -> Result<()> + Send + Sync>;
type Handler = Box<dyn FnMut(Event) -> Result<()> + Send>;

pub(super) struct Listener {
    validator: Option<Validator>,
    handler: Mutex<Handler>,
}

impl Listener {
    pub fn leaves(mut callback: impl FnMut(&ChangeEvent) + Send + 'static) -> Listener {
        let handler: Handler = Box::new(move |event| {
            if let Event::Leaf(leaf) = event {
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
        let handler: Handler = Box::new(move |event| {
            if let Event::Section { old, new } = event {
                callback(read(&old)?, read(&new)?);
            }
            Ok(())
        });
        Listener { validator: Some(Box::new(move |reader| validate(reader).map(drop))), handler: Mutex::new(handler) }
    }
}

pub(super) struct Secrets {
    pub environment: Box<dyn Environment + Send + Sync>,
    pub own: Vec<Box<dyn SecretSource>>,
}

impl SecretHost for Secrets {
    fn environment(&self) -> &dyn Environment {
        &*self.environment
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        let resolve = |request: &SecretRequest| {
            let source = self.own.iter().find(|source| source.scheme() == request.scheme).expect("it was registered");
            catch_unwind(AssertUnwindSafe(|| source.resolve(&request.path)))
                .unwrap_or_else(|_| Err(secret_source_failed("it panicked")))
        };
        requests.iter().map(resolve).collect()
    }
}

pub(super) struct RustHost {
    this: Weak<RustHost>,
    pub engine: Engine,
    secrets: Secrets,
    own_sources: Vec<(SourceIndex, Box<dyn Source>)>,
    listeners: Mutex<HashMap<SubscriptionId, Arc<Listener>>>,
    next_id: AtomicU64,
    is_closed: AtomicBool,
}

impl RustHost {
    pub fn start(engine: Engine, secrets: Secrets, own_sources: Vec<(SourceIndex, Box<dyn Source>)>) -> Arc<RustHost> {
        let host = Arc::new_cyclic(|this| RustHost {
            this: this.clone(),
            engine,
            secrets,
            own_sources,
            listeners: Mutex::default(),
            next_id: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        });
        host.engine.write_caches().iter().for_each(|warning| log::warn!("{warning}"));
        host.engine.start(&*host);
        host
    }

    pub fn reload(&self) -> Result<()> {
        let mut batch = self.engine.fetch();
        self.own_sources.iter().for_each(|(index, source)| batch.offer(*index, source.load()));
        self.engine.reload(batch, self)
    }

    pub fn edit(&self, edits: &[Edit]) -> Result<Restore> {
        self.engine.edit(edits, self)
    }

    pub fn subscribe(&self, path: &str, listener: Listener) -> Result<Subscription> {
        let id = self.next_id.fetch_add(1, SeqCst);
        let interest = if listener.validator.is_some() { Interest::Section } else { Interest::Leaves };
        lock(&self.listeners).insert(id, Arc::new(listener));
        let is_active = self.engine.subscribe(id, path, interest, self).inspect_err(|_| self.unsubscribe(id))?;
        Ok(Subscription { host: self.this.clone(), id, path: path.into(), is_active })
    }

    pub fn unsubscribe(&self, id: SubscriptionId) {
        self.engine.unsubscribe(id);
        // A callback may own the last `Config`, whose drop takes this lock.
        let listener = lock(&self.listeners).remove(&id);
        drop(listener);
    }

    pub fn close(&self) {
        self.engine.close();
        if !self.is_closed.swap(true, SeqCst) {
            self.own_sources.iter().for_each(|(_, source)| source.close());
            self.secrets.own.iter().for_each(|source| source.close());
            let listeners = std::mem::take(&mut *lock(&self.listeners));
            drop(listeners);
        }
    }

    fn listener(&self, id: SubscriptionId) -> Option<Arc<Listener>> {
        lock(&self.listeners).get(&id).cloned()
    }

    fn drain(&self, id: SubscriptionId) {
        let Some(listener) = self.listener(id) else { return };
        while let Some(event) = self.engine.next_event(id) {
            match catch_unwind(AssertUnwindSafe(|| lock(&listener.handler)(event))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => log::error!("a change could not be delivered: {error}"),
                Err(_) => log::error!("a subscription's callback panicked"),
            }
        }
    }

    fn watch_own_sources(&self) {
        for (at, (index, source)) in self.own_sources.iter().enumerate().filter(|(_, (_, source))| source.can_watch()) {
            let (host, turn) = (self.this.clone(), Mutex::new(()));
            let changed = Arc::new(move || {
                if let Some(host) = host.upgrade().filter(|host| !host.engine.is_closed()) {
                    let _one_at_a_time = lock(&turn);
                    let (index, source) = &host.own_sources[at];
                    host.engine.offer_since(crate::live::Stamp::now(), *index, source.load());
                }
            });
            let report = changed.clone();
            match source.watch(Box::new(move || report())) {
                // It may have changed between the load and now.
                Ok(()) => changed(),
                Err(error) => self.engine.offer(*index, Err(error)),
            }
        }
    }

    fn spawn(&self, name: &str, work: impl FnOnce(&RustHost) + Send + 'static) {
        let Some(host) = self.this.upgrade() else { return };
        if let Err(error) = thread::Builder::new().name(name.into()).spawn(move || work(&host)) {
            log::error!("the thread {name} could not be started: {error}");
        }
    }
}

impl Host for RustHost {
    fn environment(&self, _: SourceIndex) -> &dyn Environment {
        &*self.secrets.environment
    }

    fn secrets(&self) -> &dyn SecretHost {
        &self.secrets
    }

    fn validate(&self, subscription: SubscriptionId, candidate: &Reader) -> Result<()> {
        let listener = self.listener(subscription);
        let Some(validator) = listener.as_ref().and_then(|listener| listener.validator.as_ref()) else { return Ok(()) };
        catch_unwind(AssertUnwindSafe(|| validator(candidate))).unwrap_or_else(|_| {
            Err(Error::new(Reason::ValidationFailed, "", "a section's type panicked while it was read"))
        })
    }

    fn notify(&self, notice: Notice) {
        match notice {
            Notice::Warning(warning) => log::warn!("{warning}"),
            Notice::Published => {}
            Notice::Deliver(id) => self.spawn("dagstack-notify", move |host| host.drain(id)),
            Notice::StartWaiting => self.spawn("dagstack-apply", |host| {
                while host.engine.wait() {
                    host.engine.apply_watched(host);
                }
            }),
            Notice::ResolveSecrets => self.spawn("dagstack-resolve", |host| host.engine.resolve_wanted(host)),
            Notice::WatchOwnSources => self.watch_own_sources(),
        }
    }
}
