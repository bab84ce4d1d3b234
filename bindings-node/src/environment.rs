//! The environment as JavaScript sees it.

use std::cell::OnceCell;
use std::collections::HashMap;

use dagstack_config::Environment;
use napi::bindgen_prelude::Function;
use napi_derive::napi;

use crate::failure::Outcome;
use crate::from_js::JsText;

/// The core refuses this byte, naming the place.
const NOT_UTF8: u8 = 0xFF;

#[napi(object, object_to_js = false)]
pub struct Variables<'env> {
    pub get: Function<'env, String, Option<JsText>>,
    pub names: Function<'env, (), Vec<String>>,
}

pub struct JsEnvironment<'env> {
    variables: Variables<'env>,
    thrown: OnceCell<napi::Error>,
}

impl<'env> JsEnvironment<'env> {
    pub fn new(variables: Variables<'env>) -> Self {
        Self { variables, thrown: OnceCell::new() }
    }

    /// Gives what a look-up threw.
    pub fn finish(self) -> napi::Result<()> {
        self.thrown.into_inner().map_or(Ok(()), Err)
    }

    fn caught<T>(&self, result: napi::Result<T>) -> Option<T> {
        result.map_err(|error| self.thrown.get_or_init(|| error)).ok()
    }
}

impl Environment for JsEnvironment<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        match self.caught(self.variables.get.call(name.to_owned())) {
            Some(None) => None,
            Some(Some(text)) if text.well_formed => Some(text.lossy.into_bytes()),
            // A lone surrogate has no UTF-8 form, and a look-up that threw must not let a default through.
            _ => Some(vec![NOT_UTF8]),
        }
    }

    fn names(&self) -> Option<Vec<String>> {
        self.caught(self.variables.names.call(()))
    }
}

/// Runs `work` with `variables` as its environment. What they throw outranks `work`'s result.
pub fn with_environment<T>(
    variables: Variables<'_>,
    work: impl FnOnce(&dyn Environment) -> dagstack_config::Result<T>,
) -> Outcome<T> {
    let environment = JsEnvironment::new(variables);
    let result = work(&environment);
    environment.finish()?;
    Ok(result?)
}

/// A copy, for a thread that cannot call JavaScript.
pub struct Snapshot(HashMap<String, Vec<u8>>);

impl Snapshot {
    pub fn of(environment: &dyn Environment) -> Self {
        let names = environment.names().into_iter().flatten();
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
