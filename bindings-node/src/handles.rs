//! The core's objects that JavaScript holds, by number.
//!
//! Node runs finalizers only between turns of the event loop, so a loop of loads would keep every
//! tree until it ended. Instead, each object has a weak reference to its owner, a `Handle` of
//! `js/native.ts`. Those whose owner was collected are dropped as new ones arrive.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;

use dagstack_config::host::{Handle, HostedConfig};
use dagstack_config::{FlagSnapshot, Reader};
use napi::bindgen_prelude::Unknown;
use napi::{Env, JsValue, check_status, sys};
use napi_derive::napi;

use crate::support::support;

/// Never reused. JavaScript holds it exactly up to 2^53.
pub type HandleId = i64;

/// A sweep waits for this many new bytes for each entry that it must look at, so its cost stays in proportion.
const BYTES_PER_CHECK: usize = 256;

/// An object that holds no tree, or shares all of it with another.
const OBJECT_BYTES: usize = 512;

struct Entry {
    held: Handle,
    env: sys::napi_env,
    owner: sys::napi_ref,
    /// What the garbage collector was told that the owner keeps alive.
    bytes: i64,
}

#[derive(Default)]
struct Table {
    entries: BTreeMap<HandleId, Entry>,
    /// Those that have a clean-up hook. A thread may outlive an environment, and have several.
    environments: Vec<sys::napi_env>,
    last_id: HandleId,
    bytes_since_sweep: usize,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

impl Entry {
    fn is_collected(&self) -> bool {
        let (mut scope, mut owner) = (ptr::null_mut(), ptr::null_mut());
        // Looking at the owner keeps it alive until the scope closes. In the caller's scope, that
        // would span the very collection that reporting new memory starts.
        // SAFETY: the reference is undeleted, an entry goes before its environment does,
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
        self.entries.extract_if(.., |_, entry| entry.is_collected()).try_for_each(|(_, entry)| entry.release())
    }
}

/// Keeps `held` for as long as its owner lives, and gives that owner. `extra_bytes` is what a new view adds.
pub fn keep(env: &Env, held: Handle, extra_bytes: usize) -> napi::Result<Unknown<'_>> {
    let root = held.hosted::<HostedConfig>().and_then(|config| config.reader().get("").ok());
    let bytes = OBJECT_BYTES + extra_bytes + root.map_or(0, |root| root.unshared_bytes(None));
    let id = TABLE.with_borrow_mut(|table| {
        table.last_id += 1;
        table.last_id
    });
    let owner = support(env)?.handle_class.borrow_back(env)?.new_instance(id)?;
    TABLE.with_borrow_mut(|table| {
        if !table.environments.contains(&env.raw()) {
            env.add_env_cleanup_hook(env.raw(), release_environment)?;
            table.environments.push(env.raw());
        }
        table.bytes_since_sweep += bytes;
        if table.bytes_since_sweep >= table.entries.len() * BYTES_PER_CHECK {
            table.sweep()?;
        }
        let mut weak = ptr::null_mut();
        // SAFETY: `env` and `owner` belong to the call under way.
        check_status!(unsafe { sys::napi_create_reference(env.raw(), owner.raw(), 0, &mut weak) })?;
        let bytes = bytes as i64;
        table.entries.insert(id, Entry { held, env: env.raw(), owner: weak, bytes });
        env.adjust_external_memory(bytes)?;
        Ok(owner)
    })
}

/// Node leaves a reference to its maker to delete, and none may be used once its environment has ended.
fn release_environment(env: sys::napi_env) {
    TABLE.with_borrow_mut(|table| {
        table.environments.retain(|other| *other != env);
        table.entries.extract_if(.., |_, entry| entry.env == env).for_each(|(_, entry)| drop(entry.release()));
    });
}

pub fn get(id: HandleId) -> napi::Result<Handle> {
    TABLE.with_borrow(|table| table.entries.get(&id).map(|entry| entry.held.clone())).ok_or_else(unknown)
}

pub fn reader(id: HandleId) -> napi::Result<Reader> {
    if let Handle::Reader(reader) = get(id)? { Ok(reader) } else { Err(unknown()) }
}

pub fn unknown() -> napi::Error {
    napi::Error::from_reason("this handle was released or used up, or is of another kind")
}

/// `work` must not call JavaScript.
#[inline]
pub fn with_flags<T>(id: HandleId, work: impl FnOnce(&FlagSnapshot) -> T) -> napi::Result<T> {
    TABLE.with_borrow(|table| match table.entries.get(&id) {
        Some(Entry { held: Handle::FlagSnapshot(flags), .. }) => Ok(work(flags)),
        _ => Err(unknown()),
    })
}

/// Drops everything whose owner was collected, and tells whether anything remains.
#[napi(catch_unwind)]
pub fn release_collected() -> napi::Result<bool> {
    TABLE.with_borrow_mut(|table| table.sweep().map(|()| !table.entries.is_empty()))
}
