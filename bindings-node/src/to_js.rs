//! The core's values to JavaScript's. Every container is newly made.

use std::ops::Deref;
use std::time::UNIX_EPOCH;

use dagstack_config::host::{CallError, Record, Reply, Typed};
use dagstack_config::{SignedDuration, Value};
use napi::bindgen_prelude::{BigInt, Function, JsObjectValue, Null, Object, ToNapiValue, Unknown};
use napi::{Env, JsValue, Status};

use crate::handles;
use crate::support::support;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

pub fn milliseconds(duration: SignedDuration) -> f64 {
    duration.nanos() as f64 / 1e6
}

/// Runs `work`, and throws its error as a `ConfigError`.
pub fn throwing<T>(env: &Env, work: impl FnOnce() -> dagstack_config::Result<T>) -> napi::Result<T> {
    work().map_err(|error| fail(env, error))
}

#[cold]
pub fn fail(env: &Env, error: impl Into<CallError>) -> napi::Error {
    reply(env, error.into().into()).map_or_else(|failure| failure, |error| throw(env, error))
}

/// Gives the error that tells napi-rs of the exception.
pub fn throw(env: &Env, thrown: Unknown<'_>) -> napi::Error {
    env.throw(thrown).err().unwrap_or_else(|| napi::Error::from_status(Status::PendingException))
}

/// For a signature that can name no lifetime. The result must not outlive the call under way.
pub fn unscoped(value: Unknown<'_>) -> Unknown<'static> {
    // SAFETY: both parts come from a live value, and the callers do not keep it beyond the call under way.
    unsafe { Unknown::from_raw_unchecked(value.value().env, value.raw()) }
}

pub fn reply(env: &Env, item: Reply) -> napi::Result<Unknown<'_>> {
    match item {
        Reply::Nothing => ().into_unknown(env),
        Reply::Value(inner) => value(env, &inner),
        Reply::Typed(inner) => typed(env, &inner),
        Reply::Time(time) => {
            env.create_date(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64)?.into_unknown(env)
        }
        Reply::Literal(text) | Reply::Spelt(_, text) => text.as_str().into_unknown(env),
        Reply::Handle(handle) => handles::keep(env, handle, 0),
        Reply::Record(fields) => record(env, fields),
        Reply::List(items) => marked(env, literals(&items), list(env, items.into_iter().map(|it| reply(env, it)))?),
        Reply::Map(entries) => {
            let texts = literals(entries.iter().map(|(_, child)| child));
            marked(env, texts, map(env, entries.into_iter().map(|(key, child)| (key, reply(env, child))))?)
        }
    }
}

fn literals<'a>(children: impl IntoIterator<Item = &'a Reply>) -> Vec<String> {
    let within = |child: &Reply| match child {
        Reply::Literal(text) => vec![text.to_string()],
        Reply::List(items) => literals(items),
        Reply::Map(entries) => entries.iter().flat_map(|(_, child)| literals([child])).collect(),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(within).collect()
}

/// A string can carry no mark, so its containers do.
fn marked<'env>(env: &Env, literals: Vec<String>, container: Unknown<'env>) -> napi::Result<Unknown<'env>> {
    if !literals.is_empty() {
        support(env)?.mark_literals.borrow_back(env)?.call((unscoped(container), literals).into())?;
    }
    Ok(container)
}

fn record(env: &Env, record: Record) -> napi::Result<Unknown<'_>> {
    let (name, mut fields) = (record.name, Object::new(env)?);
    for (field, child) in record.into_fields() {
        fields.set(camel_case(field), reply(env, child)?)?;
    }
    support(env)?.from_record.borrow_back(env)?.call((name, unscoped(fields.to_unknown())).into())
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |joined, word| joined + &word[..1].to_ascii_uppercase() + &word[1..])
}

pub fn value<'env>(env: &'env Env, item: &Value) -> napi::Result<Unknown<'env>> {
    if !matches!(item, Value::List(_) | Value::Map(_)) || !is_exact_in_json(item) {
        return build(env, item);
    }
    // One call to V8's parser is several times faster than a call for each node.
    let text = serde_json::to_string(item).map_err(|e| napi::Error::from_reason(e.to_string()))?;
    let json: Object = env.get_global()?.get_named_property_unchecked("JSON")?;
    json.get_named_property::<Function<String, Unknown>>("parse")?.call(text)
}

fn is_exact_in_json(item: &Value) -> bool {
    match item {
        Value::Int(int) => int.unsigned_abs() <= MAX_SAFE_INTEGER,
        Value::Float(float) => float.is_finite(),
        Value::List(list) => list.iter().all(is_exact_in_json),
        Value::Map(map) => map.iter().all(|(_, child)| is_exact_in_json(child)),
        Value::Null | Value::Bool(_) | Value::String(_) => true,
    }
}

fn build<'env>(env: &'env Env, item: &Value) -> napi::Result<Unknown<'env>> {
    match item {
        Value::Null => Null.into_unknown(env),
        Value::Bool(flag) => (*flag).into_unknown(env),
        Value::Int(int) if int.unsigned_abs() <= MAX_SAFE_INTEGER => (*int).into_unknown(env),
        Value::Int(int) => BigInt::from(*int).into_unknown(env),
        Value::Float(float) => (*float).into_unknown(env),
        Value::String(text) => text.as_str().into_unknown(env),
        Value::List(items) => list(env, items.iter().map(|child| build(env, child))),
        Value::Map(entries) => map(env, entries.iter().map(|(key, child)| (key, build(env, child)))),
    }
}

pub fn typed<'env>(env: &'env Env, item: &Typed) -> napi::Result<Unknown<'env>> {
    match item {
        Typed::Value(inner) => value(env, inner),
        Typed::Number(number) => (*number).into_unknown(env),
        Typed::BigInt(digits) => {
            env.get_global()?.get_named_property::<Function<&str, Unknown>>("BigInt")?.call(digits.as_str())
        }
        Typed::Decimal(text) => text.as_str().into_unknown(env),
        Typed::Duration(duration) => milliseconds(*duration).into_unknown(env),
        Typed::List(items) => list(env, items.iter().map(|child| typed(env, child))),
        Typed::Map(entries) => map(env, entries.iter().map(|(key, child)| (&**key, typed(env, child)))),
    }
}

fn list<'env>(env: &'env Env, items: impl Iterator<Item = napi::Result<Unknown<'env>>>) -> napi::Result<Unknown<'env>> {
    items.collect::<napi::Result<Vec<_>>>()?.into_unknown(env)
}

/// By `Object.fromEntries`: assigning to a key named `__proto__` would set the prototype instead.
fn map<'env>(
    env: &'env Env,
    entries: impl Iterator<Item = (impl Deref<Target = str>, napi::Result<Unknown<'env>>)>,
) -> napi::Result<Unknown<'env>> {
    let pairs = list(env, entries.map(|(key, child)| (&*key, child?).into_unknown(env)))?;
    let class: Object = env.get_global()?.get_named_property_unchecked("Object")?;
    class.get_named_property::<Function<Unknown, Unknown>>("fromEntries")?.call(pairs)
}
