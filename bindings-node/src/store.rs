//! The store. Each call runs on the thread pool, and gives `{ ok }` or `{ error }`.

use std::sync::Arc;

use dagstack_config::host::SourceSpec;
use dagstack_config::store::{self, Listening, Queue, Registration, Store, StoreError, StoreEventKind, StoreOptions};
use dagstack_config::{SecretBackend, Value};
use napi::bindgen_prelude::{AsyncTask, External, Function, Object, ToNapiValue, TypeName, Unknown};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, JsValue, ValueType, sys};
use napi_derive::napi;
use serde::Serialize;

use crate::environment::{Snapshot, Variables, with_environment};
use crate::failure::throwing;
use crate::from_js::{self, Purpose};
use crate::loader::parse;
use crate::off_loop::{OffLoop, off_loop};
use crate::to_js;

type Promised<T> = AsyncTask<OffLoop<Answer<T>>>;
type JsListening = External<Arc<Listening>>;
type JsWarnings = External<Arc<Queue<String>>>;

pub struct Answer<T>(store::Result<T>);

/// Plain data, with the core's field names.
pub struct Data(Value);

impl Data {
    /// Through text, which keeps the order of keys.
    fn of(data: impl Serialize) -> Data {
        let text = serde_json::to_string(&data).expect("every key is a string");
        Data(serde_json::from_str(&text).expect("it was just written"))
    }
}

impl ToNapiValue for Data {
    unsafe fn to_napi_value(env: sys::napi_env, Self(value): Self) -> napi::Result<sys::napi_value> {
        to_js::value(&Env::from_raw(env), &value).map(|value| value.raw())
    }
}

impl<T> TypeName for Answer<T> {
    fn type_name() -> &'static str {
        "Answer"
    }

    fn value_type() -> ValueType {
        ValueType::Object
    }
}

impl<T: ToNapiValue> ToNapiValue for Answer<T> {
    unsafe fn to_napi_value(env: sys::napi_env, Self(result): Self) -> napi::Result<sys::napi_value> {
        let mut fields = Object::new(&Env::from_raw(env))?;
        match result {
            Ok(value) => fields.set("ok", value)?,
            Err(error) => fields.set("error", Data::of(error))?,
        }
        // SAFETY: the caller vouches for `env`, which `fields` belongs to.
        unsafe { Object::to_napi_value(env, fields) }
    }
}

fn promise<T: ToNapiValue + Send + 'static>(work: impl FnOnce() -> store::Result<T> + Send + 'static) -> Promised<T> {
    off_loop(move || Answer(work()))
}

fn call<T: Serialize>(store: &Store, work: impl FnOnce(&Store) -> store::Result<T> + Send + 'static) -> Promised<Data> {
    let store = store.clone();
    promise(move || work(&store).map(Data::of))
}

fn snapshot(env: &Env, variables: Variables<'_>) -> napi::Result<Snapshot> {
    throwing(env, || with_environment(variables, |environment| Ok(Snapshot::of(environment))))
}

fn data(env: &Env, value: Unknown<'_>) -> napi::Result<Value> {
    throwing(env, || from_js::tree(value, Purpose::Setting))
}

/// The store, its location and its warnings.
#[napi(catch_unwind)]
pub fn store_open(
    env: &Env,
    options: String,
    secret_sources: Vec<&External<SecretBackend>>,
    variables: Variables<'_>,
) -> napi::Result<Promised<(External<Store>, String, JsWarnings)>> {
    let options: StoreOptions = throwing(env, || Ok(parse(&options)?))?;
    let options = secret_sources
        .into_iter()
        .map(|backend| SecretBackend::clone(backend))
        .fold(options, StoreOptions::secret_source);
    let environment = snapshot(env, variables)?;
    Ok(promise(move || {
        let store = options.open_with(environment)?;
        let warnings = store
            .warnings()
            .ok_or_else(|| StoreError::new(store::StoreErrorCode::AdapterError, "warnings are not queued"))?;
        let location = store.location().to_owned();
        Ok((External::new(store), location, External::new(warnings)))
    }))
}

/// `values` is the schema, the metadata, the seed and the initial value, each null if absent.
#[napi(catch_unwind)]
pub fn store_register(
    env: &Env,
    store: &External<Store>,
    id: String,
    name: String,
    description: String,
    values: (Unknown<'_>, Unknown<'_>, Unknown<'_>, Unknown<'_>),
) -> napi::Result<Promised<Data>> {
    let given = |value| data(env, value).map(|value| Some(value).filter(|value| *value != Value::Null));
    let (schema, metadata) = (data(env, values.0)?, data(env, values.1)?);
    let registration =
        Registration { schema, name, description, metadata, seed: given(values.2)?, initial_value: given(values.3)? };
    Ok(call(store, move |store| store.register(&id, registration)))
}

