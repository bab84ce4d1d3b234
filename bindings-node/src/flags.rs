//! Feature flags. Evaluation is a free function over a snapshot's handle, and allocates nothing.

use std::panic::catch_unwind;
use std::ptr::null_mut;

use dagstack_config::{FlagReader, FlagReason, Value};
use napi::bindgen_prelude::{External, FromNapiValue, Function, Object, ToNapiValue, Unknown};
use napi::{Env, JsError, check_status, sys};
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

/// Makes `decide(snapshot, key, customerId)`, which gives twice the reason's place in `flag_reasons`, plus one if
/// the flag is on. It is a bare callback, as the glue of `#[napi]` would cost more than all the rest.
#[napi(catch_unwind)]
pub fn decider(env: &Env) -> napi::Result<Function<'_, (), u32>> {
    env.create_function("decide", decide_callback)
}

unsafe extern "C" fn decide_callback(env: sys::napi_env, call: sys::napi_callback_info) -> sys::napi_value {
    // SAFETY: Node passes the environment and the call that are under way.
    let result = catch_unwind(|| unsafe { decide(env, call) });
    result.unwrap_or_else(|_| Err(napi::Error::from_reason("the core panicked on a flag"))).unwrap_or_else(|error| {
        // SAFETY: as above.
        unsafe { JsError::from(error).throw_into(env) };
        null_mut()
    })
}

#[inline]
unsafe fn decide(env: sys::napi_env, call: sys::napi_callback_info) -> napi::Result<sys::napi_value> {
    let mut arguments = [null_mut(); 3];
    let mut count = arguments.len();
    // SAFETY: the caller vouches for `env` and `call`, and Node fills in `count` arguments, given or not.
    let (handle, key, customer_id) = unsafe {
        check_status!(sys::napi_get_cb_info(env, call, &mut count, arguments.as_mut_ptr(), null_mut(), null_mut()))?;
        let [handle, key, customer_id] = arguments;
        let text = |value| ShortText::from_napi_value(env, value);
        (Handle::from_napi_value(env, handle)?, text(key)?, text(customer_id)?)
    };
    match handles::with_flags(handle, |flags| flags.evaluate(key.as_str(), customer_id.as_str()))? {
        // SAFETY: as above.
        Ok(answer) => unsafe { u32::to_napi_value(env, answer.reason as u32 * 2 + u32::from(answer.value)) },
        Err(error) => throwing(&Env::from_raw(env), || Err(error.into())),
    }
}

/// Each reason's name, and OpenFeature's name for it.
#[napi(catch_unwind)]
pub fn flag_reasons() -> Vec<(&'static str, &'static str)> {
    FlagReason::ALL.iter().map(|reason| (reason.as_str(), reason.open_feature())).collect()
}

#[napi(catch_unwind)]
pub fn changed_key(section: String, path: String) -> String {
    dagstack_config::host::changed_key(&section, &path)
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
