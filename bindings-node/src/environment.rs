//! The environment as JavaScript sees it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use dagstack_config::Environment;
use dagstack_config::host::Handle;
use napi::Env;
use napi::bindgen_prelude::{FromNapiValue, Function, JsObjectValue, Object, Unknown};
use napi_derive::napi;

use crate::from_js::JsText;
use crate::handles;

/// The core refuses this byte, naming the place.
const NOT_UTF8: u8 = 0xFF;

/// A `Variables` of `js/native.ts`.
pub struct JsEnvironment<'env> {
    variables: Object<'env>,
    thrown: OnceCell<napi::Error>,
}

impl<'env> JsEnvironment<'env> {
    pub fn new(variables: Object<'env>) -> Self {
        Self { variables, thrown: OnceCell::new() }
    }

    /// The first thing that a look-up threw.
    pub fn thrown(self) -> Option<napi::Error> {
        self.thrown.into_inner()
    }

    fn call<T: FromNapiValue>(&self, method: &str, name: &str) -> Option<T> {
        let method = self.variables.get_named_property_unchecked::<Function<&str, T>>(method);
        method.and_then(|method| method.call(name)).map_err(|error| self.thrown.get_or_init(|| error)).ok()
    }
}

impl Environment for JsEnvironment<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        match self.call::<Option<JsText>>("get", name) {
            Some(None) => None,
            Some(Some(text)) if text.well_formed => Some(text.lossy.into_bytes()),
            // A lone surrogate has no UTF-8 form, and a look-up that threw must not let a default through.
            _ => Some(vec![NOT_UTF8]),
        }
    }

    fn names(&self) -> Option<Vec<String>> {
        self.call("names", "")
    }
}

/// A copy, for a thread that cannot call JavaScript.
#[derive(Default)]
pub struct Snapshot(HashMap<String, Vec<u8>>);

impl Snapshot {
    /// Each look-up in `process.env` searches all of it, so only the names that are `needed` are looked up.
    pub fn of(environment: &dyn Environment, needed: impl Fn(&str) -> bool) -> Self {
        let names = environment.names().into_iter().flatten().filter(|name| needed(name));
        Self(names.filter_map(|name| environment.get(&name).map(|value| (name, value))).collect())
    }
}

impl Environment for Snapshot {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(name).cloned()
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.0.keys().cloned().collect())
    }
}

/// Gives the handle of a copy, for a store's own threads.
#[napi(catch_unwind)]
pub fn copy_variables<'env>(env: &'env Env, variables: Object<'_>) -> napi::Result<Unknown<'env>> {
    let environment = JsEnvironment::new(variables);
    let copy = Snapshot::of(&environment, |_| true);
    environment.thrown().map_or_else(|| handles::keep(env, Handle::Variables(Arc::new(copy)), 0), Err)
}
