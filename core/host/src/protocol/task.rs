//! The work that only a host can do, and how the engine's requests become that work.

use std::sync::Arc;

use crate::{Argument, Job};
use dagstack_engine::live::{ChangeEvent, SecretRequest, SourceIndex, SubscriptionId};
use dagstack_values::{Environment, Reader, section::Typed};

/// A host, for the length of one call into the core. It is called only on the thread that made that call, and with no
/// lock held, so it may call the core again.
pub trait TaskRunner {
    /// The variables of one source. `None` asks for those of the whole load, of the store, or of the command.
    fn environment(&self, source: Option<SourceIndex>) -> &dyn Environment;

    /// Runs a task now and gives its outcome. A host that cannot block is given only the tasks that end at once here:
    /// `Validate`, `Published`, `Log` and `Start`.
    fn run(&self, task: HostTask) -> Argument;

    /// Runs these tasks, side by side if it can, and gives their outcomes in the same order.
    fn run_all(&self, tasks: Vec<HostTask>) -> Vec<Argument> {
        tasks.into_iter().map(|task| self.run(task)).collect()
    }

    /// False for a host that runs on an event loop.
    fn can_block(&self) -> bool {
        true
    }

    /// Tells apart the coroutines that take turns on one thread, if a validator can be suspended among them.
    fn coroutine(&self) -> u64 {
        0
    }
}

/// One thing for a host to do. Its outcome is [`Argument::NOTHING`] unless the variant says otherwise. Any task that
/// runs a user's code may also end in [`Argument::Error`] or [`Argument::Thrown`].
pub enum HostTask {
    /// Load a user's source. The outcome is its tree.
    LoadSource(SourceIndex),
    /// Start a user's watch, which reports each change with [`Command::SourceChanged`](crate::Command::SourceChanged).
    WatchSource(SourceIndex),
    /// Stop that watch, if it is running.
    UnwatchSource(SourceIndex),
    /// Close a user's source.
    CloseSource(SourceIndex),
    /// Ask a user's secret source. The outcome is [`Argument::Secret`], or a list of the value, its version and its
    /// expiry in milliseconds since 1970. The last two may be null.
    ResolveSecret(SecretRequest),
    /// Close the user's secret source of this scheme.
    CloseSecretSource(String),
    /// Read a subscription's section from a configuration that is not in force yet. The outcome is the section's error.
    Validate(SubscriptionId, Reader),
    /// The same for a subscription that gave its shape, so that the core has converted the section. The outcome is a
    /// list of issues, each of which is a list of a path's steps and a message.
    ValidateConverted(SubscriptionId, Typed),
    /// Call a subscription's callback, unless the host has just ended that subscription. A failure may also be a list
    /// of texts, in which each second one is a stack trace. The core removes secrets from the others.
    Deliver(SubscriptionId, Delivery),
    /// There is a new version. A host that keeps a view takes it again.
    Published,
    /// Write to the host's log.
    Log(Level, String),
    /// Resume this job and see it to its end, on a thread or coroutine of its own that has this name. With no name,
    /// do so before the current call returns to the user, as far as the host can.
    Start(Job, Option<&'static str>),
}

/// What a callback is called with.
#[derive(Clone)]
pub enum Delivery {
    /// One changed leaf.
    Leaf(Arc<ChangeEvent>),
    /// The whole configuration before and after. The host reads its section from each.
    Versions(Reader, Reader),
    /// The section before and after, for a subscription that gave its shape.
    Sections(Typed, Typed),
    /// The keys of the flags that one change touched, and the paths of any other values.
    FlagKeys(Vec<String>),
    /// Why a provider's answers have become stale, or `None` once they no longer are.
    Staleness(Option<String>),
    /// One change to a store.
    #[cfg(feature = "store")]
    Store(Arc<dagstack_store::StoreEvent>),
}

/// How serious a line of the log is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The library goes on with what it had.
    Warning,
    /// A user's code has failed.
    Error,
}

impl dyn TaskRunner + '_ {
    pub(crate) fn log(&self, level: Level, message: String) {
        self.run(HostTask::Log(level, message));
    }

    /// Says whether the host could start the job. If not, the log has `consequence`.
    pub(crate) fn start(&self, job: Job, thread: &'static str, consequence: impl FnOnce() -> String) -> bool {
        let Some(why) = self.run(HostTask::Start(job, Some(thread))).failure() else { return true };
        self.log(Level::Error, format!("{}, as the thread {thread} could not be started: {why}", consequence()));
        false
    }
}
