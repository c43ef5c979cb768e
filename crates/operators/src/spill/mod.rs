//! Rows on disk, for operators that have run out of memory.
//!
//! An operator gives the same rows in the same order whether or not it spills. All that need rows
//! brought together by key use the one external sort, so skewed keys are no special case.

mod codec;
mod file;
mod spool;

pub(crate) use file::{Block, SpillFile};
use reckon_expr::Context;
use reckon_types::{Batch, Column};
pub use spool::Spool;

/// An operator that could make a batch of wide rows larger than this gives fewer rows instead.
pub(crate) fn batch_bytes(cx: &Context) -> usize {
    (cx.ledger.quota_bytes() / 16).min(1 << 20) as usize
}

pub(crate) fn cell_bytes(batch: &Batch) -> usize {
    batch.columns().iter().map(Column::cell_bytes).sum()
}

/// About how many of the batch's rows fit in `bytes`, and at least one.
pub(crate) fn rows_within(batch: &Batch, bytes: usize) -> usize {
    (bytes / cell_bytes(batch).div_ceil(batch.len().max(1)).max(1)).max(1)
}
