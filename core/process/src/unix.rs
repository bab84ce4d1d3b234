//! Sees SIGTERM, SIGINT and `exit` go by, and changes nothing about what they do.
//!
//! A signal's handler may do almost nothing, so it wakes a thread through a socket and waits for the answer. Then it
//! does what the program had arranged for that signal.

use std::{
    ffi::{CStr, c_int, c_void},
    io::{self, Read, Write},
    mem,
    net::Shutdown,
    os::{fd::AsRawFd, unix::net::UnixStream},
    ptr,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
};

use dagstack_engine::task::{Task, Worker};
use nix::{errno::Errno, libc};
use once_cell::race::OnceBox;

use crate::notice::{EndNotice, PATIENCE};

const SIGNALS: [c_int; 2] = [libc::SIGTERM, libc::SIGINT];

/// What each of those signals did before.
static FORMER: [OnceBox<libc::sigaction>; 2] = [OnceBox::new(), OnceBox::new()];
static TELL: OnceBox<fn(EndNotice)> = OnceBox::new();
/// The process's id in the upper half and the handler's socket in the lower, or 0 while no thread answers.
static BELL: AtomicU64 = AtomicU64::new(0);
/// How many handlers may be using that socket.
static RINGING: AtomicUsize = AtomicUsize::new(0);

struct Watch {
    bell: u64,
    _thread: Task,
    _socket: UnixStream,
}

/// The first call installs the handlers. They stay, since the program may have put its own in front of them.
pub fn watch(tell: fn(EndNotice)) -> io::Result<Worker> {
    let (socket, mut far_end) = UnixStream::pair()?;
    socket.set_nonblocking(true)?;
    let stopper = far_end.try_clone()?;
    let thread = Task::spawn("dagstack-signal", move |signal| {
        signal.on_stop(Box::new(move || drop(stopper.shutdown(Shutdown::Both))));
        while far_end.read_exact(&mut [0]).is_ok() {
            tell(EndNotice::Stop);
            let _ = far_end.write_all(&[0]);
        }
    })?;
    let bell = u64::from(std::process::id()) << 32 | socket.as_raw_fd() as u64;
    if BELL.swap(bell, SeqCst) >> 32 != bell >> 32 {
        // A forked child has none of its parent's handlers under way.
        RINGING.store(0, SeqCst);
    }
    if TELL.set(Box::new(tell)).is_ok() {
        SIGNALS.into_iter().zip(&FORMER).for_each(|(signal, former)| intercept(signal, former));
        hook_exit();
    }
    Ok(Box::new(Watch { bell, _thread: thread, _socket: socket }))
}

impl Drop for Watch {
    /// The socket must not be closed, and its number used again, under a handler.
    fn drop(&mut self) {
        let _ = BELL.compare_exchange(self.bell, 0, SeqCst, SeqCst);
        let began = std::time::Instant::now();
        while RINGING.load(SeqCst) > 0 && began.elapsed() < PATIENCE * 2 {
            std::thread::sleep(PATIENCE / 1000);
        }
    }
}

fn action_of(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn intercept(signal: c_int, kept: &OnceBox<libc::sigaction>) {
    let former = *kept.get_or_init(|| Box::new(action_of(signal)));
    if former.sa_sigaction == libc::SIG_IGN {
        return;
    }
    let mut own = former;
    own.sa_sigaction = on_signal as *const () as usize;
    // Go requires `SA_ONSTACK` of every handler in its process.
    own.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
    if former.sa_sigaction == libc::SIG_DFL {
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
    }
    // SAFETY: the handler has the form that `SA_SIGINFO` asks for, and makes only calls that a handler may.
    unsafe { libc::sigaction(signal, &own, ptr::null_mut()) };
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let errno = Errno::last_raw();
    ring();
    Errno::set_raw(errno);
    let Some(former) = FORMER[usize::from(signal == SIGNALS[1])].get() else { return };
    type Plain = extern "C" fn(c_int);
    type Informed = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the former handler is called in the form that its own flags name.
    unsafe {
        match former.sa_sigaction {
            // A later handler is passing the signal on, so the program means to handle it.
            libc::SIG_DFL if action_of(signal).sa_sigaction != on_signal as *const () as usize => {}
            libc::SIG_DFL => {
                libc::sigaction(signal, former, ptr::null_mut());
                libc::raise(signal);
            }
            handler if former.sa_flags & libc::SA_SIGINFO == 0 => mem::transmute::<usize, Plain>(handler)(signal),
            handler => mem::transmute::<usize, Informed>(handler)(signal, info, context),
        }
    }
}

/// Wakes the thread, if this process has one, and waits for its answer.
fn ring() {
    RINGING.fetch_add(1, SeqCst);
    let bell = BELL.load(SeqCst);
    if bell >> 32 == u64::from(std::process::id()) {
        let (mut byte, mut socket) = (0_u8, libc::pollfd { fd: bell as c_int, events: libc::POLLIN, revents: 0 });
        // SAFETY: the socket stays open while `RINGING` counts this call, and each pointer is to one live item.
        unsafe {
            if libc::write(socket.fd, (&raw const byte).cast(), 1) == 1 {
                // Another signal cuts a wait short, so there are many short ones.
                let _ = (0..20).any(|_| libc::poll(&mut socket, 1, PATIENCE.as_millis() as c_int / 20) > 0);
                libc::read(socket.fd, (&raw mut byte).cast(), 1);
            }
        }
    }
    let _ = RINGING.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

fn exiting(status: c_int) {
    if let Some(tell) = TELL.get().filter(|_| BELL.load(SeqCst) >> 32 == u64::from(std::process::id())) {
        tell(EndNotice::Exit(status));
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn hook_exit() {
    unsafe extern "C" {
        fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn hook(status: c_int, _: *mut c_void) {
        exiting(status);
    }
    // SAFETY: the function has the form that glibc documents, and ignores its argument.
    unsafe { on_exit(hook, ptr::null_mut()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn hook_exit() {
    extern "C" fn hook() {
        exiting(0);
    }
    // SAFETY: the function takes and gives nothing.
    unsafe { libc::atexit(hook) };
}

pub fn host_name() -> Option<String> {
    let mut name = [0_u8; 256];
    // SAFETY: it writes no more than the given length, which leaves the last byte a zero.
    let is_known = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) } == 0;
    Some(CStr::from_bytes_until_nul(&name).ok().filter(|_| is_known)?.to_string_lossy().into())
}