#[napi(catch_unwind)]
pub fn store_get(
    env: &Env,
    store: &External<Store>,
    id: String,
    variables: Variables<'_>,
) -> napi::Result<Promised<Data>> {
    let store = store.with_environment(snapshot(env, variables)?);
    Ok(promise(move || store.get(&id).map(Data)))
}

#[napi(catch_unwind)]
pub fn store_entry(store: &External<Store>, id: String) -> Promised<Data> {
    call(store, move |store| store.entry(&id))
}

#[napi(catch_unwind)]
pub fn store_set(
    env: &Env,
    store: &External<Store>,
    id: String,
    value: Unknown<'_>,
    if_revision: Option<i64>,
) -> napi::Result<Promised<Data>> {
    let value = data(env, value)?;
    Ok(call(store, move |store| store.set_if(&id, value, if_revision.map(i64::cast_unsigned))))
}

#[napi(catch_unwind)]
pub fn store_list(store: &External<Store>) -> Promised<Data> {
    call(store, Store::list)
}

#[napi(catch_unwind)]
pub fn store_schema(store: &External<Store>, id: String) -> Promised<Data> {
    call(store, move |store| store.schema(&id))
}

#[napi(catch_unwind)]
pub fn store_delete(store: &External<Store>, id: String) -> Promised<Data> {
    call(store, move |store| store.delete(&id))
}

#[napi(catch_unwind)]
pub fn store_history(store: &External<Store>, id: String, reveal: bool) -> Promised<Data> {
    call(store, move |store| store.history(&id, reveal))
}

#[napi(catch_unwind)]
pub fn store_rollback(store: &External<Store>, id: String, revision: i64, if_revision: Option<i64>) -> Promised<Data> {
    call(store, move |store| store.rollback_if(&id, revision.cast_unsigned(), if_revision.map(i64::cast_unsigned)))
}

#[napi(catch_unwind)]
pub fn store_close(store: &External<Store>) -> AsyncTask<OffLoop<()>> {
    let store = Store::clone(store);
    off_loop(move || store.close())
}

#[napi(catch_unwind)]
pub fn store_source(
    env: &Env,
    store: &External<Store>,
    ids: Vec<String>,
    variables: Variables<'_>,
) -> napi::Result<External<SourceSpec>> {
    Ok(External::new(SourceSpec::from(store.with_environment(snapshot(env, variables)?).source(ids))))
}

/// `kinds` is a JSON list.
#[napi(catch_unwind)]
pub fn store_listen(
    env: &Env,
    store: &External<Store>,
    id: Option<String>,
    kinds: String,
) -> napi::Result<Promised<JsListening>> {
    let (store, kinds) = (Store::clone(store), throwing(env, || Ok(parse::<Vec<StoreEventKind>>(&kinds)?))?);
    Ok(promise(move || {
        store.listen(id.as_deref().as_slice(), &kinds).map(|listening| External::new(Arc::new(listening)))
    }))
}

/// The next event, or null. Expanding one may fetch a secret.
#[napi(catch_unwind)]
pub fn take_store_event(env: &Env, listening: &JsListening, variables: Variables<'_>) -> napi::Result<Promised<Data>> {
    let (listening, environment) = (Arc::clone(listening), snapshot(env, variables)?);
    Ok(promise(move || Ok(Data::of(listening.take(&environment)))))
}

#[napi(catch_unwind)]
pub fn stop_listening(listening: &JsListening) -> AsyncTask<OffLoop<()>> {
    let listening = Arc::clone(listening);
    off_loop(move || listening.close())
}

#[napi(catch_unwind)]
pub fn wake_for_events(listening: &JsListening, wake: Function<'_, (), ()>) -> napi::Result<()> {
    wake_for(listening.queue(), &wake)
}

#[napi(catch_unwind)]
pub fn wake_for_warnings(warnings: &JsWarnings, wake: Function<'_, (), ()>) -> napi::Result<()> {
    wake_for(warnings, &wake)
}

#[napi(catch_unwind)]
pub fn take_warnings(warnings: &JsWarnings) -> Vec<String> {
    std::iter::from_fn(|| warnings.take()).collect()
}

/// `wake` keeps no event loop alive. It is released when the queue closes.
fn wake_for<T>(queue: &Queue<T>, wake: &Function<'_, (), ()>) -> napi::Result<()> {
    let wake = wake.build_threadsafe_function::<()>().weak::<true>().max_queue_size::<1>().build()?;
    queue.set_waker(move || {
        wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
    });
    Ok(())
}

/// `message`, which a callback wrote, without anything of these values.
#[napi(catch_unwind)]
pub fn scrub_values(env: &Env, message: String, values: Unknown<'_>) -> napi::Result<String> {
    Ok(store::scrub(&message, &data(env, values)?))
}
