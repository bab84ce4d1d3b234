//! Counts native memory, which Go's collector cannot see and must be told about.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    // A call stays on one thread, so the count needs no atomics.
    static ALLOCATED: Cell<isize> = const { Cell::new(0) };
}

/// Bytes allocated less bytes freed by this thread. Only differences are meaningful.
pub fn allocated() -> isize {
    ALLOCATED.get()
}

fn count(change: isize) {
    ALLOCATED.set(ALLOCATED.get().wrapping_add(change));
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
