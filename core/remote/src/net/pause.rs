//! What a busy server's `Retry-After` asks for.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use dagstack_engine::source::Failure;

/// A mistaken `Retry-After` must not stop the updates for days.
const LONGEST: Duration = Duration::from_secs(600);

/// A time in which no request is made. The sessions of one source share it, as a failure ends a session.
#[derive(Default)]
pub struct Pause(ArcSwapOption<(Failure, Instant)>);

impl Pause {
    pub fn begin(&self, cause: Failure, time: Duration) {
        self.0.store(Some(Arc::new((cause, Instant::now() + time.min(LONGEST)))));
    }

    /// The answer that began it and the time that is left, unless it is over.
    pub fn left(&self) -> Option<(Failure, Duration)> {
        let (cause, end) = &*self.0.load_full()?;
        Some((cause.clone(), end.checked_duration_since(Instant::now())?))
    }
}
