//! Connects to whichever of several places answers.

use std::{net::SocketAddr, time::Duration};

use dagstack_engine::source::{Failure, Outcome};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{net::lookup_host, time::timeout};

pub async fn addresses_of(host: &str, port: u16) -> Outcome<Vec<SocketAddr>> {
    let found = lookup_host((host, port)).await;
    Ok(found.map_err(|error| Failure::Unreachable(format!("cannot reach the server: {error}")))?.collect())
}

/// Starts each attempt when another fails, or when the one before it has had its `head_start`. That one goes on, so
/// a silent server holds up no other, and a slow one loses no time. A denial ends the race.
pub async fn first_success<T>(attempts: Vec<impl Future<Output = Outcome<T>>>, head_start: Duration) -> Outcome<T> {
    let (mut waiting, mut running) = (attempts.into_iter(), FuturesUnordered::new());
    let mut worst = Failure::Unreachable("the host has no address".into());
    loop {
        running.extend(waiting.next());
        let next =
            if waiting.len() == 0 { Ok(running.next().await) } else { timeout(head_start, running.next()).await };
        match next {
            Ok(Some(outcome @ (Ok(_) | Err(Failure::Denied(_))))) => return outcome,
            // The offline cache must not hide a refusal.
            Ok(Some(Err(failure))) if matches!(worst, Failure::Unreachable(_)) => worst = failure,
            Ok(None) => return Err(worst),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Driver;

    const HOUR: u64 = 3_600_000;

    /// Each attempt ends after its milliseconds.
    fn race<const N: usize>(head_start: u64, attempts: [(u64, Outcome<&'static str>); N]) -> String {
        let attempts = attempts.map(|(after, outcome)| async move {
            tokio::time::sleep(Duration::from_millis(after)).await;
            outcome
        });
        let race = first_success(attempts.into(), Duration::from_millis(head_start));
        let outcome = Driver::new().unwrap().run(Duration::from_secs(60), race).expect("the race ends");
        outcome.map_or_else(Failure::into_message, String::from)
    }

    #[test]
    fn a_silent_attempt_holds_up_no_other_and_a_slow_one_may_still_win() {
        assert_eq!(race(1, [(HOUR, Ok("silent")), (0, Ok("second"))]), "second");
        assert_eq!(race(1, [(50, Ok("slow")), (HOUR, Ok("silent"))]), "slow");
        assert_eq!(race(HOUR, [(50, Ok("first")), (0, Ok("second"))]), "first");
    }

    #[test]
    fn a_failure_starts_the_next_attempt_unless_it_is_a_denial() {
        let down = || (0, Err(Failure::Unreachable("down".into())));
        let refused = || (0, Err(Failure::Refused("refused".into())));
        assert_eq!(race(HOUR, [down(), refused(), (0, Ok("third"))]), "third");
        assert_eq!(race(HOUR, [down(), refused(), down()]), "refused");
        assert_eq!(race(HOUR, [(0, Err(Failure::Denied("denied".into()))), (0, Ok("second"))]), "denied");
    }
}
