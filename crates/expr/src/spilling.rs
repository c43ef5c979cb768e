//! When a statement's operators move their rows to disk, and where to.

pub use reckon_spill::Spilling;

use crate::Context;

impl Context {
    /// Whether an operator that holds `held_bytes` has to spill instead of taking `more_bytes`.
    pub fn must_spill(&self, held_bytes: usize, more_bytes: usize) -> bool {
        let Some(spilling) = &self.spilling else { return false };
        // A pool job works on one page, and must not wait for a disk.
        spilling.is_due(&self.ledger, held_bytes, more_bytes) && !reckon_meter::in_job()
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
