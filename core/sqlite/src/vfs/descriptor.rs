//! Descriptors that are lent to one connection at a time, and stay open for as long as their file exists.

use std::{
    cell::Cell,
    fs::{self, File, Metadata},
    io,
    mem::ManuallyDrop,
    ops::{Deref, Range},
    os::{
        fd::{AsRawFd, FromRawFd, IntoRawFd},
        unix::fs::{MetadataExt, OpenOptionsExt},
    },
    path::Path,
    process,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// As the end of a range, it stands for all the bytes that the file may come to have.
const NO_END: u64 = u64::MAX;

static POOL: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

thread_local! {
    static POOL_DURING_FORK: Cell<Option<MutexGuard<'static, Vec<Kept>>>> = const { Cell::new(None) };
}

struct Kept {
    file: File,
    /// The device and the inode.
    identity: (u64, u64),
    is_writable: bool,
    is_lent: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lock {
    None,
    Shared,
    Exclusive,
}

/// Dropping it releases its locks and returns it to the pool.
pub(super) struct Descriptor {
    /// The pool owns the descriptor.
    file: ManuallyDrop<File>,
    process: u32,
}

impl Descriptor {
    pub fn for_reading(path: &Path) -> io::Result<Descriptor> {
        Descriptor::borrow(path, None)
    }

    /// A missing file is created with `mode`.
    pub fn for_writing(path: &Path, mode: u32) -> io::Result<Descriptor> {
        Descriptor::borrow(path, Some(mode))
    }

    fn borrow(path: &Path, write_mode: Option<u32>) -> io::Result<Descriptor> {
        let (wanted, is_writable) = (fs::symlink_metadata(path).ok().map(identity), write_mode.is_some());
        let mut pool = pool();
        pool.retain(|kept| kept.is_lent || !is_abandoned(&kept.file));
        let is_free = |kept: &Kept| !kept.is_lent && Some(kept.identity) == wanted && kept.is_writable == is_writable;
        let at = pool.iter().position(is_free).unwrap_or(pool.len());
        if at == pool.len() {
            let file = ManuallyDrop::new(open(path, write_mode)?);
            let identity = identity(file.metadata()?);
            pool.push(Kept { file: ManuallyDrop::into_inner(file), identity, is_writable, is_lent: false });
        }
        pool[at].is_lent = true;
        // SAFETY: the pool keeps a lent descriptor open, and this copy is never dropped.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(pool[at].file.as_raw_fd()) });
        Ok(Descriptor { file, process: process::id() })
    }

    /// It does not wait. `false` says that another lock is in the way.
    pub fn try_lock(&self, lock: Lock, bytes: Range<u64>) -> io::Result<bool> {
        if self.process != process::id() {
            return Err(io::Error::other("the descriptor was the parent process's"));
        }
        match control(&self.file, libc::F_OFD_SETLK, lock, bytes) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES | libc::EINTR)) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    pub fn unlock_all(&self) -> io::Result<()> {
        self.try_lock(Lock::None, 0..NO_END).map(drop)
    }

    /// A lock that someone else holds on these bytes, in this process or another.
    pub fn rival_lock(&self, bytes: Range<u64>) -> io::Result<Lock> {
        control(&self.file, libc::F_OFD_GETLK, Lock::Exclusive, bytes)
    }
}

impl Deref for Descriptor {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.unlock_all().is_ok()
            && let Some(kept) = pool().iter_mut().find(|kept| kept.file.as_raw_fd() == self.file.as_raw_fd())
        {
            kept.is_lent = false;
        }
    }
}

/// A forked child would share the parent's locks, and keep them alive after the parent's death. So it closes the
/// descriptors at once, while it has no POSIX lock of its own to lose.
pub(super) fn close_in_forked_children() {
    extern "C" fn before() {
        let _ = POOL_DURING_FORK.try_with(|held| held.set(Some(pool())));
    }
    extern "C" fn in_parent() {
        let _ = POOL_DURING_FORK.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        if let Ok(Some(mut pool)) = POOL_DURING_FORK.try_with(Cell::take) {
            pool.clear();
        }
    }
    // SAFETY: the child's handler only closes descriptors and releases a lock that its own thread took.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

fn pool() -> MutexGuard<'static, Vec<Kept>> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn identity(metadata: Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Whether the file has been deleted and nobody holds a lock on it, so that closing it harms no one.
fn is_abandoned(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
        && control(file, libc::F_OFD_GETLK, Lock::Exclusive, 0..NO_END).is_ok_and(|lock| lock == Lock::None)
}

fn open(path: &Path, write_mode: Option<u32>) -> io::Result<File> {
    // If a standard stream is closed, the file must not take its number and receive what the program prints.
    while let Some(filler) = File::open("/dev/null").ok().filter(|filler| filler.as_raw_fd() <= libc::STDERR_FILENO) {
        let _ = filler.into_raw_fd();
    }
    let mut options = File::options();
    if let Some(mode) = write_mode {
        options.write(true).create(true).mode(mode);
    }
    // SQLite has resolved the links in the database's path. A named pipe must not block while the pool is locked.
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// Gives the lock that the system reports back.
fn control(file: &File, command: libc::c_int, lock: Lock, bytes: Range<u64>) -> io::Result<Lock> {
    let kinds = [(Lock::None, libc::F_UNLCK), (Lock::Shared, libc::F_RDLCK), (Lock::Exclusive, libc::F_WRLCK)];
    let kinds = kinds.map(|(lock, kind)| (lock, kind as libc::c_short));
    // SAFETY: the structure holds only integers.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = kinds[lock as usize].1;
    request.l_whence = libc::SEEK_SET as _;
    request.l_start = bytes.start as _;
    request.l_len = if bytes.end == NO_END { 0 } else { (bytes.end - bytes.start) as _ };
    // SAFETY: both lock commands take a pointer to this structure, and do not keep it.
    if unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut request) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(kinds.into_iter().find(|(_, kind)| *kind == request.l_type).map_or(Lock::Exclusive, |(lock, _)| lock))
}
