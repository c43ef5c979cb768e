//! Small blocks that a thread has freed, kept for its next allocations.
//!
//! mimalloc hands out a freed block again only after all the others of its page. A short statement
//! then writes to memory that has left the processor's cache. Here the last block freed goes first.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr;

use mimalloc::MiMalloc;

const ALIGN: usize = 16;
const LARGEST_BYTES: usize = 1024;
/// Twenty shelves are in use, so a thread keeps at most 80 KiB.
const SHELF_BYTES: usize = 4096;

/// Blocks of one size. Each starts with the address of the next.
struct Shelf {
    top: Cell<*mut u8>,
    room_bytes: Cell<usize>,
}

thread_local! {
    // They have no room until the thread is sure to empty them when it exits.
    static SHELVES: [Shelf; LARGEST_BYTES / ALIGN + 1] = const {
        [const { Shelf { top: Cell::new(ptr::null_mut()), room_bytes: Cell::new(0) } }; _]
    };
}

/// The size of a block that can be shelved: at most [`LARGEST_BYTES`], and a multiple of [`ALIGN`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Size(usize);

impl Size {
    /// For a block of `bytes`, which is not zero.
    #[inline]
    pub(crate) fn of(bytes: usize, align: usize) -> Option<Size> {
        (bytes <= LARGEST_BYTES && align <= ALIGN).then(|| Size(bytes.next_multiple_of(ALIGN)))
    }

    #[inline]
    fn layout(self) -> Layout {
        // SAFETY: the alignment is a power of two, and the size is small.
        unsafe { Layout::from_size_align_unchecked(self.0, ALIGN) }
    }

    #[inline]
    fn on_shelf<T>(self, work: impl FnOnce(&Shelf) -> T) -> T {
        SHELVES.with(|shelves| work(&shelves[self.0 / ALIGN]))
    }

    #[inline]
    fn take_shelved(self) -> Option<*mut u8> {
        self.on_shelf(|shelf| {
            let block = Some(shelf.top.get()).filter(|top| !top.is_null())?;
            // SAFETY: `free` wrote the next address there, and nobody has had the block since.
            shelf.top.set(unsafe { block.cast::<*mut u8>().read() });
            shelf.room_bytes.update(|room| room + self.0);
            Some(block)
        })
    }

    #[inline]
    pub(crate) fn allocate(self) -> *mut u8 {
        // SAFETY: the size is not zero.
        self.take_shelved().unwrap_or_else(|| unsafe { MiMalloc.alloc(self.layout()) })
    }

    /// # Safety
    /// `block` came from [`Self::allocate`] of this size, and is not used again.
    #[inline]
    pub(crate) unsafe fn free(self, block: *mut u8) {
        self.on_shelf(|shelf| match shelf.room_bytes.get().checked_sub(self.0) {
            Some(room) => {
                shelf.room_bytes.set(room);
                // SAFETY: the block is ours, and is large and aligned enough for an address.
                unsafe { block.cast::<*mut u8>().write(shelf.top.replace(block)) }
            }
            // SAFETY: it came from mimalloc with this layout.
            None => unsafe { MiMalloc.dealloc(block, self.layout()) },
        });
    }
}

/// Gives this thread's blocks back to mimalloc.
pub(crate) fn empty() {
    for size in (ALIGN..=LARGEST_BYTES).step_by(ALIGN).map(Size) {
        while let Some(block) = size.take_shelved() {
            // SAFETY: it came from mimalloc with this layout.
            unsafe { MiMalloc.dealloc(block, size.layout()) }
        }
    }
}

pub(crate) fn open() {
    set_room(SHELF_BYTES);
}

pub(crate) fn close() {
    set_room(0);
}

fn set_room(bytes: usize) {
    empty();
    SHELVES.with(|shelves| shelves.iter().for_each(|shelf| shelf.room_bytes.set(bytes)));
}
