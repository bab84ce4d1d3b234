//! The functions that SQLite calls. Only a database and its WAL index are ever locked, so journals, logs and
//! temporary files stay with SQLite's own VFS.
//!
//! Each function relies on SQLite's side of <https://www.sqlite.org/c3ref/io_methods.html>: its pointers are valid,
//! a file is used only between its opening and its closing, and by one thread at a time.

mod database;
mod descriptor;
mod fork;
mod wal_index;

use std::{
    ffi::{CStr, OsStr, c_char, c_int, c_void},
    io,
    os::unix::ffi::OsStrExt,
    ptr, slice,
    sync::{
        Once,
        atomic::{AtomicPtr, Ordering::SeqCst, fence},
    },
};

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use self::database::Database;

const NAME: &CStr = c"dagstack-config";
const SECTOR_BYTES: c_int = 4096;

/// The error is one of SQLite's result codes.
type Outcome<T = ()> = Result<T, c_int>;

static UNIX_VFS: AtomicPtr<sqlite3_vfs> = AtomicPtr::new(ptr::null_mut());

/// What SQLite's memory for an open database holds.
#[repr(C)]
struct Handle {
    base: sqlite3_file,
    database: *mut Database,
}

/// Gives the name of the VFS. It is not the default, so an application that shares this copy of SQLite is not affected.
pub(crate) fn registered() -> &'static CStr {
    static ONCE: Once = Once::new();
    // SAFETY: SQLite's own VFS is static, and ours is leaked. If there is none, opening fails with "no such vfs".
    ONCE.call_once(|| unsafe {
        let unix = ffi::sqlite3_vfs_find(c"unix".as_ptr());
        let Some(&model) = unix.as_ref() else { return };
        UNIX_VFS.store(unix, SeqCst);
        descriptor::close_in_forked_children();
        // The later handler runs first. A thread that holds one of these mutexes may be about to open a file.
        fork::hold_mutexes_over_forks();
        let size = model.szOsFile.max(size_of::<Handle>() as c_int);
        let ours =
            sqlite3_vfs { szOsFile: size, pNext: ptr::null_mut(), zName: NAME.as_ptr(), xOpen: Some(open), ..model };
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(ours)), 0);
    });
    NAME
}

/// A lock that is in the way makes SQLite wait and try again.
fn granted(attempt: io::Result<bool>) -> Outcome {
    if attempt.or(Err(ffi::SQLITE_IOERR_LOCK))? { Ok(()) } else { Err(ffi::SQLITE_BUSY) }
}

fn code(outcome: Outcome) -> c_int {
    outcome.err().unwrap_or(ffi::SQLITE_OK)
}

static METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 2,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(sync),
    xFileSize: Some(file_size),
    xLock: Some(lock),
    xUnlock: Some(unlock),
    xCheckReservedLock: Some(check_reserved_lock),
    xFileControl: Some(file_control),
    xSectorSize: Some(sector_size),
    xDeviceCharacteristics: Some(device_characteristics),
    xShmMap: Some(shm_map),
    xShmLock: Some(shm_lock),
    xShmBarrier: Some(shm_barrier),
    xShmUnmap: Some(shm_unmap),
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    used_flags: *mut c_int,
) -> c_int {
    unsafe {
        if flags & ffi::SQLITE_OPEN_MAIN_DB == 0 || name.is_null() {
            let unix = UNIX_VFS.load(SeqCst);
            return (*unix).xOpen.map_or(ffi::SQLITE_CANTOPEN, |open| open(unix, name, file, flags, used_flags));
        }
        // Without methods, SQLite does not close a file that failed to open.
        (*file).pMethods = ptr::null();
        code(Database::open(OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into()).map(|database| {
            let base = sqlite3_file { pMethods: &METHODS };
            file.cast::<Handle>().write(Handle { base, database: Box::into_raw(Box::new(database)) });
            if let Some(used_flags) = used_flags.as_mut() {
                *used_flags = flags;
            }
        }))
    }
}

unsafe fn database<'call>(file: *mut sqlite3_file) -> &'call mut Database {
    unsafe { &mut *(*file.cast::<Handle>()).database }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    drop(unsafe { Box::from_raw((*file.cast::<Handle>()).database) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(file: *mut sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    unsafe {
        // A slice must not cover memory that has never been written.
        buffer.cast::<u8>().write_bytes(0, length as usize);
        code(database(file).read(slice::from_raw_parts_mut(buffer.cast(), length as usize), offset as u64))
    }
}

extern "C" fn write(_: *mut sqlite3_file, _: *const c_void, _: c_int, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn truncate(_: *mut sqlite3_file, _: i64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn sync(_: *mut sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_READONLY
}

unsafe extern "C" fn file_size(file: *mut sqlite3_file, answer: *mut i64) -> c_int {
    unsafe { code(database(file).size().map(|size| answer.write(size as i64))) }
}

unsafe extern "C" fn lock(file: *mut sqlite3_file, level: c_int) -> c_int {
    code(unsafe { database(file) }.lock(level))
}

unsafe extern "C" fn unlock(file: *mut sqlite3_file, level: c_int) -> c_int {
    code(unsafe { database(file) }.unlock(level))
}

unsafe extern "C" fn check_reserved_lock(file: *mut sqlite3_file, answer: *mut c_int) -> c_int {
    unsafe { code(database(file).has_writer().map(|has_writer| answer.write(has_writer.into()))) }
}

extern "C" fn file_control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn sector_size(_: *mut sqlite3_file) -> c_int {
    SECTOR_BYTES
}

extern "C" fn device_characteristics(_: *mut sqlite3_file) -> c_int {
    0
}

unsafe extern "C" fn shm_map(
    file: *mut sqlite3_file,
    region: c_int,
    size: c_int,
    may_extend: c_int,
    address: *mut *mut c_void,
) -> c_int {
    unsafe {
        address.write(ptr::null_mut());
        code(database(file).wal_index().and_then(|index| {
            address.write(index.region(region as usize, size as usize, may_extend != 0)?);
            // This is no failure: it tells SQLite not to write to the memory.
            if index.is_writable { Ok(()) } else { Err(ffi::SQLITE_READONLY) }
        }))
    }
}

unsafe extern "C" fn shm_lock(file: *mut sqlite3_file, first: c_int, count: c_int, flags: c_int) -> c_int {
    let index = unsafe { database(file) }.wal_index.as_ref().ok_or(ffi::SQLITE_IOERR_SHMLOCK);
    code(index.and_then(|index| index.lock(first as u64, count as u64, flags)))
}

extern "C" fn shm_barrier(_: *mut sqlite3_file) {
    fence(SeqCst);
}

/// SQLite asks to delete the index only while it has an exclusive lock, which it never gets here.
unsafe extern "C" fn shm_unmap(file: *mut sqlite3_file, _delete: c_int) -> c_int {
    unsafe { database(file) }.wal_index = None;
    ffi::SQLITE_OK
}
