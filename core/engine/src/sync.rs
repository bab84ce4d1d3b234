//! Locks that ignore poisoning: a user's callback may panic, and no lock here guards half-made data.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits while `condition` holds, for at most `timeout`.
pub fn wait_while<'a, T>(
    signal: &Condvar,
    guard: MutexGuard<'a, T>,
    timeout: Option<Duration>,
    condition: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    match timeout {
        Some(timeout) => signal.wait_timeout_while(guard, timeout, condition).unwrap_or_else(PoisonError::into_inner).0,
        None => signal.wait_while(guard, condition).unwrap_or_else(PoisonError::into_inner),
    }
}

/// Locks and sockets that a forked child must not share with its parent. It gets new ones, and never drops the old.
#[derive(Default)]
pub struct PerProcess<T>(arc_swap::ArcSwapOption<(u32, std::sync::Arc<T>)>);

impl<T: Default> PerProcess<T> {
    pub fn get(&self) -> std::sync::Arc<T> {
        let process = std::process::id();
        loop {
            let current = self.0.load_full();
            if let Some((_, own)) = current.as_deref().filter(|(owner, _)| *owner == process) {
                return own.clone();
            }
            self.0.compare_and_swap(&current, Some((process, Default::default()).into()));
            std::mem::forget(current);
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        std::mem::forget(self.0.swap(None).filter(|held| held.0 != std::process::id()));
    }
}
