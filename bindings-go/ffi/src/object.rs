//! What the host holds between calls.

use std::sync::{Arc, Mutex};

use dagstack_config::host::{Batch, Edit, Engine, Event, Loader, Shape, TreeBuilder, Wanted};
use dagstack_config::store::{Listening, Queue, Store, StoreOptions};
use dagstack_config::{FlagReader, FlagSnapshot, Reader, Result, SecretBackend};

use crate::internal_error;

/// Something of the core's, opaque to the host.
pub enum Object {
    Reader(Reader),
    Shape(Shape),
    Loader(Slot<Loader>),
    Tree(Slot<TreeBuilder>),
    /// With the number of its sources.
    Engine((Engine, usize)),
    Batch(Slot<Batch>),
    Edits(Slot<Vec<Edit>>),
    Event(Event),
    Backend(SecretBackend),
    Wanted(Slot<Wanted>),
    Flags(FlagReader),
    FlagSnapshot(FlagSnapshot),
    StoreOptions(Slot<StoreOptions>),
    Store(Store),
    Listening(Listening),
    Warnings(Arc<Queue<String>>),
}

// Go calls from any thread, and runs finalizers on yet another.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<Object>();
};

/// Holds a builder until the call that finishes it.
pub struct Slot<T>(Mutex<Option<Box<T>>>);

impl<T> Slot<T> {
    pub fn new(builder: T) -> Self {
        Self(Mutex::new(Some(Box::new(builder))))
    }

    pub fn with<R>(&self, step: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut builder = self.take()?;
        let result = step(&mut builder);
        *self.0.lock().map_err(|_| internal_error("a poisoned builder"))? = Some(builder);
        result
    }

    pub fn take(&self) -> Result<Box<T>> {
        let builder = self.0.lock().ok().and_then(|mut slot| slot.take());
        builder.ok_or_else(|| internal_error("a builder that is finished or in use"))
    }
}

/// Borrows the given variant of an optional object.
macro_rules! variant {
    ($object:expr, $variant:ident) => {
        match $object {
            Some($crate::object::Object::$variant(inner)) => Ok(inner),
            _ => Err($crate::internal_error(concat!("expected a ", stringify!($variant)))),
        }
    };
}
pub(crate) use variant;
