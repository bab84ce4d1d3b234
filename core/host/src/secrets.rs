//! Fetching secrets: the built-in sources are asked by the core, and meanwhile the user's by the host.

use std::{
    sync::Arc,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use crate::{Argument, HostTask, Progress, TaskRunner};
use dagstack_engine::live::{SecretHost, SecretRequest, Wanted};
use dagstack_values::{Environment, FromValue, Result, SecretValue, Value, secret::secret_source_failed};

/// Answers all that is `wanted`, and goes on with `next` on the host's thread.
pub(super) fn fetch(
    wanted: Wanted,
    next: impl FnOnce(Wanted, &dyn TaskRunner) -> Progress + Send + 'static,
) -> Progress {
    let (requests, wanted) = (wanted.own_requests(), Arc::new(wanted));
    let has_built_in = wanted.built_in_source().is_some();
    let helper = (has_built_in && !requests.is_empty()).then(|| wanted.clone()).and_then(|shared| {
        thread::Builder::new().name("dagstack-fetch".into()).spawn(move || shared.fetch_built_in()).ok()
    });
    Progress::after(requests.into_iter().map(HostTask::ResolveSecret).collect(), move |outcomes, runner| {
        wanted.answer(outcomes.into_iter().map(secret_of).collect());
        if !has_built_in {
            return next(Arc::unwrap_or_clone(wanted), runner);
        }
        Progress::blocking(move || {
            drop(helper.map(thread::JoinHandle::join));
            wanted.fetch_built_in();
            Progress::on_host(move |runner| next(Arc::unwrap_or_clone(wanted), runner))
        })
    })
}

/// For the engine, which fetches a lazy secret in the middle of a read. Only a host that can block has those.
pub(super) struct SecretsOf<'a>(pub &'a dyn TaskRunner);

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
