//! The classes and functions that JavaScript lends the addon, once for each thread. `js/records.ts` describes them.

use napi::Env;
use napi::bindgen_prelude::{FnArgs, FunctionRef, Unknown};
use napi_derive::napi;

type Any = Unknown<'static>;

#[napi(object, object_to_js = false)]
pub struct Support {
    pub handle_class: FunctionRef<i64, Any>,
    pub failure_class: FunctionRef<Any, Any>,
    pub from_record: FunctionRef<FnArgs<(&'static str, Any)>, Any>,
    pub mark_literals: FunctionRef<FnArgs<(Any, Vec<String>)>, ()>,
    pub is_literal: FunctionRef<FnArgs<(Vec<Any>, String)>, bool>,
}

#[napi(catch_unwind)]
pub fn set_support(env: &Env, support: Support) -> napi::Result<()> {
    env.set_instance_data(support, (), drop)
}

pub fn support(env: &Env) -> napi::Result<&Support> {
    let support = env.get_instance_data::<Support>()?;
    support.map(|support| &*support).ok_or_else(|| napi::Error::from_reason("the addon has not been set up"))
}
