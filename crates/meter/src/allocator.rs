//! The global allocator that counts, and the return of free memory to the system.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::{OnceLock, RwLock};
use std::time::Duration;

use mimalloc::MiMalloc;

use crate::mapped;
use crate::scope::count;
use crate::shelves::{self, Size};
use crate::worker::{NextRound, Worker};

/// mimalloc, with every allocation counted towards the thread's current ledger.
///
/// Install it with `#[global_allocator]`. Without it, ledgers report no memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountingAllocator;

// SAFETY: a layout always leads to the same source, the shelves, a mapping or mimalloc, and a
// block is at least as large and aligned as asked. Counting neither allocates nor unwinds. `Layout` keeps
// sizes within `isize`, so the casts are lossless.
unsafe impl GlobalAlloc for CountingAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = match shelved(layout.size(), layout.align()) {
            Some(size) => size.allocate(),
            None if mapped::suits(layout.size(), layout.align()) => mapped::allocate(layout.size()),
            // SAFETY: the caller's contract is mimalloc's.
            None => unsafe { MiMalloc.alloc(layout) },
        };
        counted(block, block_bytes(layout.size()))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let block = match shelved(layout.size(), layout.align()).map(Size::allocate) {
            Some(block) if block.is_null() => block,
            // SAFETY: the block is new, and holds so many bytes.
            Some(block) => unsafe {
                block.write_bytes(0, layout.size());
                block
            },
            None if mapped::suits(layout.size(), layout.align()) => mapped::allocate(layout.size()),
            // SAFETY: the caller's contract is mimalloc's.
            None => unsafe { MiMalloc.alloc_zeroed(layout) },
        };
        counted(block, block_bytes(layout.size()))
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let sizes = [layout.size(), new_size];
        let growth = block_bytes(new_size) - block_bytes(layout.size());
        let are_mapped = sizes.map(|size| mapped::suits(size, layout.align()));
        match sizes.map(|size| shelved(size, layout.align())) {
            _ if are_mapped == [true, true] => {
                // SAFETY: with this layout, the block is a mapping.
                counted(unsafe { mapped::resize(block, layout.size(), new_size) }, growth)
            }
            [None, None] if are_mapped == [false, false] => {
                // SAFETY: the caller's contract is mimalloc's.
                counted(unsafe { MiMalloc.realloc(block, layout, new_size) }, growth)
            }
            [Some(old), Some(new)] if old == new => block,
            // SAFETY: the caller vouches for the new layout, and both blocks hold what is copied.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match shelved(layout.size(), layout.align()) {
            // SAFETY: with this layout, the block came from there.
            Some(size) => unsafe { size.free(block) },
            // SAFETY: with this layout, the block is a mapping.
            None if mapped::suits(layout.size(), layout.align()) => unsafe {
                mapped::free(block, layout.size())
            },
            // SAFETY: the caller's contract is mimalloc's.
            None => unsafe { MiMalloc.dealloc(block, layout) },
        }
        count(-block_bytes(layout.size()));
    }
}

#[inline]
fn shelved(size: usize, align: usize) -> Option<Size> {
    Size::of(block_bytes(size) as usize, align)
}

/// What a block takes. mimalloc rounds it up to one of four sizes in each doubling, and that spare
/// end is resident unless the block is larger than a page.
#[inline]
fn block_bytes(size: usize) -> i64 {
    let spare = if size <= 4096 { (usize::MAX >> 3) >> (size | 64).leading_zeros() } else { 0 };
    ((size + spare) & !spare) as i64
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
    let _releasing = RELEASING.read();
    shelves::empty();
    collect(true);
}

/// [`release_free_memory`], once the threads that are at it have finished. After this the resident
/// memory holds none of what they let go.
pub fn settle_free_memory() {
    let _alone = RELEASING.write();
    collect(true);
}

/// Whether freed pages go back to the system at once, or stay for a second in case they are wanted
/// again. At once is slower, but keeps the resident memory close to what is counted.
pub fn release_promptly(promptly: bool) {
    const USUAL_DELAY_MS: libc::c_long = 1000;
    let delay_ms = if promptly { 0 } else { USUAL_DELAY_MS };
    // SAFETY: the option exists, and mimalloc reads it afresh for each page that is freed.
    unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_purge_delay, delay_ms) }
}

static RELEASING: RwLock<()> = RwLock::new(());

/// Starts, once, a thread named `housekeeper` that returns long-unused memory to the system.
///
/// # Panics
/// If the thread cannot be started.
pub fn start_housekeeper() {
    const EACH_SECOND: NextRound = NextRound::After(Duration::from_secs(1));
    static HOUSEKEEPER: OnceLock<Worker> = OnceLock::new();
    HOUSEKEEPER.get_or_init(|| {
        let worker = Worker::new("housekeeper", "housekeeper");
        let round = || {
            collect(false);
            EACH_SECOND
        };
        worker.start(EACH_SECOND, round).expect("cannot start the housekeeper thread");
        worker
    });
}

fn collect(force: bool) {
    // SAFETY: `mi_collect` has no preconditions.
    unsafe { mimalloc::sys::mi_collect(force) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_bytes_through_every_size_and_alignment() {
        let seed = fastrand::u64(..);
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        // SAFETY: each block is used within its layout, and is freed once.
        unsafe {
            let holds = |block: *mut u8, size, byte| (0..size).all(|at| *block.add(at) == byte);
            let mut blocks = Vec::new();
            for mark in (1..=255).cycle().take(20_000) {
                let mut layout =
                    Layout::from_size_align(random.usize(1..1500), 1 << random.u8(..7)).unwrap();
                let mut block = CountingAllocator.alloc_zeroed(layout);
                assert!(holds(block, layout.size(), 0));
                block.write_bytes(mark, layout.size());
                let size = random.usize(1..1500);
                block = CountingAllocator.realloc(block, layout, size);
                assert!(
                    holds(block, size.min(layout.size()), mark)
                        && block.addr().is_multiple_of(layout.align())
                );
                layout = Layout::from_size_align(size, layout.align()).unwrap();
                block.write_bytes(mark, size);
                blocks.push((block, layout, mark));
                while random.bool() && !blocks.is_empty() {
                    let (block, layout, mark) = blocks.swap_remove(random.usize(..blocks.len()));
                    assert!(holds(block, layout.size(), mark));
                    CountingAllocator.dealloc(block, layout);
                }
            }
        }
    }

    #[test]
    fn a_block_keeps_its_bytes_into_and_out_of_a_mapping() {
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        let sizes = [100, 5 << 20, (9 << 20) + 1, 4 << 20, 1 << 20, 6 << 20, 100];
        // SAFETY: the block is used within its layout, and is freed once.
        unsafe {
            let mut block = CountingAllocator.alloc(layout(sizes[0]));
            for (mark, pair) in (1..).zip(sizes.windows(2)) {
                block.write_bytes(mark, pair[0]);
                block = CountingAllocator.realloc(block, layout(pair[0]), pair[1]);
                let kept = std::slice::from_raw_parts(block, pair[0].min(pair[1]));
                assert!(kept == vec![mark; kept.len()], "{pair:?}");
            }
            CountingAllocator.dealloc(block, layout(100));
        }
    }

    #[test]
    fn small_blocks_count_as_their_size_class() {
        let sizes = [1, 16, 17, 64, 65, 129, 256, 257, 1000, 4096, 4097];
        assert_eq!(sizes.map(block_bytes), [16, 16, 32, 64, 80, 160, 256, 320, 1024, 4096, 4097]);
    }
}
