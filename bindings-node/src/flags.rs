//! Feature flags. Evaluation is a free function over a snapshot's handle, and allocates nothing.

use dagstack_config::{FlagReader, FlagReason, Value};
use napi::Env;
use napi::bindgen_prelude::{External, Object, Unknown};
use napi_derive::napi;

use crate::failure::throwing;
use crate::footprint::READER_BYTES;
use crate::from_js::{self, JsText, Purpose};
use crate::handles::{self, Handle, Held};
use crate::host::{Hooks, drive};
use crate::short_text::ShortText;
use crate::to_js;

#[napi(catch_unwind)]
pub fn flags<'env>(env: &'env Env, hooks: Hooks<'env>, path: JsText) -> napi::Result<External<FlagReader>> {
    drive(env, hooks, |live, host| live.engine.flags(path.as_path()?, host).map(External::new))
}

/// The flags as they are now, and their version.
#[napi(catch_unwind)]
pub fn flag_snapshot<'env>(env: &'env Env, flags: &External<FlagReader>) -> napi::Result<(Object<'env>, i64)> {
    let snapshot = flags.snapshot();
    let version = snapshot.version() as i64;
    Ok((handles::keep(env, Held::Flags(snapshot), READER_BYTES)?, version))
}

/// Twice the reason's place in `flag_reasons`, plus one if the flag is on.
#[napi(catch_unwind)]
pub fn decide(env: &Env, handle: Handle, key: ShortText, customer_id: ShortText) -> napi::Result<u32> {
    let decision = handles::with_flags(handle, |flags| flags.evaluate(key.as_str(), customer_id.as_str()))?;
    match decision {
        Ok(evaluation) => Ok(evaluation.reason as u32 * 2 + u32::from(evaluation.value)),
        Err(error) => throwing(env, || Err(error.into())),
    }
}

/// Each reason's name, and OpenFeature's name for it.
#[napi(catch_unwind)]
pub fn flag_reasons() -> Vec<(&'static str, &'static str)> {
    FlagReason::ALL.iter().map(|reason| (reason.as_str(), reason.open_feature())).collect()
}

/// Pairs of a key and a definition.
#[napi(catch_unwind)]
pub fn list_flags(env: &Env, handle: Handle) -> napi::Result<Unknown<'_>> {
    let pair = |key: &str, definition: Value| Value::List([key.into(), definition].into_iter().collect());
    let pairs = handles::with_flags(handle, |flags| flags.list().map(|(key, flag)| pair(key, flag.into())).collect())?;
    to_js::value(env, &Value::List(pairs))
}

#[napi(catch_unwind)]
pub fn set_flag<'env>(
    env: &'env Env,
    hooks: Hooks<'env>,
    flags: &External<FlagReader>,
    key: JsText,
    definition: Unknown<'_>,
) -> napi::Result<()> {
    let definition = throwing(env, || from_js::tree(definition, Purpose::Setting))?;
    drive(env, hooks, |live, host| live.engine.set_flag(flags, key.as_path()?, definition, host))
}

#[napi(catch_unwind)]
pub fn kill_flag<'env>(
    env: &'env Env,
    hooks: Hooks<'env>,
    flags: &External<FlagReader>,
    key: JsText,
    killed: bool,
) -> napi::Result<()> {
    drive(env, hooks, |live, host| live.engine.kill_flag(flags, key.as_path()?, killed, host))
}
