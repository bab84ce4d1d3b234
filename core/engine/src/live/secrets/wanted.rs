//! A set of secrets to fetch, and the answers as they come.

use std::{
    sync::{Arc, OnceLock},
    thread,
    time::Instant,
};

use dagstack_values::{
    Environment, ProcessEnvironment, Reason, Result, SecretValue,
    secret::{Address, Answer, Miss, read_variable},
};
use indexmap::IndexMap;

use super::{Provider, Providers, files::Refresh};
use crate::task::side_by_side;

/// The secrets that only the host can give.
pub trait SecretHost {
    /// The variables of the `env` scheme.
    fn environment(&self) -> &dyn Environment;

    /// Asks the user's own sources, side by side if it can, and answers in the same order. It may block.
    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>>;
}

/// A host whose user has no secret source of their own.
pub struct NoOwnSecrets<'a>(pub &'a dyn Environment);

impl NoOwnSecrets<'_> {
    /// With the variables of the process.
    pub const PROCESS: NoOwnSecrets<'static> = NoOwnSecrets(&ProcessEnvironment);
}

impl SecretHost for NoOwnSecrets<'_> {
    fn environment(&self) -> &dyn Environment {
        self.0
    }

    fn resolve(&self, _: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        Vec::new()
    }
}

/// One call of a user's secret source.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct SecretRequest {
    /// Says which source to call.
    pub scheme: String,
    /// `path[?query][#field]`, unescaped.
    pub path: String,
}

/// Secrets that a change needs. A host that can block calls [`fetch`](Self::fetch); one that cannot runs
/// [`fetch_built_in`](Self::fetch_built_in) on another thread, and [`answer`](Self::answer)s the rest when it can.
#[derive(Clone)]
pub struct Wanted {
    providers: Arc<Providers>,
    pub(super) began: Instant,
    pub(super) items: Vec<(Arc<Address>, OnceLock<Answer>)>,
    /// Files whose writers are waited for, so that they are read with the remote secrets.
    awaited: Option<Arc<Refresh>>,
}

impl Wanted {
    pub(in crate::live) fn new(
        providers: &Arc<Providers>,
        addresses: impl IntoIterator<Item = Arc<Address>>,
    ) -> Wanted {
        let distinct: indexmap::IndexSet<_> = addresses.into_iter().collect();
        let items = distinct.into_iter().map(|address| (address, OnceLock::new())).collect();
        Wanted { providers: providers.clone(), began: Instant::now(), items, awaited: None }
    }

    pub(super) fn awaiting(self, files: Refresh) -> Wanted {
        Wanted { awaited: (!files.files.is_empty()).then(|| Arc::new(files)), ..self }
    }

    /// Answers at once what is on this machine: variables and files.
    pub(in crate::live) fn with_local(self, environment: &dyn Environment) -> Wanted {
        for (address, answer) in &self.items {
            if self.providers.reads_variables(&address.scheme) {
                answer.get_or_init(|| read_variable(address, environment));
            }
        }
        if self.awaited.is_none() {
            self.read_files();
        }
        self
    }

    pub(in crate::live) fn addresses(&self) -> impl Iterator<Item = &Arc<Address>> {
        self.items.iter().map(|(address, _)| address)
    }

    pub(in crate::live) fn is_complete(&self) -> bool {
        self.items.iter().all(|(_, answer)| answer.get().is_some())
    }

    /// The id of a built-in source that must be waited for, if one must.
    pub fn built_in_source(&self) -> Option<String> {
        let mut unanswered = self.items.iter().filter(|(_, answer)| answer.get().is_none());
        unanswered.find_map(|(address, _)| self.providers.backend(address)).map(crate::source::SecretBackend::id)
    }

