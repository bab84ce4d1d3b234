//! The built-in secret sources, and the steps of fetching secrets without blocking the event loop.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use dagstack_config::host::{self, Wanted};
use dagstack_config::{SecretBackend, SecretSpec, SecretValue};
use napi::Env;
use napi::bindgen_prelude::{AsyncTask, External};
use napi_derive::napi;

use crate::environment::{Variables, with_environment};
use crate::failure::{ErrorFields, OwnError, throwing};
use crate::handles::{self, Handle};
use crate::host::{Hooks, drive};
use crate::loader::parse;
use crate::off_loop::{OffLoop, off_loop};
use crate::to_js;

/// Shared by the thread pool and the event loop, which each fill in their own answers.
pub type JsWanted = External<Arc<Wanted>>;

pub fn share(wanted: Wanted) -> JsWanted {
    External::new(Arc::new(wanted))
}

#[napi(object)]
pub struct SecretFields {
    pub value: String,
    pub version: Option<String>,
    /// Milliseconds since 1970.
    pub expires_at: Option<f64>,
}

impl From<SecretValue> for SecretFields {
    fn from(secret: SecretValue) -> Self {
        let expires_at = secret.expires_at.map(to_js::epoch_milliseconds);
        Self { value: secret.value.to_string(), version: secret.version, expires_at }
    }
}

impl From<SecretFields> for SecretValue {
    fn from(SecretFields { value, version, expires_at }: SecretFields) -> Self {
        let expires_at = expires_at.and_then(|time| UNIX_EPOCH.checked_add(Duration::from_millis(time as u64)));
        SecretValue::new(value).version(version).expires_at(expires_at)
    }
}

/// The backend, its scheme and its id.
#[napi(catch_unwind)]
pub fn secret_backend(env: &Env, spec: String) -> napi::Result<(External<SecretBackend>, &'static str, String)> {
    let backend = throwing(env, || Ok(SecretBackend::new(parse::<SecretSpec>(&spec)?)?))?;
    let (scheme, id) = (backend.scheme(), backend.id());
    Ok((External::new(backend), scheme, id))
}

/// One of the two.
#[napi(object, object_from_js = false)]
pub struct Resolved {
    pub secret: Option<SecretFields>,
    pub error: Option<ErrorFields>,
}

#[napi(catch_unwind)]
pub fn resolve_secret(backend: &External<SecretBackend>, path: String) -> AsyncTask<OffLoop<Resolved>> {
    let backend = SecretBackend::clone(backend);
    off_loop(move || match backend.resolve(&path) {
        Ok(secret) => Resolved { secret: Some(secret.into()), error: None },
        Err(error) => Resolved { secret: None, error: Some(ErrorFields(error)) },
    })
}

#[napi(catch_unwind)]
pub fn resolve_variable(env: &Env, id: String, path: String, variables: Variables<'_>) -> napi::Result<SecretFields> {
    throwing(env, || with_environment(variables, |environment| host::resolve_variable(&id, &path, environment)))
        .map(Into::into)
}

/// The error for a user's secret source that failed.
#[napi(catch_unwind)]
pub fn secret_source_failure(message: String) -> ErrorFields {
    ErrorFields(host::secret_source_failed(&message))
}

/// The scheme and the path of each call to make of the user's sources.
#[napi(catch_unwind)]
pub fn own_requests(wanted: &JsWanted) -> Vec<(String, String)> {
    wanted.own_requests().into_iter().map(|request| (request.scheme, request.path)).collect()
}

/// One of the two.
#[napi(object, object_to_js = false)]
pub struct OwnAnswer {
    pub secret: Option<SecretFields>,
    pub error: Option<OwnError>,
}

#[napi(catch_unwind)]
pub fn answer(wanted: &JsWanted, answers: Vec<OwnAnswer>) {
    let result = |OwnAnswer { secret, error }| match secret {
        Some(secret) => Ok(secret.into()),
        None => Err(error.expect("an answer with no secret has an error").into()),
    };
    wanted.answer(answers.into_iter().map(result).collect());
}

#[napi(catch_unwind)]
pub fn waits_for(wanted: &JsWanted) -> Option<String> {
    wanted.waits_for()
}

#[napi(catch_unwind)]
pub fn fetch_built_in(wanted: &JsWanted) -> AsyncTask<OffLoop<()>> {
    let wanted = Arc::clone(wanted);
    off_loop(move || wanted.fetch_built_in())
}

#[napi(catch_unwind)]
pub fn secrets_in_use<'env>(env: &'env Env, hooks: Hooks<'env>) -> napi::Result<JsWanted> {
    drive(env, hooks, |live, host| live.engine.secrets_in_use(host).map(share))
}

#[napi(catch_unwind)]
pub fn apply_secrets<'env>(env: &'env Env, hooks: Hooks<'env>, wanted: &JsWanted) -> napi::Result<()> {
    drive(env, hooks, |live, host| live.engine.apply_secrets(Wanted::clone(wanted), host))
}

#[napi(catch_unwind)]
pub fn take_wanted(handle: Handle) -> napi::Result<Option<JsWanted>> {
    Ok(handles::live(handle)?.engine.take_wanted().map(share))
}

#[napi(catch_unwind)]
pub fn offer_secrets(handle: Handle, wanted: &JsWanted) -> napi::Result<()> {
    handles::live(handle)?.engine.offer_secrets(Wanted::clone(wanted));
    Ok(())
}
