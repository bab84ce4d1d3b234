//! The interface as its C header declares it.

use std::{slice, sync::LazyLock};

// Nothing else names the crate, so it would not be linked.
use dagstack_config_ffi as _;

const HEADER: &str = include_str!("../../../bindings-go/internal/native/dagstack_config.h");

pub static READS: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscRead_"));
pub static STATUSES: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscStatus_"));
pub static TAGS: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscTag_"));

fn enumeration(prefix: &str) -> Vec<&'static str> {
    HEADER.lines().filter_map(|line| line.trim().strip_prefix(prefix)?.strip_suffix(',')).collect()
}

pub fn code(enumeration: &[&str], name: &str) -> Option<u8> {
    enumeration.iter().position(|known| *known == name).map(|at| at as u8)
}

#[repr(C)]
pub struct Answer {
    pub data: *const u8,
    pub len: usize,
    pub panicked: bool,
}

#[repr(C)]
struct Outcome {
    data: *mut u8,
    len: usize,
    objects: usize,
    grown: isize,
    status: u8,
}

#[repr(C)]
struct Decision {
    decided: bool,
    value: bool,
    reason: u8,
}

pub type Callback = unsafe extern "C" fn(usize, *const u8, usize) -> Answer;

unsafe extern "C" {
    fn dsc_call(
        data: *const u8,
        len: usize,
        objects: *const usize,
        count: usize,
        may_block: bool,
        callback: Option<Callback>,
        context: usize,
    ) -> Outcome;
    fn dsc_feed(tree: usize, data: *const u8, len: usize) -> Outcome;
    fn dsc_read(read: u8, subject: usize, shape: usize, path: *const u8, len: usize, number: u64) -> Outcome;
    fn dsc_decide(snapshot: usize, key: *const u8, key_len: usize, id: *const u8, id_len: usize) -> Decision;
    fn dsc_free_bytes(data: *mut u8, len: usize);
    fn dsc_free_object(address: usize) -> isize;
    pub safe fn dsc_link_store();
    pub safe fn dsc_link_vault_source();
}

/// A live object, or none.
#[derive(Default)]
pub struct Object(usize);

impl Object {
    pub fn decides(&self, key: &[u8], customer_id: &[u8]) -> bool {
        unsafe { dsc_decide(self.0, key.as_ptr(), key.len(), customer_id.as_ptr(), customer_id.len()) }.decided
    }

    pub fn read(&self, read: u8, shape: &Object, path: &[u8], number: u64) -> Reply {
        let path = exact(path);
        unsafe { dsc_read(read, self.0, shape.0, path.as_ptr(), path.len(), number) }.into()
    }

    pub fn feed(&self, piece: &[u8]) -> Reply {
        let piece = exact(piece);
        unsafe { dsc_feed(self.0, piece.as_ptr(), piece.len()) }.into()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.0 != 0 {
            unsafe { dsc_free_object(self.0) };
        }
    }
}

pub struct Reply {
    pub bytes: Vec<u8>,
    pub objects: Vec<Object>,
    pub status: &'static str,
}

impl From<Outcome> for Reply {
    fn from(Outcome { data, len, objects, status, .. }: Outcome) -> Reply {
        assert_eq!(data.is_null(), len == 0);
        let mut bytes = Vec::new();
        if len != 0 {
            bytes.extend(unsafe { slice::from_raw_parts(data, len) });
            unsafe { dsc_free_bytes(data, len) };
        }
        let addresses = bytes.split_off(len - 8 * objects);
        let objects = addresses.chunks(8).map(|word| Object(u64::from_le_bytes(word.try_into().unwrap()) as usize));
        Reply { bytes, objects: objects.collect(), status: STATUSES[usize::from(status)] }
    }
}

/// Takes one step of a command.
///
/// # Safety
/// The callback can be called with its context.
pub unsafe fn call(command: &[u8], objects: &[&Object], callback: Callback, context: usize) -> Reply {
    let (command, objects): (_, Box<[usize]>) = (exact(command), objects.iter().map(|object| object.0).collect());
    unsafe {
        dsc_call(command.as_ptr(), command.len(), objects.as_ptr(), objects.len(), false, Some(callback), context)
    }
    .into()
}

/// With no spare room after these bytes, the sanitizer sees a read past their end.
pub fn exact(bytes: &[u8]) -> Box<[u8]> {
    bytes.into()
}
