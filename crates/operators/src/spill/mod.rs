//! Rows on disk, for operators that have run out of memory.
//!
//! An operator gives the same rows in the same order whether or not it spills. All that need rows
//! brought together by key use the one external sort, so skewed keys are no special case.

mod file;
mod spool;

pub(crate) use file::{BatchFile, SpillBlock};
use reckon_types::{Batch, Column};
pub use spool::Spool;

pub(crate) fn cell_bytes(batch: &Batch) -> usize {
    batch.columns().iter().map(Column::cell_bytes).sum()
}

/// About how many of the batch's rows fit in `bytes`, and at least one.
pub(crate) fn rows_within(batch: &Batch, bytes: usize) -> usize {
    (bytes / cell_bytes(batch).div_ceil(batch.len().max(1)).max(1)).max(1)
}
