//! Counts native memory, which Go's collector cannot see and must be told about.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// A thread shares its count once it is this large. The watcher makes no call to report it with.
const SHARING_STEP: usize = 16 << 10;

static SHARED: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static OWN: Cell<isize> = const { Cell::new(0) };
}

/// Bytes allocated less bytes freed that have not been reported yet.
pub fn take() -> isize {
    let shared = if SHARED.load(Relaxed) == 0 { 0 } else { SHARED.swap(0, Relaxed) };
    OWN.take() + shared
}

pub fn count(change: isize) {
    let mut own = OWN.get().wrapping_add(change);
    if own.unsigned_abs() >= SHARING_STEP {
        SHARED.fetch_add(own, Relaxed);
        own = 0;
    }
    OWN.set(own);
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(block, layout, size) }
    }
}
