//! The newest answer for each secret, whether or not it is in force.

use std::{
    cell::LazyCell,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use dagstack_values::{
    Error, Text, Value,
    mask::mask_text,
    secret::{Address, Answer, Miss, deferred},
};
use indexmap::IndexMap;

use super::{Bindings, Provider, Providers, Wanted};
use crate::{
    live::{
        SourceStatus,
        candidate::Candidate,
        monitoring::{ChangeCounts, listed},
    },
    task::backoff,
};

/// Between two background fetches of one secret.
pub(super) const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Latest {
    /// `None` while a held change waits for the first one.
    pub answer: Option<Answer>,
    pub began: Instant,
    ended: Instant,
    found_at: SystemTime,
    failures: u32,
    retry_after: Duration,
}

#[derive(Clone, Default)]
pub(in crate::live) struct Records {
    pub(super) latest: Arc<foldhash::HashMap<Arc<Address>, Latest>>,
    /// Why a scheme's rotated values are not in force.
    pub errors: IndexMap<Text, Option<Error>>,
    /// Each scheme's rotations.
    pub changes: IndexMap<Text, ChangeCounts>,
}

/// The secrets of one source that have newer answers. They are taken or held back together.
pub(in crate::live) struct Rotation {
    pub scheme: Text,
    pub addresses: Vec<Arc<Address>>,
}

/// What some answers changed.
#[derive(Default)]
pub(in crate::live) struct News {
    /// Those with another value or failure. A later expiry alone is no news.
    pub changed: foldhash::HashSet<Arc<Address>>,
    /// Of secrets in use that were not failing in this way before.
    pub failures: Vec<Error>,
}

impl Latest {
    fn new(answer: Option<Answer>, began: Instant, earlier: Option<&Latest>) -> Latest {
        let failed_after = earlier.filter(|_| !matches!(answer, Some(Ok(_))));
        let failures = failed_after.map_or(0, |earlier| earlier.failures + 1);
        Latest {
            answer,
            began,
            ended: Instant::now(),
            found_at: failed_after.map_or_else(SystemTime::now, |earlier| earlier.found_at),
            failures,
            retry_after: backoff(failures, SHORTEST_INTERVAL, LONGEST_RETRY),
        }
    }

    /// When to fetch it again. `is_failing` says that the answer is of no use; `poll` applies to one that is.
    pub fn due(&self, is_failing: bool, poll: Option<Duration>) -> Option<Instant> {
        let Some(answer) = &self.answer else { return Some(self.ended) };
        let expiry = answer.as_ref().ok().and_then(|found| found.expires_at);
        let lifetime = expiry.map(|expiry| expiry.duration_since(self.found_at).unwrap_or_default());
        let wait = if is_failing { self.retry_after } else { lifetime.into_iter().chain(poll).min()? };
        self.ended.checked_add(wait.max(SHORTEST_INTERVAL))
    }
}

fn outcome(answer: &Answer) -> Result<&Value, &Miss> {
    answer.as_ref().map(|found| &found.value)
}

impl Records {
    pub fn answer(&self, address: &Address) -> Option<&Answer> {
        self.latest.get(address)?.answer.as_ref()
    }

    pub fn has_asked_for(&self, address: &Address) -> bool {
        self.latest.contains_key(address)
    }

    pub fn is_shared_with(&self, other: &Records) -> bool {
        Arc::ptr_eq(&self.latest, &other.latest)
    }

    pub fn absorb(&mut self, answers: &[Wanted], accepted: Option<&Candidate>) -> News {
        let mut news = News::default();
        let scrubber = LazyCell::new(|| accepted.map(|accepted| accepted.state.scrubber()).unwrap_or_default());
        for (wanted, (address, answer)) in
            answers.iter().flat_map(|wanted| wanted.items.iter().map(move |item| (wanted, item)))
        {
            let earlier = self.latest.get(address).filter(|earlier| earlier.answer.is_some());
            let is_noted = answer.get().is_none() && self.latest.contains_key(address);
            if is_noted || earlier.is_some_and(|earlier| wanted.began < earlier.began) {
                continue;
            }
            // The user's code wrote the message, and may have quoted the secret that it could not renew.
            let scrub = |miss: Miss| if wanted.is_own(address) { miss.scrubbed(&scrubber) } else { miss };
            let answer = answer.get().map(|answer| answer.clone().map_err(scrub));
            let is_new =
                earlier.and_then(|earlier| earlier.answer.as_ref()).map(outcome) != answer.as_ref().map(outcome);
            let latest = Latest::new(answer, wanted.began, earlier);
            Arc::make_mut(&mut self.latest).insert(address.clone(), latest);
            if let Some(accepted) = accepted.filter(|_| is_new) {
                news.changed.insert(address.clone());
                news.failures.extend(self.failure(address, accepted));
            }
        }
        news
    }

    /// Notes what reads have fetched, so that it is refreshed like the rest.
    pub fn adopt(&mut self, bindings: &Bindings) {
        for (address, binding) in bindings.iter() {
            if let Some(answer) = binding.answer().filter(|_| self.answer(address).is_none()) {
                Arc::make_mut(&mut self.latest)
                    .insert(address.clone(), Latest::new(Some(answer.clone()), Instant::now(), None));
            }
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Address, Option<&Answer>) -> bool) {
        if self.latest.iter().any(|(address, latest)| !keeps(address, latest.answer.as_ref())) {
            Arc::make_mut(&mut self.latest).retain(|address, latest| keeps(address, latest.answer.as_ref()));
        }
    }

    /// No field of a secret rotates while another fails, or a new user would meet the old password.
    pub fn rotations(&self, bindings: &Bindings) -> Vec<Rotation> {
        let failing = bindings.keys().filter(|address| self.miss(address, bindings).is_some());
        let failing: foldhash::HashSet<Address> = failing.map(|address| address.whole()).collect();
        let rotated = bindings.keys().filter(|address| self.is_rotated(address, bindings));
        let mut by_scheme: IndexMap<Text, Vec<Arc<Address>>> = IndexMap::new();
        for address in rotated.filter(|address| !failing.contains(&address.whole())) {
            by_scheme.entry(address.scheme.clone()).or_default().push(address.clone());
        }
        by_scheme.into_iter().map(|(scheme, addresses)| Rotation { scheme, addresses }).collect()
    }

    fn is_rotated(&self, address: &Address, bindings: &Bindings) -> bool {
        let (Some(binding), Some(latest)) = (bindings.get(address), self.answer(address)) else { return false };
        binding.can_use(latest) && binding.answer().is_some_and(|in_use| in_use != latest)
    }

    /// Why the newest fetch of a secret in use failed, if it did.
    fn miss(&self, address: &Address, bindings: &Bindings) -> Option<&Miss> {
        let (binding, latest) = (bindings.get(address)?, self.answer(address)?);
        latest.as_ref().err().filter(|_| !binding.can_use(latest) && binding.answer() != Some(latest))
    }

    pub fn failure(&self, address: &Address, accepted: &Candidate) -> Option<Error> {
        let miss = self.miss(address, &accepted.secrets)?;
        let path = &accepted.secrets[address].sites[0].path;
        Some(deferred::error(deferred::problem(miss.clone(), address, path, accepted.state.place(path))))
    }

    pub fn first_failure(&self, accepted: &Candidate) -> Option<Error> {
        accepted.secrets.keys().find_map(|address| self.failure(address, accepted))
    }

    /// An entry for each registered source that has been asked for something in use.
    pub fn status(
        &self,
        providers: &Providers,
        accepted: &Candidate,
        is_watched: impl Fn(&Provider) -> bool,
    ) -> Vec<(SourceStatus, ChangeCounts)> {
        let entry = |(scheme, provider): (&str, &Provider)| {
            let addresses = || accepted.secrets.keys().filter(|address| address.scheme == scheme);
            let in_force = |address: &Arc<Address>| accepted.secrets[address].cell.answer.get();
            // What a read has fetched has no record until the next change.
            let found_at = |address: &Arc<Address>| match self.latest.get(address) {
                Some(latest) => Some(latest.found_at),
                None => in_force(address).and(accepted.secrets.read_at.get().copied()),
            };
            let accepted_at = addresses().filter_map(found_at).max()?;
            let version = |address: &Arc<Address>| {
                Some((mask_text(&address.path).into_owned(), in_force(address)?.as_ref().ok()?.version.clone()?))
            };
            let failure = addresses().find_map(|address| self.failure(address, accepted));
            let last_error = failure.or_else(|| self.errors.get(scheme)?.clone());
            let healthy = last_error.is_none();
            let status = SourceStatus {
                source_id: provider.id(),
                watched: is_watched(provider),
                healthy,
                accepted_at,
                last_error,
                revision: listed(addresses().filter_map(version)),
            };
            Some((status, self.changes.get(scheme).copied().unwrap_or_default()))
        };
        providers.registered().filter_map(entry).collect()
    }
}
