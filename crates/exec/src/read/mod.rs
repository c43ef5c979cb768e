//! The operators that reach storage.

mod lock_rows;
mod look_up;
mod point_get;
mod reader;

pub(crate) use lock_rows::LockRows;
pub(crate) use look_up::LookUp;
pub(crate) use point_get::PointGet;
pub(crate) use reader::Reader;
use reckon_types::{Batch, Column};

/// The row keys that a decoder put in a batch's column.
pub(crate) fn row_keys(batch: &Batch, column: usize) -> impl Iterator<Item = &[u8]> {
    let Column::Bytes(keys) = batch.column(column) else { unreachable!("a row key is bytes") };
    (0..batch.len()).map(|row| keys.value(row))
}