    /// Does everything, and blocks until it is done.
    pub fn fetch(&self, host: &dyn SecretHost) {
        let requests = self.own_requests();
        if requests.is_empty() {
            return self.fetch_built_in();
        }
        // The thread gets a copy: greenlets share one stack, which is overwritten whenever the user's source yields.
        let helper = (!self.units(true).is_empty()).then(|| self.clone()).and_then(|copy| {
            let fetch = move || {
                copy.fetch_built_in();
                copy
            };
            thread::Builder::new().name("dagstack-fetch".into()).spawn(fetch).ok()
        });
        self.answer(host.resolve(&requests));
        let fetched = helper.and_then(|helper| helper.join().ok()).map(|copy| copy.items).unwrap_or_default();
        for ((_, own), (_, fetched)) in self.items.iter().zip(fetched) {
            fetched.into_inner().into_iter().for_each(|answer| drop(own.set(answer)));
        }
        // In case no thread could be started.
        self.fetch_built_in();
    }

    /// Asks the built-in backends, side by side, once for each secret. It blocks, and calls no host code.
    pub fn fetch_built_in(&self) {
        side_by_side(&self.units(true), |unit| self.read(unit));
        self.read_files();
    }

    fn read_files(&self) {
        if let Some(awaited) = self.awaited.as_ref().filter(|_| !self.units(false).is_empty()) {
            let mut answers = awaited.answers();
            for (address, answer) in &self.items {
                answers.remove(&**address).into_iter().for_each(|read| drop(answer.set(read)));
            }
        }
        self.units(false).iter().for_each(|unit| self.read(unit));
    }

    /// What to ask the user's own sources.
    pub fn own_requests(&self) -> Vec<SecretRequest> {
        let request =
            |address: &Address| SecretRequest { scheme: address.scheme.to_string(), path: address.resolver_path() };
        self.own().map(|(address, _)| request(address)).collect()
    }

    /// Takes the results of [`own_requests`](Self::own_requests), in their order.
    pub fn answer(&self, results: Vec<Result<SecretValue>>) {
        let mut results = results.into_iter();
        let next = |item| match results.next() {
            Some(result) => (item, result.map(Into::into).map_err(|error| Miss::of_error(&error))),
            None => (item, Err(Miss::unavailable("the secret source gave no answer"))),
        };
        let answers: Vec<(_, Answer)> = self.own().map(next).collect();
        // The fields of a secret fail together, or one that is asked for again could come from a newer version.
        let outages: foldhash::HashMap<Address, &Miss> = answers
            .iter()
            .filter_map(|((address, _), answer)| Some((address.whole(), answer.as_ref().err()?)))
            .filter(|(_, miss)| matches!(miss, Miss::Failed(Reason::SecretBackendUnavailable, _)))
            .collect();
        for ((address, cell), answer) in &answers {
            let outage = outages.get(&address.whole()).filter(|_| address.field.is_some() && answer.is_ok());
            cell.get_or_init(|| outage.map_or_else(|| answer.clone(), |miss| Err(Miss::clone(miss))));
        }
    }

    fn own(&self) -> impl Iterator<Item = &(Arc<Address>, OnceLock<Answer>)> {
        self.items.iter().filter(|(address, answer)| answer.get().is_none() && self.is_own(address))
    }

    /// Whether one of the user's own sources answers for it.
    pub(super) fn is_own(&self, address: &Address) -> bool {
        matches!(self.providers.get(&address.scheme), Some(Provider::Own { .. }))
    }

    /// The unanswered items of built-in backends, by secret.
    fn units(&self, is_remote: bool) -> Vec<Vec<usize>> {
        let mut units: IndexMap<Address, Vec<usize>> = IndexMap::new();
        for (at, (address, answer)) in self.items.iter().enumerate() {
            if answer.get().is_none()
                && self.providers.backend(address).is_some_and(|backend| backend.0.is_remote() == is_remote)
            {
                units.entry(address.whole()).or_default().push(at);
            }
        }
        units.into_values().collect()
    }

    fn read(&self, unit: &[usize]) {
        let (first, _) = &self.items[unit[0]];
        let stored = self.providers.backend(first).expect("a unit has a backend").0.read(first);
        for (address, answer) in unit.iter().map(|at| &self.items[*at]) {
            answer.get_or_init(|| stored.as_ref().map_err(Miss::clone)?.answer(address.field.as_deref()));
        }
    }
}
