//! Reads a SQLite file without disturbing the locks of another copy of SQLite in the same process.
//!
//! SQLite takes POSIX locks, which belong to the whole process. So two copies of it do not see each other's locks, and
//! closing any descriptor of a file drops the locks of both. This crate's virtual file system (VFS) follows the same
//! locking protocol with open-file-description locks, on descriptors that it keeps open. To the application's SQLite,
//! each of its connections looks like a reader in another process.
//!
//! It is a crate of its own because a VFS needs `unsafe`, which the core forbids.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

#[cfg(any(target_os = "linux", target_os = "android", target_os = "macos"))]
mod vfs;

/// Opens the database for reading only, and for one thread at a time.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    #[cfg(any(target_os = "linux", target_os = "android", target_os = "macos"))]
    return Connection::open_with_flags_and_vfs(path, flags, vfs::registered());
    // On Windows, a lock belongs to the handle that took it.
    #[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos")))]
    Connection::open_with_flags(path, flags)
}
