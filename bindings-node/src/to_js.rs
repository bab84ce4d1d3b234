//! The core's values to JavaScript's. Every container is newly made.

use std::time::{SystemTime, UNIX_EPOCH};

use dagstack_config::host::{self, Typed};
use dagstack_config::{Explanation, Segment, SignedDuration, Value};
use napi::Env;
use napi::bindgen_prelude::{BigInt, Either, Function, JsObjectValue, Null, Object, ToNapiValue, Undefined, Unknown};
use napi_derive::napi;

use crate::failure::Outcome;
use crate::from_js::Step;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// napi-rs would give `null` for `None`.
pub type OrUndefined<T> = Either<T, Undefined>;

pub fn or_undefined<T>(value: Option<T>) -> OrUndefined<T> {
    value.map_or(Either::B(()), Either::A)
}

pub fn milliseconds(duration: SignedDuration) -> f64 {
    duration.nanos() as f64 / 1e6
}

pub fn epoch_milliseconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64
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

pub fn steps(segments: Vec<Segment>) -> Vec<Step> {
    let step = |segment| match segment {
        Segment::Key(key) => Some(Either::A(key.to_string())),
        Segment::Index(index) => Some(Either::B(index as f64)),
        Segment::All => None,
    };
    segments.into_iter().map(step).collect()
}

#[napi(object, object_from_js = false)]
pub struct Reference {
    pub at: Vec<Step>,
    pub scheme: String,
    pub path: String,
    pub default: Option<String>,
    pub origin_source: String,
}

/// A tree, and the references for JavaScript to put in it as objects.
pub type Unresolved<'env> = (Unknown<'env>, Vec<Reference>);

pub fn unresolved(env: &Env, layers: host::Loader) -> Outcome<Unresolved<'_>> {
    let host::Unresolved { tree, references } = layers.unresolved()?;
    let references = references.into_iter().map(|written| Reference {
        at: steps(written.at),
        scheme: written.scheme,
        path: written.path,
        default: written.default,
        origin_source: written.source_id,
    });
    Ok((value(env, &host::with_ids_as_text(&tree).unwrap_or(tree))?, references.collect()))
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
        Typed::Map(entries) => map(env, entries.iter().map(|(key, child)| (key.as_str(), typed(env, child)))),
    }
}

pub fn explanation<'env>(env: &'env Env, item: &Explanation) -> napi::Result<Unknown<'env>> {
    let mut object = Object::new(env)?;
    object.set("value", value(env, &item.value)?)?;
    object.set("sourceId", item.source_id.as_str())?;
    object.set("line", or_undefined(item.line))?;
    object.set("column", or_undefined(item.column))?;
    object.set("variables", item.variables.clone())?;
    object.set("overridden", list(env, item.overridden.iter().map(|it| explanation(env, it)))?)?;
    object.set("absent", item.absent)?;
    object.set("pending", or_undefined(item.pending.as_ref().map(|it| explanation(env, it)).transpose()?))?;
    object.into_unknown(env)
}

fn list<'env>(env: &'env Env, items: impl Iterator<Item = napi::Result<Unknown<'env>>>) -> napi::Result<Unknown<'env>> {
    items.collect::<napi::Result<Vec<_>>>()?.into_unknown(env)
}

/// By `Object.fromEntries`: assigning to a key named `__proto__` would set the prototype instead.
fn map<'env, 'key>(
    env: &'env Env,
    entries: impl Iterator<Item = (&'key str, napi::Result<Unknown<'env>>)>,
) -> napi::Result<Unknown<'env>> {
    let pairs = list(env, entries.map(|(key, child)| (key, child?).into_unknown(env)))?;
    let class: Object = env.get_global()?.get_named_property_unchecked("Object")?;
    class.get_named_property::<Function<Unknown, Unknown>>("fromEntries")?.call(pairs)
}
