//! Waits for a file's lock, but not for ever: its holder may be paused.

use std::{
    fs::TryLockError,
    io,
    time::{Duration, Instant},
};

use dagstack_engine::task::backoff;

/// How long a call that cannot do without a lock waits for it.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// Repeats `try_lock` until it succeeds. After `patience` it fails with `TimedOut`, in words that name the `holder`.
pub(super) fn acquire(
    try_lock: impl Fn() -> Result<(), TryLockError>,
    patience: Duration,
    holder: &str,
) -> io::Result<()> {
    let (began, mut attempts) = (Instant::now(), 0);
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => {
                let why = format!("{holder} does not let go of its lock; is that process paused?");
                return Err(io::Error::new(io::ErrorKind::TimedOut, why));
            }
            Err(TryLockError::WouldBlock) => attempts += 1,
        }
        std::thread::sleep(backoff(attempts, Duration::from_micros(100), Duration::from_millis(4)));
    }
}
