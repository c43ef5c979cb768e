//! The CPU time of a ledger's attached thread, readable from other threads without a lock.
//!
//! The figure is a high-water mark. A reader raises it to the thread's clock, but only if the thread
//! was still attached after that clock was read. The thread withdraws its clock *before* taking its
//! own last reading, so no reader can have seen a later time: the mark never overshoots.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::clock::Clock;

const CLOCK_BITS: u64 = u32::MAX as u64;

#[derive(Default)]
pub(crate) struct LiveCpu {
    claimed: AtomicBool,
    /// A count of attachments in the high half. The thread's clock, or zero, in the low half.
    published: AtomicU64,
    /// The clock's reading less this is the mark. Wraps.
    origin_ns: AtomicU64,
    mark_ns: AtomicU64,
}

impl LiveCpu {
    /// Follows the calling thread from the reading `start_ns`. False if it follows another already,
    /// or if the system does not let threads read each other's clocks.
    pub(crate) fn start(&self, start_ns: u64) -> bool {
        let Some(clock) = Clock::of_current_thread() else { return false };
        if self.claimed.swap(true, Acquire) {
            return false;
        }
        self.origin_ns.store(start_ns.wrapping_sub(self.mark_ns.load(Relaxed)), Release);
        self.published.store(self.published.load(Relaxed) | u64::from(clock.to_bits()), Release);
        true
    }

    /// Ends what a successful `start` began, at the reading that `read_clock` takes.
    pub(crate) fn stop(&self, read_clock: impl FnOnce() -> u64) {
        self.published.store((self.published.load(Relaxed) | CLOCK_BITS).wrapping_add(1), SeqCst);
        self.mark_ns.fetch_max(read_clock().wrapping_sub(self.origin_ns.load(Relaxed)), Relaxed);
        self.claimed.store(false, Release);
    }

    pub(crate) fn read_ns(&self) -> u64 {
        let published = self.published.load(SeqCst);
        if published & CLOCK_BITS != 0 {
            let origin_ns = self.origin_ns.load(Acquire);
            if let Some(now_ns) = Clock::from_bits(published as u32).read_ns()
                && self.published.load(SeqCst) == published
            {
                self.mark_ns.fetch_max(now_ns.wrapping_sub(origin_ns), Relaxed);
            }
        }
        self.mark_ns.load(Relaxed)
    }
}
