//! The one loop that sends a request again.

use std::time::{Duration, Instant};

use dagstack_engine::source::Outcome;

use super::{Http, Reply, Request};

impl Http {
    /// Sends `request` until `judge` wants no further attempt, the client is interrupted or `deadline` is near.
    ///
    /// `judge` is given each outcome and the number of its attempt, from 1. It returns the result, and how long to
    /// wait if another attempt may do better. With no `deadline`, each attempt has the request's own timeout.
    pub(crate) fn send_with_retries<T>(
        &self,
        request: &Request,
        deadline: Option<Instant>,
        mut judge: impl FnMut(Outcome<Reply>, u32) -> (T, Option<Duration>),
    ) -> T {
        let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let mut attempt = 0;
        loop {
            attempt += 1;
            let request = time_left().into_iter().fold(request.clone(), Request::within);
            let (result, wait) = judge(self.send(request), attempt);
            // The next attempt needs time of its own after the wait.
            if !wait.is_some_and(|wait| time_left().is_none_or(|left| wait * 2 < left) && self.pause(wait)) {
                return result;
            }
        }
    }
}
