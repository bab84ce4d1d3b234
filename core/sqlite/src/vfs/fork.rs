//! Keeps a forked child from inheriting one of SQLite's global locks from a thread that it does not have.

use std::ffi::c_int;

use rusqlite::ffi;

/// SQLite may take a later one while it holds an earlier one, and never the other way round.
const GLOBAL_MUTEXES: [c_int; 7] = [
    ffi::SQLITE_MUTEX_STATIC_OPEN,
    ffi::SQLITE_MUTEX_STATIC_PRNG,
    ffi::SQLITE_MUTEX_STATIC_MAIN,
    ffi::SQLITE_MUTEX_STATIC_VFS1,
    ffi::SQLITE_MUTEX_STATIC_LRU,
    ffi::SQLITE_MUTEX_STATIC_PMEM,
    ffi::SQLITE_MUTEX_STATIC_MEM,
];

/// From now on, the thread that forks holds them all meanwhile. SQLite must have been initialised.
pub(super) fn hold_mutexes_over_forks() {
    extern "C" fn before() {
        for id in GLOBAL_MUTEXES {
            // SAFETY: a static mutex lasts for ever, and SQLite does not fork while it holds one.
            unsafe { ffi::sqlite3_mutex_enter(ffi::sqlite3_mutex_alloc(id)) };
        }
    }
    extern "C" fn after() {
        for id in GLOBAL_MUTEXES.into_iter().rev() {
            // SAFETY: this thread, or its copy in the child, has just entered it.
            unsafe { ffi::sqlite3_mutex_leave(ffi::sqlite3_mutex_alloc(id)) };
        }
    }
    // SAFETY: the child's handler only releases locks that its own thread took.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
}
