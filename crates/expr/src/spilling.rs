//! When a statement's operators move their rows to disk, and where to.

use std::path::Path;

use crate::Context;

/// Holding less than this, an operator would gain too little from a file.
const LEAST_SPILL_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Spilling {
    pub dir: &'static Path,
    /// The most bytes in the files of all statements together.
    pub limit_bytes: u64,
    /// Spill at every chance, whatever room there is.
    pub forced: bool,
}

impl Context {
    /// Whether an operator that holds `held_bytes` has to spill instead of taking `more_bytes`.
    pub fn must_spill(&self, held_bytes: usize, more_bytes: usize) -> bool {
        let Some(spilling) = &self.spilling else { return false };
        let worth_a_file = LEAST_SPILL_BYTES.min(self.ledger.quota_bytes() / 8);
        let is_short =
            || held_bytes as u64 >= worth_a_file && !self.ledger.has_room(more_bytes as u64);
        // A pool job works on one page, and must not wait for a disk.
        (spilling.forced || is_short()) && !reckon_meter::in_job()
    }

    /// [`must_spill`](Self::must_spill) for a hash table, whose parts grow by doubling.
    pub fn must_stop_growing(&self, held_bytes: usize) -> bool {
        self.must_spill(held_bytes, held_bytes / 2 * 3)
    }

    /// Fails if the statement may not allocate `bytes` more.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> reckon_error::Result<()> {
        Ok(self.ledger.reserve(bytes as u64)?)
    }
}
