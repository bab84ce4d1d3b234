//! Keeps a validator that changes the configuration from restarting its own transaction for ever.

use std::{
    cell::RefCell,
    sync::Mutex,
    thread::{self, ThreadId},
};

use dagstack_values::{Environment, Error, Reader, Reason, Result, Value, path::format_path};

use super::{
    Engine, EventForm, Host, Interest, Notice, SETTINGS_ID, SecretHost, SourceIndex, SubscriptionId,
    subscribe::Subscriber,
};
use crate::sync::lock;

/// The validators that are running, and for whom.
pub(super) type Running = Mutex<Vec<(SubscriptionId, ThreadId, u64)>>;

/// The host of one call, however often that starts over. It asks a validator once about each value of its section.
pub(super) struct Validating<'a> {
    engine: &'a Engine,
    host: &'a dyn Host,
    verdicts: RefCell<foldhash::HashMap<SubscriptionId, Vec<Verdict>>>,
}

struct Verdict {
    section: Option<Value>,
    outcome: Result<()>,
}

impl<'a> Validating<'a> {
    pub fn new(engine: &'a Engine, host: &'a dyn Host) -> Self {
        Validating { engine, host, verdicts: RefCell::default() }
    }

    pub fn check(&self, subscriber: &Subscriber, candidate: &Reader) -> Result<()> {
        let section = candidate.with_state(|state, _| state.value(&state.spelled(&subscriber.path)).cloned());
        let verdicts = self.verdicts.borrow();
        if let Some(known) = verdicts.get(&subscriber.id).into_iter().flatten().find(|known| known.section == section) {
            return known.outcome.clone();
        }
        drop(verdicts);
        let outcome = self.run(subscriber, candidate);
        let verdict = Verdict { section, outcome: outcome.clone() };
        self.verdicts.borrow_mut().entry(subscriber.id).or_default().push(verdict);
        outcome
    }

    fn run(&self, subscriber: &Subscriber, candidate: &Reader) -> Result<()> {
        let runtime = self.engine.shared.runtime.load_full();
        let call = (subscriber.id, thread::current().id(), self.host.task());
        let mut running = lock(&runtime.validators);
        if running.contains(&call) {
            let message = "a validator cannot change the section that it is validating";
            return Err(Error::new(Reason::ValidationFailed, format_path(&subscriber.path), message));
        }
        running.push(call);
        drop(running);
        let outcome = self.host.validate(subscriber.id, candidate);
        lock(&runtime.validators).retain(|other| *other != call);
        outcome
    }
}

impl Host for Validating<'_> {
    fn environment(&self, source: SourceIndex) -> &dyn Environment {
        self.host.environment(source)
    }

    fn validate(&self, subscription: SubscriptionId, candidate: &Reader) -> Result<()> {
        if subscription == SETTINGS_ID {
            return self.check(&Subscriber::new(SETTINGS_ID, "", Interest::Section, EventForm::AsIs)?, candidate);
        }
        let subscribers = self.engine.shared.engine_state.load().subscribers.clone();
        let subscriber = subscribers.iter().find(|subscriber| subscriber.id == subscription);
        subscriber.map_or(Ok(()), |subscriber| self.check(subscriber, candidate))
    }

    fn notify(&self, notice: Notice) {
        self.host.notify(notice);
    }

    fn secrets(&self) -> &dyn SecretHost {
        self.host.secrets()
    }
}
