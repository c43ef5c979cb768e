//! Very large blocks, which get pages of their own from the system.
//!
//! Such a block grows without being copied, and leaves the resident memory the moment that it is
//! freed. In mimalloc a growing buffer is resident twice while it is copied, and its old blocks stay
//! so for a while, none of which any ledger shows.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

/// Smaller blocks are reused too often to pay for fresh pages each time.
const LEAST_BYTES: usize = 4 << 20;
/// No system has smaller pages.
const PAGE_BYTES: usize = 4096;

#[inline]
pub(crate) fn suits(size: usize, align: usize) -> bool {
    size >= LEAST_BYTES && align <= PAGE_BYTES
}

/// The block is zeroed, or null if the system has none.
#[cold]
pub(crate) fn allocate(size: usize) -> *mut u8 {
    let access = PROT_READ | PROT_WRITE;
    let kind = MAP_PRIVATE | MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping touches no memory that exists.
    or_null(unsafe { libc::mmap(null_mut(), size, access, kind, -1, 0) })
}

/// # Safety
/// The block must come from here and have this size. It is gone unless the result is null.
#[cold]
pub(crate) unsafe fn resize(block: *mut u8, size: usize, new_size: usize) -> *mut u8 {
    // SAFETY: the caller owns the whole mapping.
    or_null(unsafe { libc::mremap(block.cast(), size, new_size, libc::MREMAP_MAYMOVE) })
}

/// # Safety
/// The block must come from here, have this size, and not be used again.
#[cold]
pub(crate) unsafe fn free(block: *mut u8, size: usize) {
    // SAFETY: the caller owns the whole mapping.
    unsafe { libc::munmap(block.cast(), size) };
}

fn or_null(block: *mut c_void) -> *mut u8 {
    if block == MAP_FAILED { null_mut() } else { block.cast() }
}
