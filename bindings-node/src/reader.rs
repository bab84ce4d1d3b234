//! Reads. These are free functions over a handle because a napi-rs method costs eight times more.

use dagstack_config::host::{Handle, HostedConfig, SafeInt, Shape};
use dagstack_config::{FromValue, List, SignedDuration, Text, Value};
use napi::Env;
use napi::bindgen_prelude::{ToNapiValue, Unknown};
use napi_derive::napi;

use crate::from_js::JsText;
use crate::handles::{self, HandleId};
use crate::to_js::{self, throwing};

/// A configuration's current view, and its version. `previous` is a view that it may share most of its tree with.
#[napi(catch_unwind)]
pub fn current_view(env: &Env, config: HandleId, previous: Option<HandleId>) -> napi::Result<(Unknown<'_>, i64)> {
    let config = handles::get(config)?.hosted::<HostedConfig>().ok_or_else(handles::unknown)?;
    let view = config.reader().view();
    let changed = match previous.map(handles::reader).transpose()? {
        Some(previous) => throwing(env, || Ok(view.get("")?.unshared_bytes(Some(&previous.get("")?))))?,
        None => 0,
    };
    let version = view.version() as i64;
    Ok((handles::keep(env, Handle::Reader(view), changed)?, version))
}

#[napi(catch_unwind)]
pub fn has(handle: HandleId, path: JsText) -> napi::Result<bool> {
    Ok(path.well_formed && handles::reader(handle)?.has(&path.lossy))
}

/// With `optional`, a missing value is `undefined` rather than an error.
fn read<'env, T: FromValue>(
    env: &'env Env,
    handle: HandleId,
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
            handle: HandleId,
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
    get_bytes: |env, size: dagstack_config::ByteSize| (size.0 as i64).into_unknown(env);
    get_duration: |env, span: SignedDuration| to_js::milliseconds(span).into_unknown(env);
}

/// The converted section, and whether the core found it valid. The shape is compiled each time, as JavaScript
/// remembers the result for each view and schema.
#[napi(catch_unwind)]
pub fn section(env: &Env, handle: HandleId, path: JsText, shape: String) -> napi::Result<(Unknown<'_>, bool)> {
    let reader = handles::reader(handle)?;
    let section = throwing(env, || reader.section(path.as_path()?, &Shape::from_json(&shape)?))?;
    Ok((to_js::typed(env, section.value())?, section.is_valid()))
}
