//! Changes to a loaded configuration: reloads, the overlay and watching.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use dagstack_config::Value;
use dagstack_config::host::{Batch, Edit, Engine, Event, Restore, SubscriptionId, Wanted};
use napi::Env;
use napi::bindgen_prelude::{AsyncTask, External, Function, Object, Unknown};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;

use crate::failure::{ErrorFields, Failure, OwnError, throwing};
use crate::footprint::{self, READER_BYTES};
use crate::from_js::{self, JsText, Purpose};
use crate::handles::{self, Handle, Held};
use crate::host::{Hooks, drive};
use crate::loader::{SourceTree, source_tree};
use crate::off_loop::{OffLoop, off_loop};
use crate::secrets::{JsWanted, share};
use crate::subscriptions::SubscribedSection;
use crate::to_js::{self, OrUndefined, or_undefined};

pub struct Live {
    pub engine: Engine,
    pub sections: RefCell<HashMap<SubscriptionId, Rc<SubscribedSection>>>,
    /// The event that each subscription is being given, whose secrets a failing callback may quote.
    pub deliveries: RefCell<HashMap<SubscriptionId, Event>>,
}

impl Live {
    pub fn new(engine: Engine) -> Self {
        Self { engine, sections: RefCell::default(), deliveries: RefCell::default() }
    }

    pub fn section(&self, id: SubscriptionId) -> Option<Rc<SubscribedSection>> {
        self.sections.borrow().get(&id).cloned()
    }
}

/// The current view, and its version. `previous` is a reader that it may share most of its tree with.
#[napi(catch_unwind)]
pub fn current_view(env: &Env, handle: Handle, previous: Option<Handle>) -> napi::Result<(Object<'_>, i64)> {
    let view = handles::live(handle)?.engine.reader().view();
    throwing(env, || {
        let changed = match previous {
            Some(previous) => footprint::unshared(&view.get("")?, Some(&handles::reader(previous)?.get("")?)),
            None => 0,
        };
        let version = view.version() as i64;
        Ok((handles::keep(env, Held::Reader(view), READER_BYTES + changed)?, version))
    })
}

#[napi(catch_unwind)]
pub fn start<'env>(env: &'env Env, hooks: Hooks<'env>) -> napi::Result<()> {
    drive(env, hooks, |live, host| {
        live.engine.start(host);
        Ok(())
    })
}

/// `wake` keeps no event loop alive. It is released when the engine closes.
#[napi(catch_unwind)]
pub fn set_waker(handle: Handle, wake: Function<'_, (), ()>) -> napi::Result<()> {
    // One waiting call is enough, as it takes all that has arrived.
    let wake = wake.build_threadsafe_function::<()>().weak::<true>().max_queue_size::<1>().build()?;
    handles::live(handle)?.engine.set_waker(move || {
        wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
    });
    Ok(())
}

#[napi(catch_unwind)]
pub fn apply_watched<'env>(env: &'env Env, hooks: Hooks<'env>) -> napi::Result<()> {
    drive(env, hooks, |live, host| {
        live.engine.apply_watched(host);
        Ok(())
    })
}

/// What a reload has read so far.
#[napi]
pub struct Fetched {
    /// `None` once applied, so that nothing large waits for this object's finalizer.
    batch: Option<Batch>,
}

#[napi(catch_unwind)]
pub fn fetch(handle: Handle) -> napi::Result<AsyncTask<OffLoop<Fetched>>> {
    let engine = handles::live(handle)?.engine.clone();
    Ok(off_loop(move || Fetched { batch: Some(engine.fetch()) }))
}

/// The promise gives the warnings to log. There is none if no cache is to be written.
#[napi(catch_unwind)]
pub fn write_caches(handle: Handle) -> napi::Result<Option<AsyncTask<OffLoop<Vec<String>>>>> {
    let engine = handles::live(handle)?.engine.clone();
    Ok(engine.has_caches_to_write().then(|| off_loop(move || engine.write_caches())))
}

/// Applies the reload, unless it gives secrets to fetch first. Those come back as `answered`.
#[napi(catch_unwind)]
pub fn try_reload<'env>(
    env: &'env Env,
    hooks: Hooks<'env>,
    fetched: &mut Fetched,
    answered: Option<&JsWanted>,
) -> napi::Result<Option<JsWanted>> {
    let mut batch = fetched.batch.take().ok_or_else(|| napi::Error::from_reason("this reload has finished"))?;
    if let Some(answered) = answered {
        batch.supply(Wanted::clone(answered));
    }
    let wanted = drive(env, hooks, |live, host| live.engine.try_reload(&mut batch, host))?;
    fetched.batch = wanted.is_some().then_some(batch);
    Ok(wanted.map(share))
}

