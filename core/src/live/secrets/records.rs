//! The newest answer for each secret, whether or not it is in force.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use super::{Bindings, Provider, Providers, Wanted};
use crate::{
    Error, SourceStatus,
    live::candidate::Candidate,
    secret::{Address, Answer, Miss, deferred},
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
    /// Why rotated values are not in force.
    pub error: Option<Error>,
}

/// What some answers changed.
#[derive(Default)]
pub(in crate::live) struct News {
    pub has_rotation: bool,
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

impl Records {
    pub fn answer(&self, address: &Address) -> Option<&Answer> {
        self.latest.get(address)?.answer.as_ref()
    }

    pub fn is_shared_with(&self, other: &Records) -> bool {
        Arc::ptr_eq(&self.latest, &other.latest)
    }

    pub fn absorb(&mut self, answers: &[Wanted], accepted: Option<&Candidate>) -> News {
        let mut news = News::default();
        for (wanted, (address, answer)) in
            answers.iter().flat_map(|wanted| wanted.items.iter().map(move |item| (wanted, item)))
        {
            let earlier = self.latest.get(address).filter(|earlier| earlier.answer.is_some());
            let is_noted = answer.get().is_none() && self.latest.contains_key(address);
            if is_noted || earlier.is_some_and(|earlier| wanted.began < earlier.began) {
                continue;
            }
            let is_new = earlier.is_none_or(|earlier| earlier.answer.as_ref() != answer.get());
            let latest = Latest::new(answer.get().cloned(), wanted.began, earlier);
            Arc::make_mut(&mut self.latest).insert(address.clone(), latest);
            if let Some(accepted) = accepted.filter(|_| is_new) {
                news.has_rotation |= self.is_rotated(address, &accepted.secrets);
                news.failures.extend(self.failure(address, accepted));
            }
        }
        news
    }

    /// Notes what reads have fetched, so that it is refreshed like the rest.
    pub fn adopt(&mut self, bindings: &Bindings) {
        for (address, binding) in bindings {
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

    pub fn has_rotation(&self, bindings: &Bindings) -> bool {
        bindings.keys().any(|address| self.is_rotated(address, bindings))
    }

    fn is_rotated(&self, address: &Address, bindings: &Bindings) -> bool {
        let (Some(binding), Some(latest)) = (bindings.get(address), self.answer(address)) else { return false };
        binding.can_use(latest) && binding.answer().is_some_and(|in_use| in_use != latest)
    }

    /// The error of a secret in use whose newest fetch failed.
    fn failure(&self, address: &Address, accepted: &Candidate) -> Option<Error> {
        let (binding, latest) = (accepted.secrets.get(address)?, self.answer(address)?);
        let miss: &Miss =
            latest.as_ref().err().filter(|_| !binding.can_use(latest) && binding.answer() != Some(latest))?;
        let path = &binding.sites[0].path;
        Some(deferred::error(deferred::problem(miss.clone(), address, path, accepted.state.place(path))))
    }

    pub fn first_failure(&self, accepted: &Candidate) -> Option<Error> {
        accepted.secrets.keys().find_map(|address| self.failure(address, accepted)).or_else(|| self.error.clone())
    }

    /// An entry for each registered source that has been asked for something in use.
    pub fn status(
        &self,
        providers: &Providers,
        accepted: &Candidate,
        is_watched: impl Fn(&Provider) -> bool,
    ) -> Vec<SourceStatus> {
        let entry = |(scheme, provider): (&str, &Provider)| {
            let addresses = || accepted.secrets.keys().filter(|address| address.scheme == scheme);
            let accepted_at = addresses().filter_map(|address| Some(self.latest.get(address)?.found_at)).max()?;
            let last_error = addresses().find_map(|address| {
                self.failure(address, accepted)
                    .or_else(|| self.error.clone().filter(|_| self.is_rotated(address, &accepted.secrets)))
            });
            let healthy = last_error.is_none();
            Some(SourceStatus {
                source_id: provider.id(),
                watched: is_watched(provider),
                healthy,
                accepted_at,
                last_error,
            })
        };
        providers.registered().filter_map(entry).collect()
    }
}
