//! A database's own file, as a reader uses it.

use std::{ffi::c_int, io, ops::Range, os::unix::fs::FileExt, path::PathBuf};

use rusqlite::ffi;

use super::{
    Outcome,
    descriptor::{Descriptor, Lock},
    granted,
    wal_index::WalIndex,
};

/// A writer locks this byte to keep new readers out. The file format fixes all three ranges.
const PENDING: Range<u64> = 0x4000_0000..0x4000_0001;
/// A writer locks this byte for the whole of its transaction.
const RESERVED: Range<u64> = PENDING.end..PENDING.end + 1;
/// Readers share these bytes, and a writer takes them to commit.
const SHARED: Range<u64> = RESERVED.end..RESERVED.end + 510;

pub(super) struct Database {
    pub wal_index: Option<WalIndex>,
    file: Descriptor,
    path: PathBuf,
    is_locked: bool,
}

impl Database {
    pub fn open(path: PathBuf) -> Outcome<Database> {
        let file = Descriptor::for_reading(&path).or(Err(ffi::SQLITE_CANTOPEN))?;
        Ok(Database { wal_index: None, file, path, is_locked: false })
    }

    pub fn read(&self, mut buffer: &mut [u8], mut offset: u64) -> Outcome {
        while !buffer.is_empty() {
            match self.file.read_at(buffer, offset) {
                // SQLite relies on zeros past the end of the file.
                Ok(0) => {
                    buffer.fill(0);
                    return Err(ffi::SQLITE_IOERR_SHORT_READ);
                }
                Ok(length) => (buffer, offset) = (&mut buffer[length..], offset + length as u64),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => return Err(ffi::SQLITE_IOERR_READ),
            }
        }
        Ok(())
    }

    pub fn size(&self) -> Outcome<u64> {
        self.file.metadata().map(|metadata| metadata.len()).or(Err(ffi::SQLITE_IOERR_FSTAT))
    }

    /// SQLite asks for more than a shared lock only to tidy up after writers, which a reader leaves to them.
    pub fn lock(&mut self, level: c_int) -> Outcome {
        if level > ffi::SQLITE_LOCK_SHARED {
            return Err(ffi::SQLITE_BUSY);
        }
        if !self.is_locked {
            granted(self.file.try_lock(Lock::Shared, PENDING))?;
            let shared = granted(self.file.try_lock(Lock::Shared, SHARED));
            self.is_locked = shared.is_ok();
            granted(self.file.try_lock(Lock::None, PENDING))?;
            shared?;
        }
        Ok(())
    }

    pub fn unlock(&mut self, level: c_int) -> Outcome {
        if level == ffi::SQLITE_LOCK_NONE {
            self.is_locked = false;
            self.file.unlock_all().or(Err(ffi::SQLITE_IOERR_UNLOCK))?;
        }
        Ok(())
    }

    /// Tells a live writer's journal from one that a crash left behind.
    pub fn has_writer(&self) -> Outcome<bool> {
        self.file.rival_lock(RESERVED).map(|lock| lock != Lock::None).or(Err(ffi::SQLITE_IOERR_CHECKRESERVEDLOCK))
    }

    /// Opens the index if that has not been done.
    pub fn wal_index(&mut self) -> Outcome<&mut WalIndex> {
        let index = match self.wal_index.take() {
            Some(index) => index,
            None => WalIndex::open(&self.path, &self.file.metadata().or(Err(ffi::SQLITE_IOERR_FSTAT))?)?,
        };
        Ok(self.wal_index.insert(index))
    }
}
