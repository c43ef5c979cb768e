//! Reads the interrupted thread's stack without ever faulting, whatever address the unwinder asks for.
//!
//! A registered thread's stack has known bounds and is read directly. Any other is copied a page at
//! a time by the kernel, which answers a bad address with an error.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{mem, ptr};

/// No page is smaller, so a block of this size and alignment is readable entirely or not at all.
const PAGE_BYTES: u64 = 4096;
const WORD_BYTES: u64 = 8;
/// A function's saved registers may lie this far below the stack pointer.
const RED_ZONE_BYTES: u64 = 128;

thread_local! {
    // Constant and without a destructor, so that a signal handler may use it at any time.
    static BOUNDS: [AtomicU64; 2] = const { [AtomicU64::new(0), AtomicU64::new(0)] };
}

/// Notes where the calling thread's stack lies, if the system says.
pub(super) fn learn_bounds() {
    let mut start = ptr::null_mut();
    let mut size = 0;
    // SAFETY: the attributes are read and destroyed only after they have been initialized.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return;
        }
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    // The range stays empty until its end is stored.
    BOUNDS.with(|[low, high]| {
        low.store(start as u64, SeqCst);
        high.store(start as u64 + size as u64, SeqCst);
    });
}

pub(super) struct PageCopy([u64; (PAGE_BYTES / WORD_BYTES) as usize]);

impl Default for PageCopy {
    fn default() -> PageCopy {
        PageCopy([0; _])
    }
}

pub(super) struct StackReader<'a> {
    /// The part of the stack that is in use, if that is known.
    in_use: Option<Range<u64>>,
    copy: &'a mut PageCopy,
    copied_page: Option<u64>,
}

impl StackReader<'_> {
    pub(super) fn new(stack_pointer: u64, copy: &mut PageCopy) -> StackReader<'_> {
        let bounds = BOUNDS.with(|[low, high]| low.load(SeqCst)..high.load(SeqCst));
        let low = stack_pointer.saturating_sub(RED_ZONE_BYTES);
        // A thread may be on another stack than its own, as in a coroutine.
        let is_own_stack = bounds.contains(&low) && bounds.contains(&stack_pointer);
        StackReader { in_use: is_own_stack.then_some(low..bounds.end), copy, copied_page: None }
    }

    pub(super) fn read(&mut self, address: u64) -> Option<u64> {
        if !address.is_multiple_of(WORD_BYTES) {
            return None;
        }
        let Some(in_use) = &self.in_use else { return self.read_through_kernel(address) };
        // SAFETY: the word is aligned and lies in this thread's stack, above the signal's frame.
        in_use.contains(&address).then(|| unsafe { ptr::read_volatile(address as *const u64) })
    }

    fn read_through_kernel(&mut self, address: u64) -> Option<u64> {
        let page = address - address % PAGE_BYTES;
        if self.copied_page != Some(page) {
            let iov_len = PAGE_BYTES as usize;
            let from = libc::iovec { iov_base: page as *mut _, iov_len };
            let to = libc::iovec { iov_base: self.copy.0.as_mut_ptr().cast(), iov_len };
            // SAFETY: `to` is our own buffer, and the kernel checks `from`.
            let copied = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
            self.copied_page = (copied == iov_len as isize).then_some(page);
        }
        self.copied_page.map(|page| self.copy.0[((address - page) / WORD_BYTES) as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_addresses_are_refused_with_and_without_known_bounds() {
        let word = std::hint::black_box(0x1234_5678_u64);
        let address = &raw const word as u64;
        for has_bounds in [false, true] {
            if has_bounds {
                learn_bounds();
            }
            let mut copy = PageCopy::default();
            let mut reader = StackReader::new(address, &mut copy);
            assert_eq!(reader.in_use.is_some(), has_bounds);
            for bad in [0, 8, address + 1, u64::MAX - 7] {
                assert_eq!(reader.read(bad), None);
                assert_eq!(reader.read(address), Some(word));
            }
        }
    }
}
