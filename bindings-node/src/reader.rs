//! Reads. These are free functions over a handle because a napi-rs method costs eight times more.

use dagstack_config::host::{Issue, SafeInt, Section, Shape};
use dagstack_config::{FromValue, List, Reader, SignedDuration, Text, Value};
use napi::Env;
use napi::bindgen_prelude::{Object, ToNapiValue, Unknown};
use napi_derive::napi;

use crate::failure::{Outcome, throwing};
use crate::footprint::READER_BYTES;
use crate::from_js::{JsText, Step, segment};
use crate::handles::{self, Handle, Held};
use crate::to_js;

#[napi(catch_unwind)]
pub fn has(handle: Handle, path: JsText) -> napi::Result<bool> {
    Ok(path.well_formed && handles::reader(handle)?.has(&path.lossy))
}

/// With `optional`, a missing value is `undefined` rather than an error.
fn read<'env, T: FromValue>(
    env: &'env Env,
    handle: Handle,
    path: &JsText,
    optional: bool,
    convert: impl FnOnce(T) -> napi::Result<Unknown<'env>>,
) -> napi::Result<Unknown<'env>> {
    let (reader, path) = (handles::reader(handle)?, path.as_path());
    let found = throwing(env, || Ok(if optional { reader.get_optional(path?)? } else { Some(reader.get_as(path?)?) }))?;
    found.map_or_else(|| ().into_unknown(env), convert)
}

macro_rules! getters {
    ($($name:ident: |$env:ident, $found:ident: $type:ty| $convert:expr;)*) => {$(
        #[napi(catch_unwind)]
        pub fn $name<'env>(
            $env: &'env Env,
            handle: Handle,
            path: JsText,
            optional: bool,
        ) -> napi::Result<Unknown<'env>> {
            read($env, handle, &path, optional, |$found: $type| $convert)
        }
    )*};
}

getters! {
    get: |env, value: Value| to_js::value(env, &value);
    get_string: |env, text: Text| text.as_str().into_unknown(env);
    get_int: |env, int: SafeInt| int.0.into_unknown(env);
    get_number: |env, number: f64| number.into_unknown(env);
    get_bool: |env, flag: bool| flag.into_unknown(env);
    get_list: |env, list: List| to_js::value(env, &Value::List(list));
    get_duration: |env, span: SignedDuration| to_js::milliseconds(span).into_unknown(env);
}

#[napi(catch_unwind)]
pub fn scope(env: &Env, handle: Handle, path: JsText) -> napi::Result<Object<'_>> {
    let scoped = throwing(env, || Ok(handles::reader(handle)?.scope(path.as_path()?)?))?;
    handles::keep(env, Held::Reader(scoped), READER_BYTES)
}

#[napi(catch_unwind)]
pub fn snapshot(env: &Env, handle: Handle, include_secrets: bool) -> napi::Result<Unknown<'_>> {
    let take = if include_secrets { Reader::snapshot_with_secrets } else { Reader::snapshot };
    throwing(env, || Ok(to_js::value(env, &take(&handles::reader(handle)?)?)?))
}

#[napi(catch_unwind)]
pub fn source_ids(handle: Handle) -> napi::Result<Vec<String>> {
    Ok(handles::reader(handle)?.source_ids())
}

#[napi(catch_unwind)]
pub fn explain(env: &Env, handle: Handle, path: JsText) -> napi::Result<Unknown<'_>> {
    throwing(env, || Ok(to_js::explanation(env, &handles::reader(handle)?.explain(path.as_path()?)?)?))
}

/// The converted section, and whether the core found it valid.
#[napi(catch_unwind)]
pub fn section(env: &Env, handle: Handle, path: JsText, shape: String) -> napi::Result<(Unknown<'_>, bool)> {
    throwing(env, || {
        let section = convert(handle, &path, &shape)?;
        Ok((to_js::typed(env, section.value())?, section.is_valid()))
    })
}

#[napi(object, object_to_js = false)]
pub struct HostIssue {
    pub path: Vec<Step>,
    pub message: String,
}

impl From<HostIssue> for Issue {
    fn from(HostIssue { path, message }: HostIssue) -> Self {
        Issue { path: path.into_iter().map_while(segment).collect(), message }
    }
}

/// Throws the error for a section, given what zod found.
#[napi(catch_unwind)]
pub fn section_failure(
    env: &Env,
    handle: Handle,
    path: JsText,
    shape: String,
    issues: Vec<HostIssue>,
) -> napi::Result<()> {
    let issues = issues.into_iter().map(Into::into);
    throwing(env, || Err(convert(handle, &path, &shape)?.error(issues.collect()).into()))
}

/// The shape is compiled each time, as JavaScript remembers the result for each view and schema.
fn convert(handle: Handle, path: &JsText, shape: &str) -> Outcome<Section> {
    Ok(handles::reader(handle)?.section(path.as_path()?, &Shape::from_json(shape)?)?)
}
