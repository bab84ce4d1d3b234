//! The `-shm` file of a database in WAL mode, which all of its connections map and lock.
//! <https://www.sqlite.org/walformat.html> describes it.

use std::{
    ffi::{c_int, c_void},
    fs::{Metadata, Permissions},
    ops::Range,
    os::{
        fd::AsRawFd,
        unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown},
    },
    path::Path,
    process, ptr,
};

use rusqlite::ffi;

use super::{
    Outcome,
    descriptor::{Descriptor, Lock},
    granted,
};

/// The first of the bytes that SQLite locks by number.
const FIRST_LOCK: u64 = 120;
/// Every connection shares a lock on this byte. One that finds none knows that the index is out of date.
const IN_USE: Range<u64> = 128..129;

pub(super) struct WalIndex {
    regions: Vec<Mapping>,
    file: Descriptor,
    pub is_writable: bool,
    has_joined: bool,
}

impl WalIndex {
    /// Even a reader writes to the index if it may, and creates it if it is the first.
    pub fn open(database: &Path, owner: &Metadata) -> Outcome<WalIndex> {
        let mut path = database.as_os_str().to_owned();
        path.push("-shm");
        let mode = owner.mode() & 0o777;
        let writable = Descriptor::for_writing(path.as_ref(), mode);
        let is_writable = writable.is_ok();
        let file = writable.or_else(|_| Descriptor::for_reading(path.as_ref())).or(Err(ffi::SQLITE_CANTOPEN))?;
        // Whoever can write to the database must be able to write to a new index, whatever our user and umask are.
        if is_writable && file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = file.set_permissions(Permissions::from_mode(mode));
            let _ = fchown(&*file, Some(owner.uid()), Some(owner.gid()));
        }
        Ok(WalIndex { regions: Vec::new(), file, is_writable, has_joined: false })
    }

    /// The address of a region, which stays valid until the index is dropped. It is null if the file is too short.
    pub fn region(&mut self, number: usize, size: usize, may_extend: bool) -> Outcome<*mut c_void> {
        self.join()?;
        if number >= self.regions.len() {
            let length = self.file.metadata().or(Err(ffi::SQLITE_IOERR_SHMSIZE))?.len();
            let missing = (((number + 1) * size) as u64).saturating_sub(length);
            if missing > 0 && !may_extend {
                return Ok(ptr::null_mut());
            }
            // SQLite extends the index only under its write lock. With a hole in place of zeros, a full disk would
            // be a SIGBUS later and not an error now.
            self.file.write_all_at(&vec![0; missing as usize], length).or(Err(ffi::SQLITE_IOERR_SHMSIZE))?;
            for next in self.regions.len()..=number {
                self.regions.push(Mapping::new(&self.file, next * size..(next + 1) * size, self.is_writable)?);
            }
        }
        Ok(self.regions[number].address())
    }

    pub fn lock(&self, first: u64, count: u64, flags: c_int) -> Outcome {
        let lock = match flags {
            _ if flags & ffi::SQLITE_SHM_UNLOCK != 0 => Lock::None,
            _ if flags & ffi::SQLITE_SHM_SHARED != 0 => Lock::Shared,
            _ if self.is_writable => Lock::Exclusive,
            _ => return Err(ffi::SQLITE_BUSY),
        };
        granted(self.file.try_lock(lock, FIRST_LOCK + first..FIRST_LOCK + first + count))
    }

    fn join(&mut self) -> Outcome {
        if self.has_joined {
            return Ok(());
        }
        match self.file.rival_lock(IN_USE).or(Err(ffi::SQLITE_IOERR_LOCK))? {
            Lock::Shared => {}
            Lock::Exclusive => return Err(ffi::SQLITE_BUSY),
            // SQLite then builds an index in its own memory.
            Lock::None if !self.is_writable => return Err(ffi::SQLITE_READONLY_CANTINIT),
            Lock::None => {
                granted(self.file.try_lock(Lock::Exclusive, IN_USE))?;
                if self.file.set_len(0).is_err() {
                    let _ = self.file.unlock_all();
                    return Err(ffi::SQLITE_IOERR_SHMOPEN);
                }
            }
        }
        granted(self.file.try_lock(Lock::Shared, IN_USE))?;
        self.has_joined = true;
        Ok(())
    }
}

struct Mapping {
    start: *mut c_void,
    length: usize,
    /// A mapping starts at a page of memory, which may be larger than a region.
    lead: usize,
    process: u32,
}

impl Mapping {
    fn new(file: &Descriptor, bytes: Range<usize>, is_writable: bool) -> Outcome<Mapping> {
        // SAFETY: it takes no pointer.
        let lead = bytes.start % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (offset, length) = ((bytes.start - lead) as libc::off_t, lead + bytes.len());
        let access = if is_writable { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_READ };
        // SAFETY: the system chooses the address, and only SQLite reads or writes the memory.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), offset) };
        if start == libc::MAP_FAILED {
            return Err(ffi::SQLITE_IOERR_SHMMAP);
        }
        // On Linux, a mapping that a forked child inherited would keep the descriptor's locks alive.
        // SAFETY: the range has just been mapped.
        #[cfg(not(target_os = "macos"))]
        unsafe {
            libc::madvise(start, length, libc::MADV_DONTFORK)
        };
        Ok(Mapping { start, length, lead, process: process::id() })
    }

    fn address(&self) -> *mut c_void {
        self.start.wrapping_byte_add(self.lead)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.process == process::id() {
            // SAFETY: this process mapped the range, and SQLite has given up the index.
            unsafe { libc::munmap(self.start, self.length) };
        }
    }
}
