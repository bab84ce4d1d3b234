//! The core's free functions.

use dagstack_config::host::{self, Loader};
use dagstack_config::{Error, Map, ProcessEnvironment, Reason};
use napi::Env;
use napi::bindgen_prelude::{ToNapiValue, Unknown};
use napi_derive::napi;

use crate::environment::{Variables, with_environment};
use crate::failure::throwing;
use crate::from_js::{self, JsText, Purpose, Step};
use crate::to_js::{self, Unresolved};

#[napi(catch_unwind)]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

#[napi(catch_unwind)]
pub fn masked_placeholder() -> &'static str {
    dagstack_config::MASKED_PLACEHOLDER
}

#[napi(catch_unwind)]
pub fn canonicalize(env: &Env, value: Unknown<'_>, path: String) -> napi::Result<String> {
    throwing(env, || {
        from_js::built(value, Purpose::Data)
            .and_then(|tree| Ok(tree.canonical_json()?))
            .map_err(|failure| failure.under(&path))
    })
}

#[napi(catch_unwind)]
pub fn interpolate(env: &Env, text: JsText, variables: Variables<'_>, path: String) -> napi::Result<String> {
    throwing(env, || {
        if !text.well_formed {
            return Err(Error::new(Reason::ParseError, path, "the text holds a lone surrogate").into());
        }
        with_environment(variables, |environment| {
            dagstack_config::interpolate(&text.lossy, environment).map_err(|error| error.with_path(path))
        })
    })
}

/// Merges as a load does, so that references stay references. Layers need not be maps, so each goes under `merged`.
#[napi(catch_unwind)]
pub fn deep_merge<'env>(env: &'env Env, layers: Vec<Unknown<'_>>) -> napi::Result<Unresolved<'env>> {
    throwing(env, || {
        let mut loader = Loader::new();
        for layer in layers {
            let root = Map::from_iter([("merged", from_js::tree(layer, Purpose::Layer)?)]);
            loader.add_tree("", root.into(), false, &ProcessEnvironment)?;
        }
        to_js::unresolved(env, loader)
    })
}

#[napi(catch_unwind)]
pub fn likely_typo(wanted: String, names: Vec<String>) -> Option<String> {
    host::likely_typo(&wanted, names.iter().map(String::as_str)).map(String::from)
}

#[napi(catch_unwind)]
pub fn is_secret_field(name: String) -> bool {
    dagstack_config::is_secret_field(&name)
}

#[napi(catch_unwind)]
pub fn mask_value<'env>(env: &'env Env, name: String, value: Unknown<'_>) -> napi::Result<Unknown<'env>> {
    throwing(env, || {
        Ok(to_js::value(env, &dagstack_config::mask_value(&name, &from_js::tree(value, Purpose::Layer)?))?)
    })
}

#[napi(catch_unwind)]
pub fn parse_path(env: &Env, path: JsText) -> napi::Result<Vec<Step>> {
    throwing(env, || Ok(to_js::steps(dagstack_config::parse_path(path.as_path()?)?)))
}

/// The value at `steps`, or `undefined` if they lead nowhere.
#[napi(catch_unwind)]
pub fn navigate<'env>(env: &'env Env, tree: Unknown<'_>, steps: Vec<Step>) -> napi::Result<Unknown<'env>> {
    let tree = throwing(env, || from_js::tree(tree, Purpose::Data))?;
    let segments: Option<Vec<_>> = steps.into_iter().map(from_js::segment).collect();
    let path = segments.map(|segments| dagstack_config::format_path(&segments));
    match path.and_then(|path| dagstack_config::navigate(&tree, &path).ok()) {
        Some(value) => to_js::value(env, &value),
        None => ().into_unknown(env),
    }
}
