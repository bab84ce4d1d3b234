//! Feature flags. Evaluation is a free function over a snapshot's handle, and allocates nothing.

use std::panic::catch_unwind;
use std::ptr::null_mut;

use dagstack_config::Value;
use dagstack_config::host::Handle;
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue, Unknown};
use napi::{Env, JsError, check_status, sys};
use napi_derive::napi;

use crate::handles::{self, HandleId};
use crate::short_text::ShortText;
use crate::to_js;

/// The flags as they are now, and their version.
#[napi(catch_unwind)]
pub fn flag_snapshot(env: &Env, flags: HandleId) -> napi::Result<(Unknown<'_>, i64)> {
    let Handle::Flags(flags) = handles::get(flags)? else { return Err(handles::unknown()) };
    let snapshot = flags.snapshot();
    let version = snapshot.version() as i64;
    Ok((handles::keep(env, Handle::FlagSnapshot(snapshot), 0)?, version))
}

/// Makes `decide(snapshot, key, customerId)`, which gives twice the reason's place in `FlagReason`, plus one if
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
        (HandleId::from_napi_value(env, handle)?, text(key)?, text(customer_id)?)
    };
    match handles::with_flags(handle, |flags| flags.evaluate(key.as_str(), customer_id.as_str()))? {
        // SAFETY: as above.
        Ok(answer) => unsafe { u32::to_napi_value(env, answer.reason as u32 * 2 + u32::from(answer.value)) },
        Err(error) => Err(to_js::fail(&Env::from_raw(env), error)),
    }
}

/// Pairs of a key and a definition, since an object would put integer keys first.
#[napi(catch_unwind)]
pub fn list_flags(env: &Env, handle: HandleId) -> napi::Result<Unknown<'_>> {
    let pair = |key: &str, definition: Value| Value::List([key.into(), definition].into_iter().collect());
    let pairs = handles::with_flags(handle, |flags| flags.list().map(|(key, flag)| pair(key, flag.into())).collect())?;
    to_js::value(env, &Value::List(pairs))
}
