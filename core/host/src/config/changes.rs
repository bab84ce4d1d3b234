//! The events of a configuration's subscription.

use std::sync::Arc;

use crate::{Delivery, HostedConfig, Job, Level, Progress, TaskRunner, protocol::events::Events};
use dagstack_engine::live::{Event, EventForm, Subscriber, SubscriptionId, changed_paths};
use dagstack_values::{Reader, Result, flags::changed_keys, format_path};

/// Starts a job that lasts while the subscription has events. The engine asks for another only after that.
pub(crate) fn start(config: &Arc<HostedConfig>, id: SubscriptionId, runner: &dyn TaskRunner) {
    let Some(subscriber) = config.engine.subscriber(id) else { return };
    let path = subscriber.path.clone();
    let changes = Changes { config: config.clone(), subscriber, last: None };
    let consequence = || format!("the callback for '{}' misses a change", format_path(&path));
    if !runner.start(Job::new(|runner| changes.deliver_next(runner)), "dagstack-notify", consequence) {
        while config.engine.next_event(id).is_some() {}
    }
}

impl HostedConfig {
    pub(crate) fn report_staleness(self: &Arc<Self>, runner: &dyn TaskRunner) {
        self.engine.report_staleness(&self.host(runner));
    }
}

struct Changes {
    config: Arc<HostedConfig>,
    subscriber: Subscriber,
    /// The event being delivered, before any conversion.
    last: Option<Delivery>,
}

impl Changes {
    fn converted(&self, old: &Reader, new: &Reader) -> Result<Delivery> {
        Ok(match &self.subscriber.form {
            EventForm::AsIs => Delivery::Versions(old.clone(), new.clone()),
            EventForm::Converted(shape) => {
                let path = format_path(&self.subscriber.path);
                let read = |version: &Reader| version.section(&path, shape).map(|section| section.value().clone());
                Delivery::Sections(read(old)?, read(new)?)
            }
            EventForm::FlagKeys(section) => Delivery::FlagKeys(changed_keys(new, section, changed_paths(old, new))),
        })
    }
}

impl Events for Changes {
    fn deliver_next(mut self, runner: &dyn TaskRunner) -> Progress {
        let id = self.subscriber.id;
        while let Some(event) = self.config.engine.next_event(id) {
            let (delivery, last) = match event {
                Event::Leaf(leaf) => {
                    let delivery = Delivery::Leaf(leaf.into());
                    (Ok(delivery.clone()), delivery)
                }
                Event::Section { old, new } => (self.converted(&old, &new), Delivery::Versions(old, new)),
                Event::Staleness(why) => (Ok(Delivery::Staleness(why.clone())), Delivery::Staleness(why)),
            };
            self.last = Some(last);
            match delivery {
                Ok(delivery) => return self.deliver(id, delivery),
                Err(error) => runner.log(Level::Error, format!("a change could not be delivered: {error}")),
            }
        }
        Progress::FINISHED
    }

    fn subject(&self) -> String {
        format!("'{}'", format_path(&self.subscriber.path))
    }

    fn note_handled(&self, has_failed: bool) {
        let engine = &self.config.engine;
        match self.last.as_ref().filter(|_| has_failed) {
            Some(Delivery::Leaf(leaf)) => engine.note_failed_leaves(std::slice::from_ref(&**leaf)),
            Some(Delivery::Versions(old, new)) => engine.note_failed_change(&self.subscriber.path, old, new),
            _ => {}
        }
    }

    fn scrub(&self, text: &str) -> String {
        let of_event = match &self.last {
            Some(Delivery::Leaf(leaf)) => leaf.scrubber(),
            Some(Delivery::Versions(old, new)) => old.scrubber().and(new.scrubber()),
            _ => Default::default(),
        };
        // The callback may have read more than its event holds.
        of_event.and(self.config.reader().scrubber()).scrub(text)
    }
}
