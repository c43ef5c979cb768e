//! Rows on disk, for operators that have run out of memory.
//!
//! An operator gives the same rows in the same order whether or not it spills. All that need rows
//! brought together by key use the one external sort, so skewed keys are no special case.

mod codec;
mod file;
mod spool;

pub(crate) use file::{Block, SpillFile};
use reckon_types::{Batch, Column};
pub use spool::Spool;

/// The size of the batch's own cells. [`Batch::heap_bytes`] counts all of a buffer that it shares.
pub(crate) fn cell_bytes(batch: &Batch) -> usize {
    let bytes = |column: &Column| match column {
        Column::Bytes(array) => {
            let offsets = array.value_offsets();
            (offsets[column.len()] - offsets[0]) as usize + size_of_val(offsets)
        }
        _ => column.len() * size_of::<u64>(),
    };
    batch.columns().iter().map(bytes).sum()
}

/// About how many of the batch's rows fit in `bytes`, and at least one.
pub(crate) fn rows_within(batch: &Batch, bytes: usize) -> usize {
    (bytes / cell_bytes(batch).div_ceil(batch.len().max(1)).max(1)).max(1)
}
