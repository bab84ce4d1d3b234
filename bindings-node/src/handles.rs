//! The readers that JavaScript holds, by number.
//!
//! Node runs finalizers only between turns of the event loop, so a loop of loads would keep every
//! tree until it ended. Each reader has a weak reference to its owner instead, and those whose
//! owner was collected are dropped as new ones arrive.

use std::cell::RefCell;
use std::ptr;

use dagstack_config::Reader;
use napi::bindgen_prelude::Object;
use napi::{Env, JsValue, check_status, sys};

pub type Handle = u32;

/// Slots looked at for each new reader: enough to outrun the arrivals, at a constant cost.
const SWEEP_STEP: usize = 16;

struct Slot {
    reader: Reader,
    env: sys::napi_env,
    owner: sys::napi_ref,
    /// What the garbage collector was told that the owner keeps alive.
    bytes: i64,
}

#[derive(Default)]
struct Table {
    slots: Vec<Option<Slot>>,
    vacant: Vec<usize>,
    cursor: usize,
}

thread_local! {
    // A worker's readers go with its thread; Node frees their references with its environment.
    static TABLE: RefCell<Table> = RefCell::default();
}

impl Slot {
    fn is_collected(&self) -> bool {
        let mut owner = ptr::null_mut();
        // SAFETY: the reference is undeleted, and an environment lasts while its thread runs JavaScript.
        let status = unsafe { sys::napi_get_reference_value(self.env, self.owner, &mut owner) };
        status == sys::Status::napi_ok && owner.is_null()
    }

    fn release(self) -> napi::Result<()> {
        // SAFETY: as in `is_collected`; taking `self` means that this happens once.
        check_status!(unsafe { sys::napi_delete_reference(self.env, self.owner) })?;
        Env::from_raw(self.env).adjust_external_memory(-self.bytes).map(drop)
    }
}

impl Table {
    fn sweep(&mut self) -> napi::Result<()> {
        for _ in 0..SWEEP_STEP.min(self.slots.len()) {
            self.cursor = (self.cursor + 1) % self.slots.len();
            self.release_if_collected(self.cursor)?;
        }
        Ok(())
    }

    fn release_if_collected(&mut self, index: usize) -> napi::Result<()> {
        let collected = self.slots.get_mut(index).and_then(|slot| slot.take_if(|slot| slot.is_collected()));
        let Some(slot) = collected else { return Ok(()) };
        self.vacant.push(index);
        slot.release()
    }
}

/// Keeps `reader`, which occupies about `bytes`, for as long as `owner` lives.
pub fn keep(env: &Env, owner: Object<'_>, reader: Reader, bytes: usize) -> napi::Result<Handle> {
    TABLE.with_borrow_mut(|table| {
        table.sweep()?;
        let mut weak = ptr::null_mut();
        // SAFETY: `env` and `owner` belong to the call under way.
        check_status!(unsafe { sys::napi_create_reference(env.raw(), owner.raw(), 0, &mut weak) })?;
        let bytes = bytes as i64;
        let index = table.vacant.pop().unwrap_or_else(|| {
            table.slots.push(None);
            table.slots.len() - 1
        });
        table.slots[index] = Some(Slot { reader, env: env.raw(), owner: weak, bytes });
        env.adjust_external_memory(bytes)?;
        Ok(index as Handle)
    })
}

pub fn reader(handle: Handle) -> napi::Result<Reader> {
    TABLE
        .with_borrow(|table| Some(table.slots.get(handle as usize)?.as_ref()?.reader.clone()))
        .ok_or_else(|| napi::Error::from_reason("this reader was released"))
}

/// Does nothing if a sweep came first and the number now belongs to a live reader.
pub fn release_if_collected(handle: Handle) -> napi::Result<()> {
    TABLE.with_borrow_mut(|table| table.release_if_collected(handle as usize))
}
