//! Runs an asynchronous client from blocking code. Its runtime has no thread, and runs only inside these calls.

use std::{pin::pin, sync::Arc, time::Duration};

use dagstack_engine::{
    source::{Failure, Outcome},
    task::Interrupt,
};
use futures_util::future::{Either, select};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::Semaphore,
    time::timeout,
};

pub(crate) struct Driver {
    runtime: Option<Runtime>,
    /// Only a signal to stop: it has no permits, and closing it ends every call, now or later.
    running: Arc<Semaphore>,
}

impl Driver {
    pub fn new() -> Outcome<Driver> {
        let runtime = Builder::new_current_thread().enable_all().thread_keep_alive(Duration::ZERO).build();
        let runtime = runtime.map_err(|error| Failure::Unreachable(format!("cannot start the client: {error}")))?;
        Ok(Driver { runtime: Some(runtime), running: Arc::new(Semaphore::new(0)) })
    }

    /// `None` if `work` took longer than `limit`, or was interrupted.
    pub fn run<T: Send>(&self, limit: Duration, work: impl Future<Output = T> + Send) -> Option<T> {
        let run = || {
            self.runtime.as_ref()?.block_on(async {
                match select(pin!(self.running.acquire()), pin!(timeout(limit, work))).await {
                    Either::Left(_) => None,
                    Either::Right((done, _)) => done.ok(),
                }
            })
        };
        // A program may load its configuration inside its own runtime, where no other can be entered.
        match Handle::try_current() {
            Ok(_) => std::thread::scope(|scope| scope.spawn(run).join().ok()?),
            Err(_) => run(),
        }
    }

    pub fn interrupt(&self) -> Interrupt {
        let running = self.running.clone();
        Box::new(move || running.close())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop would wait for a name look-up.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
