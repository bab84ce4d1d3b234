//! The C interface under the Go binding.
//!
//! [`dsc_call`] runs any command of the core's host protocol, so a new feature adds nothing here. Only reads and a
//! flag's evaluation, which are hot, have functions of their own. The host holds each [`Object`] by its address.

/// cbindgen:ignore
mod clients;
mod flags;
mod input;
mod meter;
mod output;
mod read;
mod runner;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{ptr, slice};

use dagstack_config::host::{CallError, Handle, TreeBuilder};
use dagstack_config::{Error, Reason};

use flags::Choice;
use input::Input;
use output::{Output, Status};
use read::{Decision, Read};
use runner::{Callback, Runner};

/// What the host holds between calls. Any thread may use it.
enum Object {
    Handle(Handle),
    /// The start of a tree, until the call that continues it.
    Tree(Mutex<TreeBuilder>),
}

impl Object {
    /// # Safety
    /// `address` is zero, or that of an object that lives for `'a`.
    unsafe fn at<'a>(address: usize) -> Option<&'a Object> {
        // SAFETY: the caller's promise.
        unsafe { ptr::with_exposed_provenance::<Object>(address).as_ref() }
    }
}

/// # Safety
/// `data` is null, or points to `len` items that stay unchanged for `'a`.
unsafe fn borrowed<'a, T>(data: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if data.is_null() { &[] } else { unsafe { slice::from_raw_parts(data, len) } }
}

/// What a call gives.
#[repr(C)]
pub struct Outcome {
    /// The encoded results, and then a word for the address of each new object. Pass it to `dsc_free_bytes`.
    pub data: *mut u8,
    pub len: usize,
    /// The number of those objects. Pass each to `dsc_free_object`.
    pub objects: usize,
    /// The change in native memory, `data` aside, for the host's garbage collector.
    pub grown: isize,
    pub status: Status,
}

fn outcome_of(call: impl FnOnce(&mut Output) -> Result<Status, CallError>) -> Outcome {
    let mut output = Output::default();
    // A panic's message could quote a value, so it is left out of the error.
    let result = catch_unwind(AssertUnwindSafe(|| call(&mut output)));
    let result = result.unwrap_or_else(|_| Err(internal_error("the native library panicked").into()));
    let status = result.unwrap_or_else(|error| output.failure(error));
    let (bytes, objects) = output.finish();
    let len = bytes.len();
    // An empty box has a dangling pointer, which Go's runtime would take for corruption.
    let data = if len == 0 { ptr::null_mut() } else { Box::into_raw(bytes).cast() };
    Outcome { data, len, objects, grown: meter::take() - len.cast_signed(), status }
}

/// Runs a command, given as its name and then its arguments. With `may_block`, it resumes a job itself where the
/// host would have nothing to do. `resume` first waits until an idle job has work. The results start with a list of
/// the tasks that came up on the way.
///
/// # Safety
/// `data` points to `len` bytes, and `objects` to `count` addresses of live objects. `callback` is null, or can be
/// called with `context` until this call returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_call(
    data: *const u8,
    len: usize,
    objects: *const usize,
    count: usize,
    may_block: bool,
    callback: Callback,
    context: usize,
) -> Outcome {
    // SAFETY: the caller's promise, for each of these.
    let mut objects = unsafe { borrowed(objects, count) }.iter().filter_map(|address| unsafe { Object::at(*address) });
    let (mut input, runner) = unsafe { (Input(borrowed(data, len)), Runner::new(callback, context)) };
    outcome_of(|output| Ok(runner.call(&input.label()?, input.arguments(&mut objects)?, may_block, output)))
}

/// Adds the next piece to a large tree, or starts one if `tree` is zero, and gives it as a new object. In this way
/// the core's limits stop a cycle or a huge graph before the host has encoded all of it.
///
/// # Safety
/// `tree` is zero or a live object, and `data` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_feed(tree: usize, data: *const u8, len: usize) -> Outcome {
    // SAFETY: the caller's promise.
    let (start, piece) = unsafe { (Object::at(tree), Input(borrowed(data, len))) };
    outcome_of(|output| {
        output.object(Object::Tree(piece.tree(start)?.into()));
        Ok(Status::Done)
    })
}

/// Reads from `subject`. It does not block or call the host.
///
/// # Safety
/// `subject` and `shape` are zero or live objects, and `path` is null or points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_read(
    read: Read,
    subject: usize,
    shape: usize,
    path: *const u8,
    len: usize,
    number: u64,
) -> Outcome {
    // SAFETY: the caller's promise.
    let (subject, shape, path) = unsafe { (Object::at(subject), Object::at(shape), borrowed(path, len)) };
    outcome_of(|output| Ok(read.run(subject, shape, path, number, output).map(|()| Status::Done)?))
}

/// Evaluates a flag in a snapshot. It does not block or call the host.
///
/// # Safety
/// `snapshot` is a live object, and each text is null or points to its number of bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_decide(
    snapshot: usize,
    key: *const u8,
    key_len: usize,
    customer_id: *const u8,
    customer_id_len: usize,
) -> Decision {
    // SAFETY: the caller's promise.
    let (snapshot, key, customer_id) =
        unsafe { (Object::at(snapshot), borrowed(key, key_len), borrowed(customer_id, customer_id_len)) };
    catch_unwind(AssertUnwindSafe(|| read::decide(snapshot, key, customer_id))).ok().flatten().unwrap_or_default()
}

/// Evaluates a flag of any type in a snapshot. `attributes` has a scalar or a tree for each attribute in the flag's
/// plan, or is empty. It does not block or call the host.
///
/// # Safety
/// `snapshot` is a live object, and each other pointer is null or points to its number of bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_choose(
    snapshot: usize,
    key: *const u8,
    key_len: usize,
    customer_id: *const u8,
    customer_id_len: usize,
    attributes: *const u8,
    attributes_len: usize,
) -> Choice {
    // SAFETY: the caller's promise, for each of these.
    let (snapshot, key) = unsafe { (Object::at(snapshot), borrowed(key, key_len)) };
    let (id, attributes) = unsafe { (borrowed(customer_id, customer_id_len), borrowed(attributes, attributes_len)) };
    catch_unwind(AssertUnwindSafe(|| flags::choose(snapshot, key, id, attributes))).ok().flatten().unwrap_or_default()
}

/// Frees the bytes of an outcome.
///
/// # Safety
/// They came from an outcome, are not null, and are not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_free_bytes(data: *mut u8, len: usize) {
    // They were left out of `grown`, so their release is too.
    meter::count(len.cast_signed());
    // SAFETY: `outcome_of` made these from a boxed slice.
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(data, len)) });
}

/// Frees an object, and gives the change in native memory.
///
/// # Safety
/// `address` came from an outcome, is in use by no call, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsc_free_object(address: usize) -> isize {
    // SAFETY: `Output::finish` made this from a box.
    let object = unsafe { Box::from_raw(ptr::with_exposed_provenance_mut::<Object>(address)) };
    // There is no one to tell of a panic here, and it must not end the host.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
    meter::take()
}

/// A fault in this library or in its binding, never in the user's input.
fn internal_error(what: &str) -> Error {
    Error::new(Reason::SourceUnavailable, "", format!("internal error: {what}"))
}
