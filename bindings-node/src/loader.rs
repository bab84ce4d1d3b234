//! Loading: sources in, an engine out.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use dagstack_config::Value;
use dagstack_config::host::{self, SourceSpec};
use napi::Env;
use napi::bindgen_prelude::{AsyncTask, Object, Unknown};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use crate::engine::Live;
use crate::environment::{Snapshot, Variables, with_environment};
use crate::failure::{ErrorFields, Outcome, throwing};
use crate::footprint::{self, ENGINE_BYTES};
use crate::handles::{self, Held};
use crate::off_loop::{OffLoop, off_loop};
use crate::{from_js, to_js};

/// What a user's source, or an in-memory one, gave: its id, its tree, and whether to escape that. A tree
/// that is already substituted needs escaping if the core is going to substitute it.
pub type SourceTree<'env> = (String, Unknown<'env>, bool);

pub fn source_tree((id, tree, escape): &SourceTree<'_>) -> Outcome<Value> {
    let tree = from_js::tree(*tree).map_err(|failure| failure.map_config(|error| error.with_source_id(id)))?;
    Ok(if *escape { escaped(&tree) } else { tree })
}

fn escaped(value: &Value) -> Value {
    match value {
        Value::String(text) => host::escape(text).into(),
        Value::List(list) => Value::List(list.iter().map(escaped).collect()),
        Value::Map(map) => Value::Map(map.iter().map(|(key, child)| (key, escaped(child))).collect()),
        other => other.clone(),
    }
}

/// Empty while a step has the layers, and once finished, so that nothing large waits for a finalizer.
#[derive(Clone)]
struct Layers(Arc<Mutex<Option<Box<host::Loader>>>>);

impl Layers {
    fn replace(&self, layers: Option<Box<host::Loader>>) -> Option<Box<host::Loader>> {
        std::mem::replace(&mut self.0.lock().expect("nothing under this lock panics"), layers)
    }

    fn take(&self) -> napi::Result<Box<host::Loader>> {
        self.replace(None).ok_or_else(|| napi::Error::from_reason("this load has finished"))
    }
}

/// A step that fails ends the load.
#[napi]
pub struct Loader {
    layers: Layers,
}

#[napi]
impl Loader {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String) -> napi::Result<Self> {
        let layers = Box::new(host::Loader::with_options(parse(&options)?));
        Ok(Self { layers: Layers(Arc::new(Mutex::new(Some(layers)))) })
    }

    #[napi(catch_unwind)]
    pub fn add(&self, env: &Env, spec: String, variables: Variables<'_>) -> napi::Result<()> {
        let (spec, mut layers) = (parse(&spec)?, self.layers.take()?);
        throwing(env, || with_environment(variables, |environment| layers.add(&spec, environment)))?;
        self.layers.replace(Some(layers));
        Ok(())
    }

    /// As `add`, on the thread pool. The promise gives the error, if there is one.
    #[napi(catch_unwind)]
    pub fn add_off_loop(
        &self,
        env: &Env,
        spec: String,
        variables: Variables<'_>,
    ) -> napi::Result<AsyncTask<OffLoop<Option<ErrorFields>>>> {
        let environment = throwing(env, || with_environment(variables, |environment| Ok(Snapshot::of(environment))))?;
        let (spec, mut layers, home) = (parse(&spec)?, self.layers.take()?, self.layers.clone());
        Ok(off_loop(move || {
            let added = layers.add(&spec, &environment);
            home.replace(added.is_ok().then_some(layers));
            added.err().map(ErrorFields)
        }))
    }

    #[napi(catch_unwind)]
    pub fn add_tree(
        &self,
        env: &Env,
        source: SourceTree<'_>,
        interpolate: bool,
        watchable: bool,
        variables: Variables<'_>,
    ) -> napi::Result<()> {
        let mut layers = self.layers.take()?;
        throwing(env, || {
            let tree = source_tree(&source)?;
            with_environment(variables, |environment| layers.add_tree(&source.0, tree, interpolate, environment))
        })?;
        if watchable {
            layers.mark_watchable();
        }
        self.layers.replace(Some(layers));
        Ok(())
    }

    /// The engine's owner, and the warnings to log.
    #[napi(catch_unwind)]
    pub fn finish<'env>(&self, env: &'env Env) -> napi::Result<(Object<'env>, Vec<String>)> {
        let layers = self.layers.take()?;
        throwing(env, || {
            let loaded = layers.finish()?;
            let bytes = ENGINE_BYTES + footprint::unshared(&loaded.reader.get("")?, None);
            Ok((handles::keep(env, Held::Live(Rc::new(Live::new(loaded.engine))), bytes)?, loaded.warnings))
        })
    }

    #[napi(catch_unwind)]
    pub fn finish_tree<'env>(&self, env: &'env Env) -> napi::Result<Unknown<'env>> {
        let layers = self.layers.take()?;
        throwing(env, || Ok(to_js::value(env, &layers.finish()?.reader.get("")?)?))
    }

    #[napi(catch_unwind)]
    pub fn discard(&self) {
        self.layers.replace(None);
    }
}

#[napi(catch_unwind)]
pub fn source_id(spec: String) -> napi::Result<String> {
    Ok(parse::<SourceSpec>(&spec)?.id())
}

/// The error for a user's source that failed.
#[napi(catch_unwind)]
pub fn source_failure(id: String, message: String) -> ErrorFields {
    ErrorFields(host::Loader::source_failed(&id, &message))
}

#[napi(catch_unwind)]
pub fn copy_tree<'env>(env: &'env Env, source: SourceTree<'_>) -> napi::Result<Unknown<'env>> {
    throwing(env, || Ok(to_js::value(env, &source_tree(&source)?)?))
}

#[napi(catch_unwind)]
pub fn release_collected() -> napi::Result<bool> {
    handles::release_collected()
}

fn parse<T: DeserializeOwned>(json: &str) -> napi::Result<T> {
    serde_json::from_str(json).map_err(|error| napi::Error::from_reason(error.to_string()))
}
