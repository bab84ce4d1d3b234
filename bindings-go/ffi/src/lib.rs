//! The C interface under the Go binding.
//!
//! One function, [`dsc_call`], runs an [`Op`] on encoded arguments (see [`wire`]), so a new feature
//! adds an operation and no symbol. Whatever outlives a call is an [`Object`], which the host frees.
//! Only a flag's evaluation, which cannot afford the encoding, has a function of its own.

mod call;
/// cbindgen:ignore
mod clients;
mod flags;
mod host;
mod live;
mod load;
mod meter;
mod object;
mod ops;
mod read;
mod secrets;
mod store;
mod tree;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use dagstack_config::{Error, Reason};

use call::Call;
use host::{Caller, Request};
use object::Object;
use ops::Op;
use wire::{Input, Output};

/// Borrowed bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub data: *const u8,
    pub len: usize,
}

impl Bytes {
    /// # Safety
    /// `data` is null, or points to `len` bytes that stay unchanged for `'a`.
    unsafe fn as_slice<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the caller's promise.
        (!self.data.is_null()).then(|| unsafe { slice::from_raw_parts(self.data, self.len) })
    }
}

/// The host's answer to a [`Request`]. What it points to stays valid until the next request.
#[repr(C)]
pub struct Answer {
    /// A null `data` is no answer.
    pub bytes: Bytes,
    /// Null, or an object that stays the host's.
    pub object: *const Object,
    /// The host's code panicked, so the call must end at once.
    pub panicked: bool,
}

/// Answers a request. It must not unwind, and `object` is only lent to it.
pub type Callback =
    Option<unsafe extern "C" fn(context: usize, request: Request, object: *const Object, arguments: Bytes) -> Answer>;

/// The outcome of a call.
#[repr(C)]
pub struct Reply {
    /// The encoded results, or the encoded error. Unless its `data` is null, pass it to `dsc_free_bytes`.
    pub bytes: Bytes,
    /// The object that the call made, or null. Pass it to `dsc_free_object`.
    pub object: *mut Object,
    /// The change in native memory, `bytes` aside, for the host's garbage collector.
    pub grown: isize,
    /// Whether `bytes` holds an error.
    pub failed: bool,
}

/// Runs one operation. Objects may be shared between threads.
///
/// # Safety
/// `subject` and `other` are null or live objects, `arguments` is null or points to `len` bytes,
/// and `callback` is null or can be called with `context` until this call returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_call(
    op: Op,
    subject: *const Object,
    other: *const Object,
    arguments: *const u8,
    len: usize,
    callback: Callback,
    context: usize,
) -> Reply {
    // SAFETY: the caller's promise.
    let call = unsafe {
        Call {
            subject: subject.as_ref(),
            other: other.as_ref(),
            input: Input::new(Bytes { data: arguments, len }.as_slice().unwrap_or_default()),
            caller: Caller::new(callback, context),
        }
    };
    let mut output = Output::default();
    // A panic's message could quote a value, so it is left out of the error.
    let outcome = catch_unwind(AssertUnwindSafe(|| call.run(op, &mut output)))
        .unwrap_or_else(|_| Err(internal_error("the native library panicked")));
    let failed = outcome.is_err();
    let object = outcome.unwrap_or_else(|error| {
        output = Output::default();
        output.error(&error);
        None
    });
    let object = object.map_or(ptr::null_mut(), |object| Box::into_raw(Box::new(object)));
    let bytes = output.into_bytes();
    let len = bytes.len();
    // An empty box has a dangling pointer, which Go's runtime would take for corruption.
    let data = if len == 0 { ptr::null() } else { Box::into_raw(bytes).cast_const().cast() };
    let grown = meter::take() - len.cast_signed();
    Reply { bytes: Bytes { data, len }, object, grown, failed }
}

/// Frees the bytes of a reply.
///
/// # Safety
/// `bytes` came from `dsc_call`, is not null, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_free_bytes(bytes: Bytes) {
    // They were left out of `grown`, so their release is too.
    meter::count(bytes.len.cast_signed());
    // SAFETY: `dsc_call` made these from a boxed slice.
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(bytes.data.cast_mut(), bytes.len)) });
}

/// Frees an object, and gives the change in native memory.
///
/// # Safety
/// `object` came from `dsc_call`, is in use by no call, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_free_object(object: *mut Object) -> isize {
    // SAFETY: `dsc_call` made this from a box.
    let object = unsafe { Box::from_raw(object) };
    // There is no one to tell of a panic here, and it must not end the host.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
    meter::take()
}

/// A fault in this library or in its binding, never in the user's input.
fn internal_error(what: &str) -> Error {
    Error::new(Reason::SourceUnavailable, "", format!("internal error: {what}"))
}
