//! Subscribing, unsubscribing, and taking events.

use std::sync::Arc;

use dagstack_values::{
    Reader, Result,
    path::{Segment, format_path, parse_path},
    section::Shape,
    state::State,
};

use super::{
    Engine, Event, Host, Notice, SubscriptionId, engine_state::EngineState, subscriber_queue::SubscriberQueue,
    validation::Validating,
};
use crate::sync::lock;

/// Why a subscription is not active: there is no source to watch.
pub const INACTIVE_REASON: &str = "subscription_without_watch";

/// What a subscription wants to hear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Each changed leaf at or under the path.
    Leaves,
    /// The section at the path, which every change must leave valid.
    Section,
    /// Each change at or under the path, as a whole.
    Versions,
}

/// What a host is given for a change that it hears as a whole.
#[derive(Clone, Debug)]
pub enum EventForm {
    /// The configuration before and after.
    AsIs,
    /// The section before and after, converted to this shape.
    Converted(Arc<Shape>),
    /// The keys of what changed among the flags at this path.
    FlagKeys(Arc<str>),
}

#[derive(Clone)]
pub struct Subscriber {
    pub id: SubscriptionId,
    pub path: Arc<[Segment]>,
    pub interest: Interest,
    pub form: EventForm,
    /// The last version that it was told of, while the end of an override leaves its section invalid.
    pub(super) last_valid: Option<Arc<State>>,
}

impl Subscriber {
    pub fn new(id: SubscriptionId, path: &str, interest: Interest, form: EventForm) -> Result<Subscriber> {
        let mut segments = parse_path(path)?;
        segments.retain(|segment| *segment != Segment::All);
        Ok(Subscriber { id, path: segments.into(), interest, form, last_valid: None })
    }

    pub fn validates(&self) -> bool {
        self.interest == Interest::Section
    }

    /// Whether it is an OpenFeature provider, which also hears when a source fails and recovers.
    pub fn is_provider(&self) -> bool {
        matches!(self.form, EventForm::FlagKeys(_))
    }

    pub fn sees_change(&self, old: &State, new: &State) -> bool {
        old.version != new.version
            && !dagstack_values::diff::are_alike(old.node(&old.spelled(&self.path)), new.node(&new.spelled(&self.path)))
    }
}

impl Engine {
    /// Registers a subscription, starts watching if that is due, and says whether any source is watched.
    /// The host must already be able to validate and deliver for `id`.
    ///
    /// # Errors
    /// A section that is invalid now gives its error, and nothing is registered.
    pub fn subscribe(&self, id: SubscriptionId, path: &str, interest: Interest, host: &dyn Host) -> Result<bool> {
        self.register(&Subscriber::new(id, path, interest, EventForm::AsIs)?, host)
    }

    pub fn register(&self, subscriber: &Subscriber, host: &dyn Host) -> Result<bool> {
        let validating = Validating::new(self, host);
        loop {
            self.check_open()?;
            let before = self.settled_under(&subscriber.path, host)?;
            if subscriber.validates() {
                let outcome = validating.check(subscriber, &Reader::fixed(before.accepted.state.clone()));
                outcome.inspect_err(|error| self.note_invalid_section(&before, &subscriber.path, error))?;
            }
            let runtime = self.shared.runtime.load();
            let mut queues = lock(&runtime.queues);
            let now = self.shared.engine_state.load_full();
            if Arc::ptr_eq(&before.accepted, &now.accepted) {
                let subscribers = now.subscribers.iter().cloned().chain([subscriber.clone()]).collect();
                self.shared.engine_state.store(Arc::new(EngineState { subscribers, ..EngineState::clone(&now) }));
                queues.insert(subscriber.id, Arc::new(SubscriberQueue::new(subscriber.clone())));
                break;
            }
        }
        let is_active = self.watch(host);
        if !is_active {
            let path = format_path(&subscriber.path);
            let why = "no source is watched, so the callback hears only of reloads and of changes to the overlay";
            host.notify(Notice::Warning(format!("{INACTIVE_REASON}: path='{path}': {why}")));
        }
        Ok(is_active)
    }

    /// Once this returns, [`next_event`](Self::next_event) gives nothing more. It does not wait for the callback.
    pub fn unsubscribe(&self, id: SubscriptionId) {
        let runtime = self.shared.runtime.load_full();
        let mut queues = lock(&runtime.queues);
        if queues.remove(&id).is_none() {
            return;
        }
        let now = self.shared.engine_state.load_full();
        let subscribers = now.subscribers.iter().filter(|subscriber| subscriber.id != id).cloned().collect();
        self.shared.engine_state.store(Arc::new(EngineState { subscribers, ..EngineState::clone(&now) }));
    }

    /// `None` once it has ended.
    pub fn subscriber(&self, id: SubscriptionId) -> Option<Subscriber> {
        self.shared.runtime.load().queue(id).map(|queue| queue.subscriber.clone())
    }

    /// The next event for a drainer, which ends when there is none. See [`Notice::Deliver`].
    pub fn next_event(&self, id: SubscriptionId) -> Option<Event> {
        self.shared.runtime.load().queue(id)?.next(|| self.staleness())
    }

    /// Tells each OpenFeature provider if a source has become unhealthy, or all are healthy again, since it last heard.
    pub fn report_staleness(&self, host: &dyn Host) {
        let (engine_state, runtime) = (self.shared.engine_state.load_full(), self.shared.runtime.load_full());
        let providers = engine_state.subscribers.iter().filter(|subscriber| subscriber.is_provider());
        let notices = providers.filter_map(|provider| runtime.queue(provider.id)?.post_staleness(|| self.staleness()));
        notices.for_each(|notice| host.notify(notice));
    }

    /// The error of the first unhealthy source. Content that only waits for its secrets has not failed yet.
    fn staleness(&self) -> Option<String> {
        let (plan, engine_state) = (&self.shared.plan, self.shared.engine_state.load());
        let secrets = engine_state.secrets.status(&plan.providers, &engine_state.accepted, |_| false);
        let of_layers = engine_state.records.iter().filter_map(|record| record.error.clone());
        let mut errors = of_layers.chain(secrets.into_iter().filter_map(|(status, _)| status.last_error));
        errors.find(|error| !error.waits_for_secret()).map(|error| error.to_string())
    }
}
