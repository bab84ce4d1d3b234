//! Fetches in the background: secrets that expire or are polled, failed ones again, and those that a held change lacks.

use std::{
    path::PathBuf,
    sync::{
        Arc,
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
        inbox::Inbox,
        ledger::{Ledger, Plan},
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
pub(in crate::live) struct Keeping {
    keeper: Option<Task>,
    files: Vec<(Arc<Address>, PathBuf)>,
    file_watcher: Option<Worker>,
    /// Has the host settle what reads have fetched, at that time.
    reminder: Option<(Task, Instant)>,
}

struct Keeper {
    plan: Arc<Plan>,
    ledger: Arc<ArcSwap<Ledger>>,
    inbox: Arc<Inbox>,
    is_watching: Arc<AtomicBool>,
    asked: foldhash::HashMap<Arc<Address>, Instant>,
}

impl Engine {
    /// Has the host run a transaction in a moment, which settles first. `false` if it cannot.
    pub(super) fn settle_soon(&self) -> bool {
        let runtime = self.shared.runtime.load();
        let mut keeping = lock(&runtime.keeping);
        if self.is_closed() || keeping.reminder.as_ref().is_some_and(|(_, due)| *due > Instant::now()) {
            return true;
        }
        let (inbox, nothing) = (runtime.inbox.clone(), Wanted::new(&self.shared.plan.providers, []));
        let due = Instant::now() + TIME_TO_SETTLE;
        let remind = move |signal: &Signal| {
            // One that is replaced a moment before it wakes still reminds. A closed inbox takes nothing.
            signal.sleep(TIME_TO_SETTLE);
            inbox.put_answers(nothing);
        };
        keeping.reminder = Task::spawn("dagstack-settle", remind).ok().map(|task| (task, due));
        keeping.reminder.is_some()
    }

    /// Starts, wakes or redirects the threads after a change to the secrets in use.
    pub(in crate::live) fn keep_secrets(&self, host: &dyn Host) {
        let shared = &self.shared;
        if shared.plan.watch == Some(false) {
            return;
        }
        let runtime = shared.runtime.load();
        let mut keeping = lock(&runtime.keeping);
        let ledger = shared.ledger.load();
        if self.is_closed() || (ledger.secrets.latest.is_empty() && keeping.file_watcher.is_none()) {
            return;
        }
        let keeper = Keeper {
            plan: shared.plan.clone(),
            ledger: shared.ledger.clone(),
            inbox: runtime.inbox.clone(),
            is_watching: shared.is_watching.clone(),
            asked: Default::default(),
        };
        let mut warnings = Vec::new();
        match &keeping.keeper {
            Some(task) => task.poke(),
            None if keeper.schedule(&ledger).is_empty() => {}
            None => match Task::spawn("dagstack-secrets", |signal| thread::scope(|scope| keeper.run(signal, scope))) {
                Ok(task) => keeping.keeper = Some(task),
                Err(error) => {
                    warnings.push(format!("secrets are not refreshed, as no thread could be started: {error}"))
                }
            },
        }
        let watched = files::in_use(&shared.plan, &ledger, shared.is_watching.load(SeqCst));
        if watched != keeping.files {
            keeping.file_watcher = None;
            if !watched.is_empty() {
                let (watcher, warning) = files::watch(&shared.plan, &shared.ledger, &runtime.inbox, &watched);
                keeping.file_watcher = watcher;
                warnings.extend(warning);
            }
            keeping.files = watched;
        }
        let is_busy = keeping.keeper.is_some() || keeping.file_watcher.is_some();
        drop(keeping);
        if is_busy {
            self.start_waiting(host);
        }
        warnings.into_iter().for_each(|warning| host.notify(Notice::Warning(warning)));
    }
}

impl Keeper {
    fn run<'s>(mut self, signal: &Signal, scope: &'s Scope<'s, '_>) {
        loop {
            let ledger = self.ledger.load_full();
            self.asked.retain(|address, asked| {
                ledger.secrets.latest.get(address).is_some_and(|latest| latest.began < *asked)
            });
            let schedule = self.schedule(&ledger);
            let now = Instant::now();
            let units: foldhash::HashSet<Address> =
                schedule.iter().filter(|(_, due)| *due <= now).map(|(address, _)| address.whole()).collect();
            let due: Vec<_> =
                ledger.secrets.latest.keys().filter(|address| units.contains(&address.whole())).cloned().collect();
            drop(ledger);
            self.asked.extend(due.iter().map(|address| (address.clone(), now)));
            let next =
                if due.is_empty() { schedule.iter().map(|(_, due)| *due - now).min() } else { Some(Duration::ZERO) };
            self.fetch(due, scope);
            if !signal.sleep(next) {
                return;
            }
        }
    }

    fn schedule(&self, ledger: &Ledger) -> Vec<(Arc<Address>, Instant)> {
        let polls = self.is_watching.load(SeqCst);
        let entries = ledger.secrets.latest.iter().filter_map(|(address, latest)| {
            let poll = match self.plan.providers.get(&address.scheme)? {
                Provider::Own { .. } => None,
                Provider::BuiltIn(backend) if backend.0.is_remote() => {
                    backend.0.poll_interval().filter(|_| polls || address.is_private())
                }
                _ => return None,
            };
            let is_failing = latest.answer.as_ref().is_some_and(|answer| match ledger.accepted.secrets.get(address) {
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
            let (wanted, inbox) = (Wanted::new(providers, addresses.to_vec()), self.inbox.clone());
            if providers.backend(&addresses[0]).is_none() {
                inbox.ask_host(wanted);
                continue;
            }
            // If no thread can be started, they are asked for again after `PATIENCE`.
            let _ = thread::Builder::new().name("dagstack-fetch".into()).spawn_scoped(scope, move || {
                wanted.fetch_built_in();
                inbox.put_answers(wanted);
            });
        }
    }
}
