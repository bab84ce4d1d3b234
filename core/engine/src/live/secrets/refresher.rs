//! Fetches in the background: secrets that expire or are polled, failed ones again, and those that a held change lacks.

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, Scope},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use dagstack_values::secret::Address;

use super::{Provider, Wanted, files};
use crate::{
    live::{
        Engine, Host, Notice,
        engine_state::{EngineState, Plan},
        pending_updates::PendingUpdates,
        watch::Lookout,
    },
    sync::lock,
    task::{Signal, Task, Worker},
};

/// A user's source that has not answered by then is asked again.
const PATIENCE: Duration = Duration::from_secs(60);

/// The longest that a secret goes unfollowed after a read has fetched it.
const TIME_TO_SETTLE: Duration = Duration::from_millis(250);

/// The threads that keep one engine's secrets fresh.
#[derive(Default)]
pub(in crate::live) struct SecretThreads {
    refresher: Option<Task>,
    files: Vec<(Arc<Address>, PathBuf)>,
    file_watcher: Option<(Worker, Arc<Mutex<Lookout>>)>,
    /// Has the host settle what reads have fetched, at that time.
    reminder: Option<(Task, Instant)>,
}

struct SecretRefresher {
    plan: Arc<Plan>,
    engine_state: Arc<ArcSwap<EngineState>>,
    pending: Arc<PendingUpdates>,
    is_watching: Arc<AtomicBool>,
    asked: foldhash::HashMap<Arc<Address>, Instant>,
}

impl Engine {
    /// The secret files in use, with what their watcher knows of their writers.
    pub(super) fn files_to_refresh(&self, known: Arc<EngineState>) -> files::Refresh {
        let (plan, runtime) = (self.shared.plan.clone(), self.shared.runtime.load());
        let threads = lock(&runtime.secret_threads);
        let files: indexmap::IndexSet<_> =
            threads.files.iter().cloned().chain(files::in_use(&plan, &known, true)).collect();
        let lookout = threads.file_watcher.as_ref().map(|(_, lookout)| lookout.clone()).unwrap_or_default();
        files::Refresh { plan, known, files: files.into_iter().collect(), lookout }
    }

    /// Has the host run a transaction in a moment, which settles first. `false` if it cannot.
    pub(super) fn settle_soon(&self) -> bool {
        let runtime = self.shared.runtime.load();
        let mut secret_threads = lock(&runtime.secret_threads);
        if self.is_closed() || secret_threads.reminder.as_ref().is_some_and(|(_, due)| *due > Instant::now()) {
            return true;
        }
        let (pending, nothing) = (runtime.pending.clone(), Wanted::new(&self.shared.plan.providers, []));
        let due = Instant::now() + TIME_TO_SETTLE;
        let remind = move |signal: &Signal| {
            // One that is replaced a moment before it wakes still reminds. A closed pending updates takes nothing.
            signal.sleep(TIME_TO_SETTLE);
            pending.put_answers(nothing);
        };
        secret_threads.reminder = Task::spawn("dagstack-settle", remind).ok().map(|task| (task, due));
        secret_threads.reminder.is_some()
    }

