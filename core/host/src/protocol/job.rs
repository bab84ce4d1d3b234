//! A command that cannot go on until its host has done something.

use std::sync::Arc;

use crate::{Argument, CallError, HostTask, Reply, TaskRunner};
use dagstack_engine::live::SourceIndex;
use dagstack_values::Environment;

/// How far a command has come.
#[must_use]
pub enum Progress {
    /// It is over.
    Done(Result<Reply, CallError>),
    /// Run these tasks, side by side if possible, and resume the job with their outcomes in the same order.
    Tasks(Vec<HostTask>, Job),
    /// Resume the job where it may block: without Python's GIL, or [off the event loop](Job::resume_off_loop).
    Block(Job),
    /// The job is idle. Resume it after [`Job::wait`], or once [`Job::set_waker`]'s waker has been called. A host
    /// should hold its configuration weakly meanwhile.
    Wait(Job),
}

type Continuation = Box<dyn FnOnce(Vec<Argument>, &dyn TaskRunner) -> Progress + Send>;

type NameFilter = Box<dyn Fn(&str) -> bool + Send>;

/// The rest of a command. Dropping it abandons that command.
pub struct Job {
    continuation: Continuation,
    variables: Option<Option<SourceIndex>>,
    /// Which of those variables it may read, if that is not all.
    readable: Option<NameFilter>,
    awaited: Option<Arc<dyn Awaited>>,
}

/// Something that an idle job waits for.
pub(crate) trait Awaited: Send + Sync {
    fn wait(&self);

    fn set_waker(&self, waker: Box<dyn Fn() + Send + Sync>);
}

impl Job {
    pub(crate) fn new(next: impl FnOnce(&dyn TaskRunner) -> Progress + Send + 'static) -> Job {
        Job { continuation: Box::new(|_, runner| next(runner)), variables: None, readable: None, awaited: None }
    }

    /// Goes on, with the outcomes of the tasks that came with this job.
    pub fn resume(self, outcomes: Vec<Argument>, runner: &dyn TaskRunner) -> Progress {
        (self.continuation)(outcomes, runner)
    }

    /// For [`Progress::Block`]: the argument with which the job will call [`TaskRunner::environment`], if it does.
    pub fn variables(&self) -> Option<Option<SourceIndex>> {
        self.variables
    }

    /// Whether a copy of those variables must have the one called `name`.
    pub fn may_read(&self, name: &str) -> bool {
        self.readable.as_ref().is_none_or(|is_readable| is_readable(name))
    }

    /// Resumes a [`Progress::Block`] on a thread that cannot call the host, with a copy of its variables.
    pub fn resume_off_loop(self, variables: &dyn Environment) -> Progress {
        self.resume(Vec::new(), &OffLoop(variables))
    }

    /// Blocks until an idle job has something to do, or has ended.
    pub fn wait(&self) {
        self.awaited.iter().for_each(|awaited| awaited.wait());
    }

    /// For a host that cannot block. `waker` runs on any thread, perhaps at once and perhaps many times, and must not
    /// call the core. It replaces this job's last waker, and is dropped when the job has ended.
    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        if let Some(awaited) = &self.awaited {
            awaited.set_waker(Box::new(waker));
        }
    }
}

struct OffLoop<'a>(&'a dyn Environment);

impl TaskRunner for OffLoop<'_> {
    fn environment(&self, _: Option<SourceIndex>) -> &dyn Environment {
        self.0
    }

    fn run(&self, _: HostTask) -> Argument {
        unreachable!("a job returns to the event loop before it has a task")
    }

    fn can_block(&self) -> bool {
        false
    }
}

impl Progress {
    pub(crate) const FINISHED: Progress = Progress::Done(Ok(Reply::Nothing));

    pub(crate) fn after(
        tasks: Vec<HostTask>,
        next: impl FnOnce(Vec<Argument>, &dyn TaskRunner) -> Progress + Send + 'static,
    ) -> Progress {
        Progress::Tasks(tasks, Job { continuation: Box::new(next), variables: None, readable: None, awaited: None })
    }

    pub(crate) fn after_one(
        task: HostTask,
        next: impl FnOnce(Argument, &dyn TaskRunner) -> Progress + Send + 'static,
    ) -> Progress {
        Progress::after(vec![task], |mut outcomes, runner| next(outcomes.pop().unwrap_or(Argument::NOTHING), runner))
    }

    /// Goes on with `next` on the host's own thread, where it can be given tasks.
    pub(crate) fn on_host(next: impl FnOnce(&dyn TaskRunner) -> Progress + Send + 'static) -> Progress {
        Progress::Tasks(Vec::new(), Job::new(next))
    }

    /// Goes on with `work`, which may wait for a server, and so cannot call the host.
    pub(crate) fn blocking(work: impl FnOnce() -> Progress + Send + 'static) -> Progress {
        Progress::Block(Job::new(|_| work()))
    }

    /// As [`blocking`](Self::blocking), for work that reads variables.
    pub(crate) fn blocking_with(
        source: Option<SourceIndex>,
        work: impl FnOnce(&dyn Environment) -> Progress + Send + 'static,
    ) -> Progress {
        Progress::Block(Job { variables: Some(source), ..Job::new(move |runner| work(runner.environment(source))) })
    }

    /// Says which variables a job that blocks may read, so that a host need not copy the rest.
    #[cfg(feature = "store")]
    pub(crate) fn reading_only(mut self, is_readable: impl Fn(&str) -> bool + Send + 'static) -> Progress {
        if let Progress::Block(job) = &mut self {
            job.readable = Some(Box::new(is_readable));
        }
        self
    }

    /// Goes on with `work`, which takes long enough to release a lock for, and not long enough to leave an event loop.
    pub(crate) fn slow(
        runner: &dyn TaskRunner,
        work: impl FnOnce(&dyn TaskRunner) -> Progress + Send + 'static,
    ) -> Progress {
        if runner.can_block() { Progress::Block(Job::new(work)) } else { work(runner) }
    }

    pub(crate) fn idle(
        awaited: Arc<dyn Awaited>,
        next: impl FnOnce(&dyn TaskRunner) -> Progress + Send + 'static,
    ) -> Progress {
        Progress::Wait(Job { awaited: Some(awaited), ..Job::new(next) })
    }
}

impl<T: Into<Reply>, E: Into<CallError>> From<Result<T, E>> for Progress {
    fn from(result: Result<T, E>) -> Progress {
        Progress::Done(result.map(Into::into).map_err(Into::into))
    }
}

/// Sees a command to its end on this thread. It is the whole protocol for a host that can block anywhere.
pub fn finish(mut progress: Progress, runner: &dyn TaskRunner) -> Result<Reply, CallError> {
    loop {
        progress = match progress {
            Progress::Done(result) => return result,
            Progress::Tasks(tasks, job) => job.resume(runner.run_all(tasks), runner),
            Progress::Block(job) | Progress::Wait(job) => {
                job.wait();
                job.resume(Vec::new(), runner)
            }
        }
    }
}
