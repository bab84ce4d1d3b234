//! Loading: sources in, an engine out.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use dagstack_config::host::{self, SourceSpec, Wanted};
use dagstack_config::{Error, Reason, SecretBackend, Value};
use napi::Env;
use napi::bindgen_prelude::{AsyncTask, External, Object, Unknown};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use crate::engine::Live;
use crate::environment::{Snapshot, Variables, with_environment};
use crate::failure::{ErrorFields, Outcome, throwing};
use crate::footprint::{self, ENGINE_BYTES};
use crate::from_js::{self, Purpose};
use crate::handles::{self, Held};
use crate::off_loop::{OffLoop, off_loop};
use crate::secrets::{JsWanted, share};
use crate::to_js::{self, Unresolved};

/// What a user's source, or an in-memory one, gave: its id, its tree, and whether to escape that. A tree
/// that is already substituted needs escaping if the core is going to substitute it.
pub type SourceTree<'env> = (String, Unknown<'env>, bool);

pub fn source_tree((id, tree, escape): &SourceTree<'_>) -> Outcome<Value> {
    let purpose = if *escape { Purpose::EscapedLayer } else { Purpose::Layer };
    from_js::tree(*tree, purpose).map_err(|failure| failure.map_config(|error| error.with_source_id(id)))
}

/// A source that holds a handle comes `prepared`, and any other as JSON.
fn source_spec(json: &str, prepared: Option<&External<SourceSpec>>) -> dagstack_config::Result<SourceSpec> {
    prepared.map_or_else(|| parse_with(json, host::source_from_options), |spec| Ok(SourceSpec::clone(spec)))
}

#[napi(catch_unwind)]
pub fn vault_layer(vault: &External<SecretBackend>, path: String, at: String) -> External<SourceSpec> {
    External::new(SourceSpec::from(vault.layer(path).at(at)))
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

    fn step<T>(&self, env: &Env, work: impl FnOnce(&mut host::Loader) -> Outcome<T>) -> napi::Result<T> {
        let mut layers = self.take()?;
        let result = throwing(env, || work(&mut layers))?;
        self.replace(Some(layers));
        Ok(result)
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
        let options = parse(&options).map_err(|error| napi::Error::from_reason(error.to_string()))?;
        let layers = Box::new(host::Loader::with_options(options));
        Ok(Self { layers: Layers(Arc::new(Mutex::new(Some(layers)))) })
    }

    #[napi(catch_unwind)]
    pub fn add(&self, env: &Env, spec: String, variables: Variables<'_>) -> napi::Result<()> {
        self.layers.step(env, |layers| {
            with_environment(variables, |environment| layers.add(&source_spec(&spec, None)?, environment))
        })
    }

    /// As `add`, on the thread pool. The promise gives the error, if there is one.
    #[napi(catch_unwind)]
    pub fn add_off_loop(
        &self,
        env: &Env,
        spec: String,
        prepared: Option<&External<SourceSpec>>,
        variables: Variables<'_>,
    ) -> napi::Result<AsyncTask<OffLoop<Option<ErrorFields>>>> {
        let environment = throwing(env, || with_environment(variables, |environment| Ok(Snapshot::of(environment))))?;
        let spec = throwing(env, || Ok(source_spec(&spec, prepared)?))?;
        let (mut layers, home) = (self.layers.take()?, self.layers.clone());
        Ok(off_loop(move || {
            let added = layers.add(&spec, &environment);
            home.replace(added.is_ok().then_some(layers));
            added.err().map(ErrorFields)
        }))
    }

    /// In an in-memory tree, secret references count even without `interpolate`.
    #[napi(catch_unwind)]
    pub fn add_tree(
        &self,
        env: &Env,
        source: SourceTree<'_>,
        in_memory: bool,
        interpolate: bool,
        watchable: bool,
        variables: Variables<'_>,
    ) -> napi::Result<()> {
        let add = if in_memory { host::Loader::add_memory } else { host::Loader::add_tree };
        self.layers.step(env, |layers| {
            let tree = source_tree(&source)?;
            with_environment(variables, |environment| add(layers, &source.0, tree, interpolate, environment))?;
            if watchable {
                layers.mark_watchable();
            }
            Ok(())
        })
    }

    #[napi(catch_unwind)]
    pub fn add_secret_source(&self, env: &Env, backend: &External<SecretBackend>) -> napi::Result<()> {
        self.layers.step(env, |layers| Ok(layers.add_secret_source(backend)?))
    }

    #[napi(catch_unwind)]
    pub fn add_own_secret_source(&self, env: &Env, scheme: String, id: String) -> napi::Result<()> {
        self.layers.step(env, |layers| Ok(layers.add_own_secret_source(&scheme, &id)?))
    }

    /// Secrets to fetch before finishing, which come back as `answered`. It must be called until it gives none.
    #[napi(catch_unwind)]
    pub fn wanted_secrets(
        &self,
        env: &Env,
        variables: Variables<'_>,
        answered: Option<&JsWanted>,
    ) -> napi::Result<Option<JsWanted>> {
        self.layers.step(env, |layers| {
            if let Some(answered) = answered {
                layers.supply(Wanted::clone(answered));
            }
            Ok(with_environment(variables, |environment| layers.wanted_secrets(environment))?.map(share))
        })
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
    pub fn finish_unresolved<'env>(&self, env: &'env Env) -> napi::Result<Unresolved<'env>> {
        let layers = self.layers.take()?;
        throwing(env, || to_js::unresolved(env, *layers))
    }

    #[napi(catch_unwind)]
    pub fn discard(&self) {
        self.layers.replace(None);
    }
}

/// Checks a source's options, and gives its id.
#[napi(catch_unwind)]
pub fn source_id(env: &Env, spec: String, prepared: Option<&External<SourceSpec>>) -> napi::Result<String> {
    throwing(env, || {
        let spec = source_spec(&spec, prepared)?;
        spec.check()?;
        Ok(spec.id())
    })
}

/// The error for a user's source that failed.
#[napi(catch_unwind)]
pub fn source_failure(id: String, message: String) -> ErrorFields {
    ErrorFields(host::Loader::source_failed(&id, &message))
}

#[napi(catch_unwind)]
pub fn release_collected() -> napi::Result<bool> {
    handles::release_collected()
}

/// JavaScript has checked each option's type, so no message quotes a credential.
pub fn parse<T: DeserializeOwned>(json: &str) -> dagstack_config::Result<T> {
    parse_with(json, serde_json::from_value)
}

fn parse_with<T>(json: &str, read: fn(serde_json::Value) -> serde_json::Result<T>) -> dagstack_config::Result<T> {
    // By way of a `Value`, so that a message names no position in text that the user never saw.
    serde_json::from_str(json)
        .and_then(read)
        .map_err(|error| Error::new(Reason::ValidationFailed, "", error.to_string()))
}
