//! Threads that are still in this module when the interpreter is torn down.
//!
//! Before 3.14, Python ends a daemon thread that wants the GIL back with `pthread_exit`. On glibc that unwinds the
//! stack, and the first Rust frame that catches panics, ours or pydantic's, aborts the process. Such a thread is
//! made to sleep for ever instead, as Python 3.14 and PyO3's own calls do.

use pyo3::marker::Ungil;
use pyo3::prelude::*;

pub use guard::ExitGuard;

fn sleep_for_ever() -> ! {
    loop {
        std::thread::park();
    }
}

/// `Python::attach` for a call from the core, which may run Python code. That panics during the teardown.
pub fn attach<T>(work: impl for<'py> FnOnce(Python<'py>) -> T) -> T {
    let _guard = ExitGuard::new();
    Python::try_attach(work).unwrap_or_else(|| sleep_for_ever())
}

/// `Python::detach` for work that may [`attach`]. The thread that tears down stays attached, as it could not return.
pub fn detach<T: Ungil>(py: Python<'_>, work: impl Ungil + FnOnce() -> T) -> T {
    // SAFETY: it may be called at any time.
    if unsafe { pyo3::ffi::Py_IsInitialized() } == 0 { work() } else { py.detach(work) }
}

/// Calls `work`, which is the whole life of one of the library's threads.
#[pyfunction]
pub fn run_guarded(work: &Bound<'_, PyAny>) -> PyResult<()> {
    let _guard = ExitGuard::new();
    work.call0().map(drop)
}

/// Raises `SystemExit` in a thread, when it next runs Python code.
#[pyfunction]
pub fn interrupt_thread(_attached: Python<'_>, ident: std::ffi::c_ulong) {
    // SAFETY: the GIL is held and the exception is a built-in class. An unknown thread is ignored.
    unsafe { pyo3::ffi::PyThreadState_SetAsyncExc(ident as _, pyo3::ffi::PyExc_SystemExit) };
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod guard {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::marker::PhantomData;
    use std::ptr::null_mut;

    /// Room for the `_pthread_cleanup_buffer` of `pthread.h`.
    type Buffer = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(buffer: *mut Buffer, routine: extern "C" fn(*mut c_void), argument: *mut c_void);
        fn _pthread_cleanup_pop(buffer: *mut Buffer, execute: c_int);
    }

    extern "C" fn on_exit(_: *mut c_void) {
        super::sleep_for_ever()
    }

    thread_local! {
        /// The guards of a thread share one handler, since greenlets drop theirs in any order.
        static HANDLER: Cell<(usize, *mut Buffer)> = const { Cell::new((0, null_mut())) };
    }

    /// To be held wherever Python code runs above a Rust frame. It stays on its thread.
    pub struct ExitGuard(PhantomData<*mut Buffer>);

    impl ExitGuard {
        pub fn new() -> Self {
            let (guards, mut buffer) = HANDLER.get();
            if guards == 0 {
                // glibc runs a handler when it has unwound past its buffer, so one that is off the stack runs first.
                buffer = Box::into_raw(Box::default());
                // SAFETY: the buffer stays in place until it is popped.
                unsafe { _pthread_cleanup_push(buffer, on_exit, null_mut()) };
            }
            HANDLER.set((guards + 1, buffer));
            Self(PhantomData)
        }
    }

    impl Drop for ExitGuard {
        fn drop(&mut self) {
            let (guards, buffer) = HANDLER.get();
            HANDLER.set((guards - 1, buffer));
            if guards == 1 {
                // SAFETY: `new` pushed this box on this thread, and no other guard is left to pop it.
                unsafe {
                    _pthread_cleanup_pop(buffer, 0);
                    drop(Box::from_raw(buffer));
                }
            }
        }
    }
}

/// No other system unwinds a thread that exits.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod guard {
    pub struct ExitGuard;

    impl ExitGuard {
        pub fn new() -> Self {
            Self
        }
    }
}
