//! The interface as its C header declares it.

use std::{ffi::c_void, ptr, slice, sync::LazyLock};

// Nothing else names the crate, so it would not be linked.
use dagstack_config_ffi as _;

const HEADER: &str = include_str!("../../../bindings-go/internal/native/dagstack_config.h");

pub static OPS: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscOp_"));
pub static REQUESTS: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscRequest_"));
pub static TAGS: LazyLock<Vec<&str>> = LazyLock::new(|| enumeration("DscTag_"));

fn enumeration(prefix: &str) -> Vec<&'static str> {
    HEADER.lines().filter_map(|line| line.trim().strip_prefix(prefix)?.strip_suffix(',')).collect()
}

pub fn code(enumeration: &[&str], name: &str) -> Option<u8> {
    enumeration.iter().position(|known| *known == name).map(|at| at as u8)
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub data: *const u8,
    pub len: usize,
}

#[repr(C)]
pub struct Answer {
    pub bytes: Bytes,
    pub object: *const c_void,
    pub panicked: bool,
}

#[repr(C)]
struct RawReply {
    bytes: Bytes,
    object: *mut c_void,
    grown: isize,
    failed: bool,
}

#[repr(C)]
struct Decision {
    decided: bool,
    value: bool,
    reason: u8,
}

pub type Callback = unsafe extern "C" fn(usize, u8, *const c_void, Bytes) -> Answer;

unsafe extern "C" {
    fn dsc_call(
        op: u8,
        subject: *const c_void,
        other: *const c_void,
        arguments: *const u8,
        len: usize,
        callback: Option<Callback>,
        context: usize,
    ) -> RawReply;
    fn dsc_free_bytes(bytes: Bytes);
    fn dsc_free_object(object: *mut c_void) -> isize;
    fn dsc_decide(snapshot: *const c_void, key: *const u8, key_len: usize, id: *const u8, id_len: usize) -> Decision;
}

/// A live object, or null.
pub struct Object(pub *mut c_void);

impl Object {
    pub const NULL: Object = Object(ptr::null_mut());

    pub fn decides(&self, key: &[u8], customer_id: &[u8]) -> bool {
        unsafe { dsc_decide(self.0, key.as_ptr(), key.len(), customer_id.as_ptr(), customer_id.len()) }.decided
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if !self.0.is_null() {
            unsafe { dsc_free_object(self.0) };
        }
    }
}

pub struct Reply {
    pub bytes: Vec<u8>,
    pub object: Object,
    pub failed: bool,
}

/// # Safety
/// The objects are null or live, and the callback can be called with its context.
pub unsafe fn call(op: &str, objects: [*const c_void; 2], arguments: &[u8], host: Option<(Callback, usize)>) -> Reply {
    // With no spare room after them, the sanitizer sees a read past their end.
    let arguments: Box<[u8]> = arguments.into();
    let (op, (callback, context)) = (code(&OPS, op).expect(op), host.unzip());
    unsafe {
        let RawReply { bytes, object, failed, .. } =
            dsc_call(op, objects[0], objects[1], arguments.as_ptr(), arguments.len(), callback, context.unwrap_or(0));
        let copy = bytes.to_vec();
        if !bytes.data.is_null() {
            dsc_free_bytes(bytes);
        }
        Reply { bytes: copy, object: Object(object), failed }
    }
}

impl Bytes {
    pub unsafe fn to_vec(self) -> Vec<u8> {
        assert_eq!(self.data.is_null(), self.len == 0);
        if self.len == 0 { Vec::new() } else { unsafe { slice::from_raw_parts(self.data, self.len) }.to_vec() }
    }
}
