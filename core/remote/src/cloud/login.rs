//! Keeps a cloud's credentials, and gets new ones from the same place before they end.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

use arc_swap::ArcSwapOption;
use dagstack_engine::{
    source::{Failure, Outcome},
    sync::{PerProcess, lock},
};

use super::Refusal;

const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// How long a failure is shared, so that a load with many secrets runs the chain once.
const FAILURE_STANDS: Duration = Duration::from_secs(1);

/// A cloud's places for credentials, in the order of its SDKs.
pub trait Chain {
    type Credentials;
    type Place: Copy;

    /// Asks the first place that is set up. If that fails, no later one is asked.
    fn find(&self) -> Outcome<(Self::Place, Grant<Self::Credentials>)>;

    fn ask(&self, place: Self::Place) -> Outcome<Grant<Self::Credentials>>;
}

pub struct Grant<T> {
    pub credentials: T,
    pub ends_at: Option<SystemTime>,
}

pub struct Login<C: Chain> {
    pub chain: C,
    held: ArcSwapOption<Held<C>>,
    failed: PerProcess<Mutex<Option<(Failure, Instant)>>>,
}

/// Its times are by the wall clock, which goes on while a laptop sleeps.
struct Held<C: Chain> {
    /// No other place is ever asked, so that a running program never changes its identity.
    place: C::Place,
    grant: Grant<C::Credentials>,
    due: Option<SystemTime>,
}

fn has_passed(time: Option<SystemTime>) -> bool {
    time.is_some_and(|time| time <= SystemTime::now())
}

impl<C: Chain> Login<C> {
    pub fn new(chain: C) -> Self {
        Login { chain, held: ArcSwapOption::empty(), failed: PerProcess::default() }
    }

    /// Makes a request with the credentials. If the service no longer accepts them, it is made once more with new ones.
    pub fn with<T>(
        &self,
        is_spent: fn(&Refusal) -> bool,
        request: impl Fn(&C::Credentials) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let held = self.current(None)?;
        match request(&held.grant.credentials) {
            Err(refusal) if is_spent(&refusal) => request(&self.current(Some(&held))?.grant.credentials),
            outcome => outcome,
        }
    }

    fn current(&self, spent: Option<&Arc<Held<C>>>) -> Outcome<Arc<Held<C>>> {
        let unspent = || self.held.load_full().filter(|held| spent.is_none_or(|spent| !Arc::ptr_eq(spent, held)));
        let (failed, began) = (self.failed.get(), Instant::now());
        let mut failed = lock(&failed);
        if let Some(held) = unspent().filter(|held| !has_passed(held.due)) {
            return Ok(held);
        }
        let renewed = match failed.as_ref().filter(|(_, until)| began < *until) {
            Some((failure, _)) => Err(failure.clone()),
            None => self.renew().inspect_err(|why| *failed = Some((why.clone(), Instant::now() + FAILURE_STANDS))),
        };
        renewed.or_else(|failure| unspent().filter(|held| !has_passed(held.grant.ends_at)).ok_or(failure))
    }

    fn renew(&self) -> Outcome<Arc<Held<C>>> {
        let (place, grant) = match self.held.load_full() {
            Some(held) => (held.place, self.chain.ask(held.place)?),
            None => self.chain.find()?,
        };
        let due = grant.ends_at.map(|end| {
            let lifetime = end.duration_since(SystemTime::now()).unwrap_or_default();
            end - RENEWAL_MARGIN.min(lifetime / 2)
        });
        let held = Arc::new(Held { place, grant, due });
        self.held.store(Some(held.clone()));
        Ok(held)
    }
}
