//! Locks that ignore poisoning: a user's callback may panic, and no lock here guards half-made data.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits while `condition` holds, for at most `timeout`.
pub(crate) fn wait_while<'a, T>(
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
