//! Loading: sources in, a reader out.

use dagstack_config::Value;
use dagstack_config::host::{self, SourceSpec};
use napi::Env;
use napi::bindgen_prelude::{Object, Unknown};
use napi_derive::napi;

use crate::environment::{Lookup, with_environment};
use crate::failure::{Outcome, throwing};
use crate::handles::{self, Handle};
use crate::{from_js, to_js};

/// About what a node costs in the merged tree and its layer together.
const NODE_BYTES: usize = 128;
const READER_BYTES: usize = 1024;

#[napi]
pub struct Loader {
    /// `None` once finished, so that nothing large waits for this object's finalizer.
    layers: Option<Box<host::Loader>>,
}

#[napi]
impl Loader {
    #[napi(constructor, catch_unwind)]
    #[allow(clippy::new_without_default, reason = "only JavaScript constructs it")]
    pub fn new() -> Self {
        Self { layers: Some(Box::new(host::Loader::new())) }
    }

    #[napi(catch_unwind)]
    pub fn add(&mut self, env: &Env, spec: String, lookup: Lookup<'_>) -> napi::Result<()> {
        let spec = parse_spec(&spec)?;
        let layers = self.layers.as_mut().ok_or_else(finished)?;
        throwing(env, || with_environment(lookup, |variables| layers.add(&spec, variables)))
    }

    #[napi(catch_unwind)]
    pub fn add_tree(
        &mut self,
        env: &Env,
        id: String,
        tree: Unknown<'_>,
        interpolate: bool,
        lookup: Lookup<'_>,
    ) -> napi::Result<()> {
        let layers = self.layers.as_mut().ok_or_else(finished)?;
        throwing(env, || {
            let tree = source_tree(tree, &id)?;
            with_environment(lookup, |variables| layers.add_tree(&id, tree, interpolate, variables))
        })
    }

    /// The reader, kept while `owner` lives, and the warnings to log.
    #[napi(catch_unwind)]
    pub fn finish(&mut self, env: &Env, owner: Object<'_>) -> napi::Result<(Handle, Vec<String>)> {
        let layers = self.layers.take().ok_or_else(finished)?;
        throwing(env, || {
            let loaded = layers.finish()?;
            let bytes = READER_BYTES + footprint(&loaded.reader.get_as("")?);
            Ok((handles::keep(env, owner, loaded.reader, bytes)?, loaded.warnings))
        })
    }

    #[napi(catch_unwind)]
    pub fn finish_tree<'env>(&mut self, env: &'env Env) -> napi::Result<Unknown<'env>> {
        let layers = self.layers.take().ok_or_else(finished)?;
        throwing(env, || Ok(to_js::value(env, &layers.finish()?.reader.get_as("")?)?))
    }

    #[napi(catch_unwind)]
    pub fn discard(&mut self) {
        self.layers = None;
    }
}

#[napi(catch_unwind)]
pub fn source_id(spec: String) -> napi::Result<String> {
    Ok(parse_spec(&spec)?.id().to_string())
}

/// Throws the error for a user's source whose `load` failed.
#[napi(catch_unwind)]
pub fn source_failure(env: &Env, id: String, message: String) -> napi::Result<()> {
    throwing(env, || Err(host::Loader::source_failed(&id, &message).into()))
}

#[napi(catch_unwind)]
pub fn copy_tree<'env>(env: &'env Env, tree: Unknown<'_>, id: String) -> napi::Result<Unknown<'env>> {
    throwing(env, || Ok(to_js::value(env, &source_tree(tree, &id)?)?))
}

#[napi(catch_unwind)]
pub fn release_collected() -> napi::Result<bool> {
    handles::release_collected()
}

fn source_tree(tree: Unknown<'_>, id: &str) -> Outcome<Value> {
    from_js::tree(tree).map_err(|failure| failure.map_config(|error| error.with_source_id(id)))
}

fn parse_spec(json: &str) -> napi::Result<SourceSpec> {
    serde_json::from_str(json).map_err(|error| napi::Error::from_reason(error.to_string()))
}

fn finished() -> napi::Error {
    napi::Error::from_reason("this load has finished")
}

/// An estimate for the garbage collector, which cannot see native memory.
fn footprint(value: &Value) -> usize {
    NODE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::List(list) => list.iter().map(footprint).sum(),
            Value::Map(map) => map.iter().map(|(_, child)| footprint(child)).sum(),
            _ => 0,
        }
}
