//! Tells the store what this process runs. A read only leaves a note, and one thread sends the reports.

mod board;
mod layer;
mod publisher;
mod relay;
mod subscription;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock},
    time::{SystemTime, UNIX_EPOCH},
};

use dagstack_engine::{
    source::{Observer, Verdicts},
    sync::{PerProcess, lock},
    task::{Task, Worker},
};
use dagstack_process::{EndNotice, Listener};
use dagstack_values::Value;

pub use self::relay::{Relay, Visit};
pub(crate) use self::{board::Following, publisher::Identity, subscription::Subscribed};
use self::{
    board::{Board, Follower},
    layer::Layer,
    publisher::Publisher,
};
use crate::{
    Result, StoreOptions,
    backend::Backend,
    fleet::report::{NAME_BYTES, Report, check_labels, check_text, one_line},
    queue::Warnings,
    reading::ReaderState,
    storage::nonce,
};

/// The options that concern reports.
pub(crate) struct Reporting {
    is_on: bool,
    name: Option<String>,
    labels: BTreeMap<String, String>,
}

pub(crate) struct Reporter {
    options: Reporting,
    opened_in: u32,
    backend: Arc<dyn Backend>,
    reading: Arc<ReaderState>,
    warnings: Warnings,
    /// A forked child is another instance.
    instance: PerProcess<Instance>,
}

#[derive(Default)]
struct Instance {
    identity: OnceLock<Arc<Identity>>,
    board: Arc<Board>,
    thread: Mutex<Thread>,
}

#[derive(Default)]
enum Thread {
    #[default]
    NotStarted,
    /// With what tells it of the process's end.
    Running(Task, Worker),
    Ended,
}

impl Reporting {
    pub fn of(options: &StoreOptions) -> Result<Reporting> {
        options.instance_name.iter().try_for_each(|name| check_text("instance_name", name, NAME_BYTES))?;
        check_labels(&options.labels)?;
        let (name, labels) = (options.instance_name.clone(), options.labels.clone());
        Ok(Reporting { is_on: options.report != Some(false), name, labels })
    }
}

impl Reporter {
    pub fn new(options: Reporting, backend: Arc<dyn Backend>, reading: Arc<ReaderState>, warnings: Warnings) -> Self {
        Reporter { options, opened_in: std::process::id(), backend, reading, warnings, instance: PerProcess::default() }
    }

    pub fn is_on(&self) -> bool {
        self.options.is_on
    }

    pub fn identity(&self) -> Arc<Identity> {
        let make = || {
            let (given, process, secret) = (&self.options.name, std::process::id(), nonce() + &nonce());
            let host = || dagstack_process::host_name().map(|host| one_line(&host, NAME_BYTES));
            let seat = given.clone().or_else(host).filter(|seat| !seat.is_empty()).unwrap_or_else(|| "unknown".into());
            Arc::new(Identity {
                key: Report::key_of(&secret),
                name: given.clone().filter(|_| process == self.opened_in).unwrap_or(format!("{seat}:{process}")),
                seat,
                labels: self.options.labels.clone(),
                started_at: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64),
                secret,
            })
        };
        self.instance.get().identity.get_or_init(make).clone()
    }

    /// Reports for a layer, until the observer is dropped.
    pub fn follow_layer(&self, verdicts: Box<dyn Verdicts>) -> Option<Observer> {
        let layer = self.follow(|_| Layer::new(verdicts))?;
        Some(Box::new(move |objection| {
            layer.update(|layer| layer.refresh(objection));
            if layer.follower.take_has_new_value() {
                layer.note_new_value();
            }
        }))
    }

    /// Reports for a subscription whose events follow `revision`, until the result is dropped.
    pub fn follow_subscription(&self, id: &str, revision: u64) -> Option<Following<Subscribed>> {
        self.follow(|board| Subscribed::new(id, revision, board.last_read(id)))
    }

    fn follow<F: Follower>(&self, make: impl FnOnce(&Board) -> F) -> Option<Following<F>> {
        let instance = self.is_on().then(|| self.instance.get())?;
        let following = instance.board.add(make(&instance.board));
        let mut thread = lock(&instance.thread);
        if matches!(*thread, Thread::NotStarted) {
            let (identity, board) = (self.identity(), instance.board.clone());
            let publisher = Publisher {
                roster: self.backend.roster(&identity.secret),
                identity,
                board: board.clone(),
                reading: self.reading.clone(),
                warnings: self.warnings.clone(),
            };
            match Task::spawn("dagstack-report", |_| publisher.run()) {
                Ok(task) => *thread = Thread::Running(task, dagstack_process::listen(board)),
                Err(error) => self.warnings.send(publisher::unlisted(error)),
            }
        }
        Some(following)
    }

    /// Notes what a `get` gave, since that is what a subscriber runs until its first event.
    pub fn note_read(&self, id: &str, revision: u64, outcome: &Result<Value>) {
        if self.is_on() {
            self.instance.get().board.note_read(id, revision, outcome);
        }
    }

    /// Has the report made again.
    pub fn refresh(&self) {
        self.instance.get().board.note_change();
    }

    /// With `None`, the process is healthy again.
    pub fn set_unhealthy(&self, reason: Option<&str>) {
        self.instance.get().board.set_unhealthy(reason);
    }

    /// Sends the last report, which says that the process ends with this status. It waits a second at most.
    pub fn leave(&self, status: i32) {
        let instance = self.instance.get();
        let thread = std::mem::replace(&mut *lock(&instance.thread), Thread::Ended);
        if let Thread::Running(task, _listening) = thread {
            instance.board.hear(EndNotice::Exit(status));
            drop(task);
        }
    }

    /// Leaves the last report to the process's exit, if that will tell its status. The store may close before then.
    pub fn leave_at_exit(&self) {
        if !dagstack_process::KNOWS_EXIT_STATUS {
            return self.leave(0);
        }
        let instance = self.instance.get();
        instance.board.expect_exit();
        std::mem::forget(std::mem::replace(&mut *lock(&instance.thread), Thread::Ended));
    }
}
