//! The external sort, for stored keys with their values.

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Batch, Class, Column, ColumnBuilder};

use super::{Keyed, Sorter};

/// Equal keys keep their order. No key may be a prefix of another.
#[derive(Default)]
pub struct PairSorter(Sorter);

impl PairSorter {
    pub fn push<'a>(
        &mut self,
        pairs: impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])>,
        cx: &Context,
    ) -> Result<()> {
        let count = pairs.len();
        let mut keys = ColumnBuilder::of_class(Class::Bytes, count);
        let mut values = ColumnBuilder::of_class(Class::Bytes, count);
        for (key, value) in pairs {
            keys.push_bytes(key);
            values.push_bytes(value);
        }
        self.0.push(Keyed(Batch::new(vec![values.finish(), keys.finish()], count)), cx)
    }

    /// Visits the least pairs that are left, and returns how many. Zero is the end.
    pub fn pop(
        &mut self,
        cx: &Context,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<usize> {
        let Some(pairs) = self.0.pop(cx.batch_rows, cx)? else { return Ok(0) };
        let Column::Bytes(values) = pairs.0.column(0) else { unreachable!("values are bytes") };
        let keys = pairs.keys();
        (0..pairs.len()).try_for_each(|row| visit(keys.value(row), values.value(row)))?;
        Ok(pairs.len())
    }
}
