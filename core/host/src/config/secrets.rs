//! Fetching secrets: the built-in sources are asked by the core, and meanwhile the user's by the host.

use std::{
    sync::{Arc, Once},
    thread,
    time::{Duration, UNIX_EPOCH},
};

use crate::{Argument, HostTask, Job, Progress, TaskRunner};
use dagstack_engine::live::{SecretHost, SecretRequest, Wanted};
use dagstack_values::{Environment, FromValue, Result, SecretValue, Value, secret::secret_source_failed};

/// Answers all that is `wanted`, and goes on with `next` on the host's thread.
pub(crate) fn fetch(
    wanted: Wanted,
    next: impl FnOnce(Wanted, &dyn TaskRunner) -> Progress + Send + 'static,
) -> Progress {
    let (requests, has_built_in) = (wanted.own_requests(), wanted.built_in_source().is_some());
    let fetching = Arc::new(Fetching { wanted, built_in: Once::new() });
    let in_background = (has_built_in && !requests.is_empty()).then(|| fetching.clone());
    let asking =
        Progress::after(requests.into_iter().map(HostTask::ResolveSecret).collect(), move |outcomes, runner| {
            fetching.wanted.answer(outcomes.into_iter().map(secret_of).collect());
            if !has_built_in {
                return next(fetching.into_wanted(), runner);
            }
            Progress::blocking(move || {
                fetching.ask_built_in();
                Progress::on_host(move |runner| next(fetching.into_wanted(), runner))
            })
        });
    let Some(fetching) = in_background else { return asking };
    Progress::on_host(move |runner| {
        fetching.start(runner);
        asking
    })
}

struct Fetching {
    wanted: Wanted,
    built_in: Once,
}

impl Fetching {
    /// If another thread is asking already, it waits for that one.
    fn ask_built_in(&self) {
        self.built_in.call_once_force(|_| self.wanted.fetch_built_in());
    }

    /// Asks the built-in sources in the background. If that cannot start, they are asked after the user's.
    fn start(self: Arc<Self>, runner: &dyn TaskRunner) {
        if runner.can_block() {
            return drop(thread::Builder::new().name("dagstack-fetch".into()).spawn(move || self.ask_built_in()));
        }
        // An event loop knows nothing of the core's threads, and could end while one of them waits for a server.
        let asking = Progress::blocking(move || {
            self.ask_built_in();
            Progress::FINISHED
        });
        runner.run(HostTask::Start(Job::new(|_| asking), None));
    }

    fn into_wanted(self: Arc<Self>) -> Wanted {
        Arc::try_unwrap(self).map_or_else(|shared| shared.wanted.clone(), |own| own.wanted)
    }
}

/// For the engine, which fetches a lazy secret in the middle of a read. Only a host that can block has those.
pub(crate) struct SecretsOf<'a>(pub &'a dyn TaskRunner);

impl SecretHost for SecretsOf<'_> {
    fn environment(&self) -> &dyn Environment {
        self.0.environment(None)
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        let tasks = requests.iter().cloned().map(HostTask::ResolveSecret).collect();
        self.0.run_all(tasks).into_iter().map(secret_of).collect()
    }
}

fn secret_of(outcome: Argument) -> Result<SecretValue> {
    match outcome {
        Argument::Secret(secret) => Ok(secret),
        Argument::Error(error) => Err(error),
        Argument::Thrown(text) => Err(secret_source_failed(&text)),
        other => other.value().and_then(listed_secret).ok_or_else(|| secret_source_failed("its value is not a string")),
    }
}

fn listed_secret(fields: &Value) -> Option<SecretValue> {
    let mut fields = fields.as_list()?.iter();
    let secret = SecretValue::new(fields.next()?.as_str()?);
    let version = fields.next().and_then(Value::as_str).map(String::from);
    let moment =
        |milliseconds: f64| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(milliseconds.max(0.0) / 1e3).ok()?);
    Some(secret.version(version).expires_at(fields.next().and_then(f64::from_value).and_then(moment)))
}