    /// Starts, wakes or redirects the threads after a change to the secrets in use.
    pub(in crate::live) fn refresh_in_background(&self, host: &dyn Host) {
        let shared = &self.shared;
        if shared.plan.watch == Some(false) {
            return;
        }
        let runtime = shared.runtime.load();
        let mut secret_threads = lock(&runtime.secret_threads);
        let engine_state = shared.engine_state.load();
        if self.is_closed() || (engine_state.secrets.latest.is_empty() && secret_threads.file_watcher.is_none()) {
            return;
        }
        let refresher = SecretRefresher {
            plan: shared.plan.clone(),
            engine_state: shared.engine_state.clone(),
            pending: runtime.pending.clone(),
            is_watching: shared.is_watching.clone(),
            asked: Default::default(),
        };
        let mut warnings = Vec::new();
        match &secret_threads.refresher {
            Some(task) => task.poke(),
            None if refresher.schedule(&engine_state).is_empty() => {}
            None => match Task::spawn("dagstack-secrets", |signal| thread::scope(|scope| refresher.run(signal, scope)))
            {
                Ok(task) => secret_threads.refresher = Some(task),
                Err(error) => {
                    warnings.push(format!("secrets are not refreshed, as no thread could be started: {error}"))
                }
            },
        }
        let watched = files::in_use(&shared.plan, &engine_state, shared.is_watching.load(SeqCst));
        if watched != secret_threads.files {
            secret_threads.file_watcher = None;
            if !watched.is_empty() {
                let (watcher, warning) = files::watch(&shared.plan, &shared.engine_state, &runtime.pending, &watched);
                secret_threads.file_watcher = watcher.map(|(worker, lookout)| (worker, Arc::new(lookout.into())));
                warnings.extend(warning);
            }
            secret_threads.files = watched;
        }
        let is_busy = secret_threads.refresher.is_some() || secret_threads.file_watcher.is_some();
        drop(secret_threads);
        if is_busy {
            self.start_waiting(host);
        }
        warnings.into_iter().for_each(|warning| host.notify(Notice::Warning(warning)));
    }
}

impl SecretRefresher {
    fn run<'s>(mut self, signal: &Signal, scope: &'s Scope<'s, '_>) {
        loop {
            let engine_state = self.engine_state.load_full();
            self.asked.retain(|address, asked| {
                engine_state.secrets.latest.get(address).is_some_and(|latest| latest.began < *asked)
            });
            let schedule = self.schedule(&engine_state);
            let now = Instant::now();
            let units: foldhash::HashSet<Address> =
                schedule.iter().filter(|(_, due)| *due <= now).map(|(address, _)| address.whole()).collect();
            let due: Vec<_> = engine_state
                .secrets
                .latest
                .keys()
                .filter(|address| units.contains(&address.whole()))
                .cloned()
                .collect();
            drop(engine_state);
            self.asked.extend(due.iter().map(|address| (address.clone(), now)));
            let next =
                if due.is_empty() { schedule.iter().map(|(_, due)| *due - now).min() } else { Some(Duration::ZERO) };
            self.fetch(due, scope);
            if !signal.sleep(next) {
                return;
            }
        }
    }

    fn schedule(&self, engine_state: &EngineState) -> Vec<(Arc<Address>, Instant)> {
        let polls = self.is_watching.load(SeqCst);
        let entries = engine_state.secrets.latest.iter().filter_map(|(address, latest)| {
            let poll = match self.plan.providers.get(&address.scheme)? {
                Provider::Own { .. } => None,
                Provider::BuiltIn(backend) if backend.0.is_remote() => {
                    backend.0.poll_interval().filter(|_| polls || address.is_private())
                }
                _ => return None,
            };
            let is_failing =
                latest.answer.as_ref().is_some_and(|answer| match engine_state.accepted.secrets.get(address) {
                    Some(binding) => !binding.can_use(answer),
                    None => answer.is_err(),
                });
            let due =
                self.asked.get(address).map(|asked| *asked + PATIENCE).or_else(|| latest.due(is_failing, poll))?;
            Some((address.clone(), due))
        });
        entries.collect()
    }

    /// Each source is asked apart, so that a slow one keeps no other waiting.
    fn fetch<'s>(&self, mut due: Vec<Arc<Address>>, scope: &'s Scope<'s, '_>) {
        let providers = &self.plan.providers;
        due.sort_by(|a, b| a.scheme.cmp(&b.scheme));
        for addresses in due.chunk_by(|a, b| a.scheme == b.scheme) {
            let (wanted, pending) = (Wanted::new(providers, addresses.to_vec()), self.pending.clone());
            if providers.backend(&addresses[0]).is_none() {
                pending.ask_host(wanted);
                continue;
            }
            // If no thread can be started, they are asked for again after `PATIENCE`.
            let _ = thread::Builder::new().name("dagstack-fetch".into()).spawn_scoped(scope, move || {
                wanted.fetch_built_in();
                pending.put_answers(wanted);
            });
        }
    }
}
