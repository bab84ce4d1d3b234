//! Keeps a callback from starting once its subscription has ended.

use std::{
    sync::{Condvar, Mutex},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use super::progress::Progress;
use crate::sync::{lock, wait_while};

/// A call is given this long to end. Waiting for as long as it takes could deadlock.
const TIME_TO_END: Duration = Duration::from_millis(250);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    call_ended: Condvar,
}

#[derive(Default)]
struct State {
    call: Option<(ThreadId, Progress, Instant)>,
    is_closed: bool,
}

impl Gate {
    /// Asked right before each call, on the thread that makes it. `false` forbids the call.
    pub fn begin_call(&self) -> bool {
        let call = (thread::current().id(), Progress::of_this_thread(), Instant::now());
        let mut state = lock(&self.state);
        state.call = (!state.is_closed).then_some(call);
        !state.is_closed
    }

    pub fn end_call(&self) {
        let mut state = lock(&self.state);
        if state.call.take().is_some() && state.is_closed {
            self.call_ended.notify_all();
        }
    }

    pub fn close(&self) {
        lock(&self.state).is_closed = true;
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    /// After [`close`](Self::close): waits until a call that another thread was let through to make has started.
    pub fn await_started(&self) {
        let Some((caller, mut progress, since)) = lock(&self.state).call else { return };
        let has_ended = |within| {
            wait_while(&self.call_ended, lock(&self.state), Some(within), |state| state.call.is_some()).call.is_none()
        };
        if caller == thread::current().id() || has_ended(TIME_TO_END.saturating_sub(since.elapsed())) {
            return;
        }
        // The time that has passed proves nothing: the thread may have been kept off the processor.
        while !progress.is_proven() && !has_ended(TIME_BETWEEN_LOOKS) {}
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::{
        Barrier,
        atomic::{AtomicBool, Ordering::SeqCst},
    };

    use super::*;

    #[test]
    fn a_call_that_neither_sleeps_nor_ends_is_waited_for_only_until_it_has_run() {
        let (gate, let_through, is_over) = (Gate::default(), Barrier::new(2), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                assert!(gate.begin_call());
                let_through.wait();
                while !is_over.load(SeqCst) {
                    std::hint::spin_loop();
                }
            });
            let_through.wait();
            gate.close();
            gate.await_started();
            is_over.store(true, SeqCst);
        });
        assert!(!gate.begin_call());
    }
}
