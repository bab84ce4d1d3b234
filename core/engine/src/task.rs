//! Background threads that stop when their handle is dropped.

use std::{
    io,
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use crate::sync::{lock, wait_while};

/// Anything that stops when it is dropped.
pub type Worker = Box<dyn Send>;

pub type Interrupt = Box<dyn FnOnce() + Send>;

/// A name look-up or a connect cannot be interrupted. A thread that is in one ends by itself, at its timeout.
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// Requests that one configuration has under way at a time.
const PARALLEL_REQUESTS: usize = 16;

/// What a task and its owner share.
#[derive(Default)]
pub struct Signal {
    state: Mutex<SignalState>,
    changed: Condvar,
}

#[derive(Default)]
struct SignalState {
    is_stopped: bool,
    is_poked: bool,
    is_finished: bool,
    interrupt: Option<Interrupt>,
}

impl Signal {
    /// Sleeps for `duration`, or until poked. `false` once the task must stop.
    pub fn sleep(&self, duration: impl Into<Option<Duration>>) -> bool {
        let is_quiet = |state: &mut SignalState| !state.is_stopped && !state.is_poked;
        let mut state = wait_while(&self.changed, lock(&self.state), duration.into(), is_quiet);
        state.is_poked = false;
        !state.is_stopped
    }

    pub fn is_stopped(&self) -> bool {
        lock(&self.state).is_stopped
    }

    /// Says how to end the blocking call that the task is about to make.
    pub fn on_stop(&self, interrupt: Interrupt) {
        let mut state = lock(&self.state);
        if state.is_stopped {
            drop(state);
            return interrupt();
        }
        state.interrupt = Some(interrupt);
    }

    /// Tells the task to stop, and ends the blocking call that it is in.
    pub fn stop(&self) {
        let interrupt = self.update(|state| {
            state.is_stopped = true;
            state.interrupt.take()
        });
        interrupt.into_iter().for_each(|interrupt| interrupt());
    }

    fn update<T>(&self, change: impl FnOnce(&mut SignalState) -> T) -> T {
        let result = change(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }
}

pub struct Task {
    signal: Arc<Signal>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

impl Task {
    pub fn spawn(name: &str, work: impl FnOnce(&Signal) + Send + 'static) -> io::Result<Task> {
        let signal = Arc::new(Signal::default());
        let shared = signal.clone();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            block_sigpipe();
            work(&shared);
            shared.update(|state| state.is_finished = true);
        })?;
        Ok(Task { signal, thread: Some(thread), process: std::process::id() })
    }

    /// Cuts the task's sleep short.
    pub fn poke(&self) {
        self.signal.update(|state| state.is_poked = true);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // After a fork that the host did not report, the thread and its sockets are the parent's.
        if self.process != std::process::id() {
            return std::mem::forget((self.thread.take(), self.signal.clone()));
        }
        self.signal.stop();
        let Some(thread) = self.thread.take().filter(|own| own.thread().id() != thread::current().id()) else { return };
        let is_running = |state: &mut SignalState| !state.is_finished;
        if wait_while(&self.signal.changed, lock(&self.signal.state), Some(TIME_TO_STOP), is_running).is_finished {
            let _ = thread.join();
        }
    }
}

/// A write to a closed socket must not end a host that has left the signal's default action in place, as Go
/// does for threads that are not its own.
fn block_sigpipe() {
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::Signal::SIGPIPE).thread_block();
}

/// The wait before another try. It doubles from `first` up to `longest`, less a random part of up to a half,
/// so that the clients of one server do not return together.
pub fn backoff(failures: u32, first: Duration, longest: Duration) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(16)).min(longest).mul_f64(1.0 - fastrand::f64() / 2.0)
}

/// Does `work` for each job, on this thread and as many others as help.
pub fn side_by_side<T: Sync>(jobs: &[T], work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let drain = || std::iter::from_fn(|| jobs.get(next.fetch_add(1, SeqCst))).for_each(&work);
    thread::scope(|scope| {
        for _ in 1..jobs.len().min(PARALLEL_REQUESTS) {
            let _ = thread::Builder::new().name("dagstack-fetch".into()).spawn_scoped(scope, || {
                block_sigpipe();
                drain();
            });
        }
        drain();
    });
}
