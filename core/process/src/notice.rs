//! What a listener is told, and how long it may take over it.

use std::time::Duration;

/// The longest that listeners may hold up a signal or an exit.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum EndNotice {
    /// SIGTERM or SIGINT has come. It has its usual effect next.
    Stop,
    /// The process is exiting with this status, or with 0 where the system does not say.
    Exit(i32),
}
