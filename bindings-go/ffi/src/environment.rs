//! The host's environment, asked by name on the calling thread.

use dagstack_config::Environment;

use crate::{Bytes, Lookup};

pub struct HostEnvironment {
    lookup: Lookup,
    context: usize,
}

impl HostEnvironment {
    /// # Safety
    /// `lookup` can be called with `context` for as long as the result lives.
    pub unsafe fn new(lookup: Lookup, context: usize) -> Self {
        Self { lookup, context }
    }
}

impl Environment for HostEnvironment {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        let name = Bytes { data: name.as_ptr(), len: name.len() };
        // SAFETY: promised to `new`; the value is copied before the next look-up.
        unsafe { self.lookup?(self.context, name).as_slice().map(<[u8]>::to_vec) }
    }
}
