//! The environment as JavaScript sees it.

use std::cell::OnceCell;

use dagstack_config::Environment;
use napi::bindgen_prelude::Function;

use crate::failure::Outcome;
use crate::from_js::JsText;

pub type Lookup<'env> = Function<'env, String, Option<JsText>>;

struct Callback<'env> {
    lookup: Lookup<'env>,
    thrown: OnceCell<napi::Error>,
}

impl Environment for Callback<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        match self.lookup.call(name.to_owned()) {
            Ok(None) => None,
            Ok(Some(text)) if text.well_formed => Some(text.lossy.into_bytes()),
            // A lone surrogate has no UTF-8 form. The core refuses this byte, naming the place.
            Ok(Some(_)) => Some(vec![0xFF]),
            Err(error) => {
                self.thrown.get_or_init(|| error);
                None
            }
        }
    }
}

/// Runs `work` with `lookup` as its environment. What `lookup` throws outranks `work`'s result.
pub fn with_environment<T>(
    lookup: Lookup<'_>,
    work: impl FnOnce(&dyn Environment) -> dagstack_config::Result<T>,
) -> Outcome<T> {
    let callback = Callback { lookup, thrown: OnceCell::new() };
    let result = work(&callback);
    match callback.thrown.into_inner() {
        Some(error) => Err(error.into()),
        None => Ok(result?),
    }
}
