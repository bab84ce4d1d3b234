//! Feature flags. Evaluation is a free function over a snapshot's handle, and allocates nothing.

use std::panic::catch_unwind;
use std::ptr::null_mut;

use dagstack_config::host::{Decision, Flag, Handle};
use dagstack_config::{List, Value};
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue, Unknown};
use napi::{Env, JsError, ValueType, check_status, sys};
use napi_derive::napi;

use crate::handles::{self, HandleId};
use crate::short_text::ShortText;
use crate::{from_js, to_js};

/// The snapshot, the key and the customer id come before the attributes.
const FIXED_ARGUMENTS: usize = 3;
/// With up to so many attributes, an evaluation allocates nothing.
const FEW_ATTRIBUTES: usize = 3;

/// The flags as they are now, and their version.
#[napi(catch_unwind)]
pub fn flag_snapshot(env: &Env, flags: HandleId) -> napi::Result<(Unknown<'_>, i64)> {
    let Handle::Flags(flags) = handles::get(flags)? else { return Err(handles::unknown()) };
    let snapshot = flags.snapshot();
    let version = snapshot.version() as i64;
    Ok((handles::keep(env, Handle::FlagSnapshot(snapshot), 0)?, version))
}

/// What JavaScript keeps of a flag: the attributes that it reads, its variants' names and their values. It is null for
/// an unknown flag.
#[napi(catch_unwind)]
pub fn flag_plan(env: &Env, handle: HandleId, key: String) -> napi::Result<Unknown<'_>> {
    let plan = |flag: &Flag| {
        let variants = || flag.variants().iter().cloned();
        let (names, values) = (variants().map(|it| it.name).collect(), variants().map(|it| it.value).collect());
        Value::List([flag.attributes().iter().cloned().collect::<List>(), names, values].into_iter().collect())
    };
    to_js::value(
        env,
        &handles::with_flags(handle, |flags| flags.compiled().set.find(&key).map(plan))?.unwrap_or_default(),
    )
}

/// Throws for a flag that is unknown or not boolean.
#[napi(catch_unwind)]
pub fn require_boolean_flag(env: &Env, handle: HandleId, key: String) -> napi::Result<()> {
    let found = handles::with_flags(handle, |flags| flags.compiled().set.get_boolean(&key).map(drop))?;
    to_js::throwing(env, || found)
}

/// Makes `decide(snapshot, key, customerId, ...attributes)`, which gives a [`packed`] decision. It is a bare callback,
/// as the glue of `#[napi]` would cost more than all the rest.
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
    // Fills in as many arguments as there is room for, given or not, and says how many were given.
    let read_into = |arguments: &mut [sys::napi_value]| {
        let (mut count, first) = (arguments.len(), arguments.as_mut_ptr());
        // SAFETY: the caller vouches for `env` and `call`, and there is room for `count` arguments.
        check_status!(unsafe { sys::napi_get_cb_info(env, call, &mut count, first, null_mut(), null_mut()) })
            .map(|()| count)
    };
    let mut arguments = [null_mut(); FIXED_ARGUMENTS + FEW_ATTRIBUTES];
    let count = read_into(&mut arguments)?;
    // SAFETY: each value is an argument of the call under way, here and below.
    let (handle, key, customer_id) = unsafe {
        let text = |value| ShortText::from_napi_value(env, value);
        (HandleId::from_napi_value(env, arguments[0])?, text(arguments[1])?, text(arguments[2])?)
    };
    let read = |value| attribute(unsafe { Unknown::from_raw_unchecked(env, value) });
    let decide = |values: &[Value]| {
        handles::with_flags(handle, |flags| {
            flags.compiled().set.get(key.as_str()).map(|flag| packed(flag, flag.decide(customer_id.as_str(), values)))
        })
    };
    let decision = match arguments.get(FIXED_ARGUMENTS..count.max(FIXED_ARGUMENTS)) {
        Some(&[]) => decide(&[]),
        Some(&[one]) => decide(&[read(one)?]),
        Some(&[one, two]) => decide(&[read(one)?, read(two)?]),
        Some(&[one, two, three]) => decide(&[read(one)?, read(two)?, read(three)?]),
        _ => {
            let mut all = vec![null_mut(); count];
            read_into(&mut all)?;
            decide(&all.into_iter().skip(FIXED_ARGUMENTS).map(read).collect::<napi::Result<Vec<_>>>()?)
        }
    };
    match decision? {
        // SAFETY: as above. The engine makes a small integer faster than any other number.
        Ok(number) => unsafe {
            i32::try_from(number)
                .map_or_else(|_| i64::to_napi_value(env, number), |small| i32::to_napi_value(env, small))
        },
        Err(error) => Err(to_js::fail(&Env::from_raw(env), error)),
    }
}

#[inline]
fn attribute(value: Unknown<'_>) -> napi::Result<Value> {
    Ok(match value.get_type()? {
        ValueType::String => ShortText::from_unknown(value)?.as_str().into(),
        ValueType::Number => Value::number(f64::from_unknown(value)?),
        ValueType::Undefined | ValueType::Null => Value::Null,
        _ => from_js::plain_or_null(value)?,
    })
}

/// From the lowest bit: whether it is on, whether the flag is not boolean, four bits for the reason, fourteen for the
/// rule, and the rest for the variant. The last two count from 1, and 0 is none.
#[inline]
fn packed(flag: &Flag, decision: Decision) -> i64 {
    let counted = |index: Option<usize>| index.map_or(0, |at| at as i64 + 1);
    i64::from(flag.is_on(decision))
        | i64::from(!flag.is_boolean()) << 1
        | (decision.reason as i64) << 2
        | counted(decision.rule) << 6
        | counted(decision.variant) << 20
}

/// Pairs of a key and a definition, since an object would put integer keys first.
#[napi(catch_unwind)]
pub fn list_flags(env: &Env, handle: HandleId) -> napi::Result<Unknown<'_>> {
    let pair = |key: &str, definition: Value| Value::List([key.into(), definition].into_iter().collect());
    let pairs = handles::with_flags(handle, |flags| flags.list().map(|(key, flag)| pair(key, flag.into())).collect())?;
    to_js::value(env, &Value::List(pairs))
}