/// Hands over the tree of a user's source: to a reload if one is given, and otherwise as its watch's news.
#[napi(catch_unwind)]
pub fn offer(handle: Handle, fetched: Option<&mut Fetched>, source: u32, tree: SourceTree<'_>) -> napi::Result<()> {
    let content = match source_tree(&tree) {
        Ok(tree) => Ok(tree),
        Err(Failure::Config(error)) => Err(error),
        Err(Failure::Host(error)) => return Err(error),
    };
    hand_over(handle, fetched, source, content)
}

/// As `offer`, for a source that failed.
#[napi(catch_unwind)]
pub fn offer_failure(handle: Handle, fetched: Option<&mut Fetched>, source: u32, error: OwnError) -> napi::Result<()> {
    hand_over(handle, fetched, source, Err(error.into()))
}

fn hand_over(
    handle: Handle,
    fetched: Option<&mut Fetched>,
    source: u32,
    content: dagstack_config::Result<Value>,
) -> napi::Result<()> {
    match fetched.and_then(|fetched| fetched.batch.as_mut()) {
        Some(batch) => batch.offer(source as usize, content),
        None => handles::live(handle)?.engine.offer(source as usize, content),
    }
    Ok(())
}

fn setting(env: &Env, path: &JsText, value: Unknown<'_>) -> napi::Result<Edit> {
    throwing(env, || {
        let path = path.as_path()?;
        let value = from_js::tree(value, Purpose::Setting).map_err(|failure| failure.under(path))?;
        Ok(Edit::Set(path.into(), value))
    })
}

#[napi(catch_unwind)]
pub fn set<'env>(env: &'env Env, hooks: Hooks<'env>, path: JsText, value: Unknown<'_>) -> napi::Result<()> {
    let edit = setting(env, &path, value)?;
    drive(env, hooks, |live, host| live.engine.edit(&[edit], host).map(drop))
}

#[napi(catch_unwind)]
pub fn unset<'env>(env: &'env Env, hooks: Hooks<'env>, path: JsText) -> napi::Result<()> {
    drive(env, hooks, |live, host| live.engine.edit(&[Edit::Unset(path.as_path()?.into())], host).map(drop))
}

#[napi(catch_unwind)]
pub fn reset<'env>(env: &'env Env, hooks: Hooks<'env>, path: JsText) -> napi::Result<()> {
    drive(env, hooks, |live, host| live.engine.edit(&[Edit::Reset(path.as_path()?.into())], host).map(drop))
}

/// Sets each path in one change, and gives what `restore` takes.
#[napi(catch_unwind)]
pub fn set_all<'env>(
    env: &'env Env,
    hooks: Hooks<'env>,
    entries: Vec<(JsText, Unknown<'_>)>,
) -> napi::Result<External<Restore>> {
    let edits =
        entries.into_iter().map(|(path, value)| setting(env, &path, value)).collect::<napi::Result<Vec<_>>>()?;
    drive(env, hooks, |live, host| live.engine.edit(&edits, host).map(External::new))
}

#[napi(catch_unwind)]
pub fn restore<'env>(env: &'env Env, hooks: Hooks<'env>, undo: &External<Restore>) -> napi::Result<()> {
    let edit = Edit::Restore(Restore::clone(undo));
    drive(env, hooks, |live, host| live.engine.edit(&[edit], host).map(drop))
}

#[napi(object, object_from_js = false)]
pub struct Health {
    pub source_id: String,
    pub watched: bool,
    pub healthy: bool,
    pub accepted_at: f64,
    pub last_error: OrUndefined<ErrorFields>,
}

#[napi(catch_unwind)]
pub fn status(handle: Handle) -> napi::Result<Vec<Health>> {
    let sources = handles::live(handle)?.engine.status().into_iter().map(|source| Health {
        source_id: source.source_id,
        watched: source.watched,
        healthy: source.healthy,
        accepted_at: to_js::epoch_milliseconds(source.accepted_at),
        last_error: or_undefined(source.last_error.map(ErrorFields)),
    });
    Ok(sources.collect())
}

#[napi(catch_unwind)]
pub fn close(handle: Handle) -> napi::Result<()> {
    let live = handles::live(handle)?;
    live.engine.close();
    live.sections.take();
    Ok(())
}

/// Node-API refuses every call that could run JavaScript once its worker is being terminated.
#[napi(catch_unwind)]
pub fn can_run_script(env: &Env) -> bool {
    env.create_uint32(0).and_then(|zero| env.strict_equals(zero, zero)).is_ok()
}
