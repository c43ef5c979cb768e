//! The global allocator that counts, and the return of free memory to the system.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Once;
use std::thread;
use std::time::Duration;

use mimalloc::MiMalloc;

use crate::scope::count;

/// mimalloc, with every allocation counted towards the thread's current ledger.
///
/// Install it with `#[global_allocator]`. Without it, ledgers report no memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountingAllocator;

// SAFETY: every call goes to mimalloc unchanged, and counting neither allocates nor unwinds.
// `Layout` keeps sizes within `isize`, so the casts are lossless.
unsafe impl GlobalAlloc for CountingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        counted(unsafe { MiMalloc.alloc(layout) }, layout.size() as i64)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        counted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size() as i64)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let growth = new_size as i64 - layout.size() as i64;
        // SAFETY: the caller's contract is mimalloc's.
        counted(unsafe { MiMalloc.realloc(block, layout, new_size) }, growth)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is mimalloc's.
        unsafe { MiMalloc.dealloc(block, layout) };
        count(-(layout.size() as i64));
    }
}

#[inline]
fn counted(block: *mut u8, bytes: i64) -> *mut u8 {
    if !block.is_null() {
        count(bytes);
    }
    block
}

/// Returns this thread's free memory to the system.
///
/// mimalloc returns nothing while a thread is idle, so call this after work that used a lot.
pub fn release_free_memory() {
    collect(true);
}

/// Starts, once, a thread named `housekeeper` that returns long-unused memory to the system.
///
/// # Panics
/// If the thread cannot be started.
pub fn start_housekeeper() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let keep_house = || loop {
            thread::sleep(Duration::from_secs(1));
            collect(false);
        };
        thread::Builder::new()
            .name("housekeeper".into())
            .spawn(keep_house)
            .expect("cannot start the housekeeper thread");
    });
}

fn collect(force: bool) {
    // SAFETY: `mi_collect` has no preconditions.
    unsafe { mimalloc::sys::mi_collect(force) }
}
