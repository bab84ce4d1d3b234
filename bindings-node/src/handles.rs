//! The readers, flag snapshots and engines that JavaScript holds, by number.
//!
//! Node runs finalizers only between turns of the event loop, so a loop of loads would keep every
//! tree until it ended. Each has a weak reference to its owner instead, and those whose owner was
//! collected are dropped as new ones arrive.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;
use std::rc::Rc;

use dagstack_config::{FlagSnapshot, Reader};
use napi::bindgen_prelude::Object;
use napi::{Env, JsValue, check_status, sys};

use crate::engine::Live;

/// Never reused. JavaScript holds it exactly up to 2^53.
pub type Handle = i64;

/// A sweep waits for this many new bytes for each slot that it must look at, so its cost stays in proportion.
const BYTES_PER_CHECK: usize = 256;

#[derive(Clone)]
pub enum Held {
    Reader(Reader),
    Flags(FlagSnapshot),
    Live(Rc<Live>),
}

struct Slot {
    held: Held,
    env: sys::napi_env,
    owner: sys::napi_ref,
    /// What the garbage collector was told that the owner keeps alive.
    bytes: i64,
}

#[derive(Default)]
struct Table {
    slots: BTreeMap<Handle, Slot>,
    /// Those whose end is hooked. A thread may outlive an environment, and have several.
    environments: Vec<sys::napi_env>,
    last_handle: Handle,
    bytes_since_sweep: usize,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

impl Slot {
    fn is_collected(&self) -> bool {
        let (mut scope, mut owner) = (ptr::null_mut(), ptr::null_mut());
        // Looking at the owner keeps it alive until the scope closes. In the caller's scope, that
        // would span the very collection that reporting new memory starts.
        // SAFETY: the reference is undeleted, a slot goes before its environment does,
        // and `owner` is only compared with null.
        unsafe {
            if sys::napi_open_handle_scope(self.env, &mut scope) != sys::Status::napi_ok {
                return false;
            }
            let status = sys::napi_get_reference_value(self.env, self.owner, &mut owner);
            sys::napi_close_handle_scope(self.env, scope);
            status == sys::Status::napi_ok && owner.is_null()
        }
    }

    fn release(self) -> napi::Result<()> {
        // SAFETY: as in `is_collected`; taking `self` means that this happens once.
        check_status!(unsafe { sys::napi_delete_reference(self.env, self.owner) })?;
        Env::from_raw(self.env).adjust_external_memory(-self.bytes).map(drop)
    }
}

impl Table {
    fn sweep(&mut self) -> napi::Result<()> {
        self.bytes_since_sweep = 0;
        self.slots.extract_if(.., |_, slot| slot.is_collected()).try_for_each(|(_, slot)| slot.release())
    }
}

/// Keeps `held`, which occupies about `bytes`, for as long as its owner lives. Gives that owner: `{ handle }`.
pub fn keep(env: &Env, held: Held, bytes: usize) -> napi::Result<Object<'_>> {
    let mut owner = Object::new(env)?;
    let handle = insert(env, owner, held, bytes)?;
    owner.set("handle", handle)?;
    Ok(owner)
}

fn insert(env: &Env, owner: Object<'_>, held: Held, bytes: usize) -> napi::Result<Handle> {
    TABLE.with_borrow_mut(|table| {
        if !table.environments.contains(&env.raw()) {
            env.add_env_cleanup_hook(env.raw(), release_environment)?;
            table.environments.push(env.raw());
        }
        table.bytes_since_sweep += bytes;
        if table.bytes_since_sweep >= table.slots.len() * BYTES_PER_CHECK {
            table.sweep()?;
        }
        let mut weak = ptr::null_mut();
        // SAFETY: `env` and `owner` belong to the call under way.
        check_status!(unsafe { sys::napi_create_reference(env.raw(), owner.raw(), 0, &mut weak) })?;
        let bytes = bytes as i64;
        table.last_handle += 1;
        table.slots.insert(table.last_handle, Slot { held, env: env.raw(), owner: weak, bytes });
        env.adjust_external_memory(bytes)?;
        Ok(table.last_handle)
    })
}

/// Node leaves a reference to its maker to delete, and none may be used once its environment has ended.
fn release_environment(env: sys::napi_env) {
    TABLE.with_borrow_mut(|table| {
        table.environments.retain(|other| *other != env);
        table.slots.extract_if(.., |_, slot| slot.env == env).for_each(|(_, slot)| drop(slot.release()));
    });
}

fn find(handle: Handle) -> Option<Held> {
    TABLE.with_borrow(|table| Some(table.slots.get(&handle)?.held.clone()))
}

pub fn reader(handle: Handle) -> napi::Result<Reader> {
    match find(handle) {
        Some(Held::Reader(reader)) => Ok(reader),
        _ => Err(napi::Error::from_reason("this reader was released")),
    }
}

/// `work` must not call JavaScript.
#[inline]
pub fn with_flags<T>(handle: Handle, work: impl FnOnce(&FlagSnapshot) -> T) -> napi::Result<T> {
    TABLE.with_borrow(|table| match table.slots.get(&handle) {
        Some(Slot { held: Held::Flags(flags), .. }) => Ok(work(flags)),
        _ => Err(napi::Error::from_reason("these flags were released")),
    })
}

pub fn live(handle: Handle) -> napi::Result<Rc<Live>> {
    match find(handle) {
        Some(Held::Live(live)) => Ok(live),
        _ => Err(napi::Error::from_reason("this configuration was released")),
    }
}

/// Drops everything whose owner was collected, and tells whether anything remains.
pub fn release_collected() -> napi::Result<bool> {
    TABLE.with_borrow_mut(|table| table.sweep().map(|()| !table.slots.is_empty()))
}
