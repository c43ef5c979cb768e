use std::ops::Range;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Batch, Class, Column, ColumnBuilder, LargeBinaryArray};

use crate::SortKey;
use crate::keys::KeyColumns;

/// Rows with their sort keys, which are the last column. No key is a prefix of another.
pub(crate) struct Keyed(pub(crate) Batch);

impl Keyed {
    pub(super) fn in_order(batch: Batch, order: &[SortKey], cx: &Context) -> Result<Self> {
        let terms = order.iter().map(|key| (&key.expr, key.descending));
        let keys = KeyColumns::eval(terms, &batch, cx)?;
        Ok(Self::new(batch, |row, out| keys.write(row, out)))
    }

    pub(crate) fn new(batch: Batch, mut write_key: impl FnMut(usize, &mut Vec<u8>)) -> Self {
        let rows = batch.len();
        let mut keys = ColumnBuilder::of_class(Class::Bytes, rows);
        (0..rows).for_each(|row| keys.push_written(|out| write_key(row, out)));
        let mut columns = batch.into_columns();
        columns.push(keys.finish());
        Self(Batch::new(columns, rows))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn keys(&self) -> &LargeBinaryArray {
        let Some(Column::Bytes(keys)) = self.0.columns().last() else {
            unreachable!("the constructor appends the keys")
        };
        keys
    }

    /// Of rows that are sorted.
    pub(crate) fn equal_to(&self, key: &[u8]) -> Range<usize> {
        let keys = self.keys();
        let start = keys.iter().take_while(|own| *own < Some(key)).count();
        start..(start..self.len()).find(|&row| keys.value(row) != key).unwrap_or(self.len())
    }

    pub(super) fn before(&self, bound: &[u8]) -> Self {
        let keys = self.keys();
        let rows: Vec<_> =
            (0..self.len() as u32).filter(|&row| keys.value(row as usize) < bound).collect();
        Self(self.0.take(&rows))
    }

    /// In buffers of its own: a slice would keep its whole run alive.
    pub(super) fn copied(&self) -> Self {
        Self(self.0.take(&(0..self.len() as u32).collect::<Vec<_>>()))
    }

    pub(crate) fn into_rows(self) -> Batch {
        let rows = self.len();
        let mut columns = self.0.into_columns();
        columns.pop();
        Batch::new(columns, rows)
    }

    pub(super) fn sorted(&self) -> Self {
        let keys = self.keys();
        let key = |row: u32| keys.value(row as usize);
        let mut order: Vec<_> = (0..self.len() as u32).map(|row| (prefix(key(row)), row)).collect();
        order.sort_unstable();
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
            // No key is a prefix of another, so short ones that tie are equal.
            if key(ties[0].1).len() > PREFIX_BYTES {
                ties.sort_by_key(|&(_, row)| key(row));
            }
        }
        Self(self.0.take(&order.iter().map(|&(_, row)| row).collect::<Vec<_>>()))
    }
}

const PREFIX_BYTES: usize = size_of::<u128>();

/// The start of a key as a number, which compares without a call or a visit to the key.
#[inline]
pub(super) fn prefix(key: &[u8]) -> u128 {
    let mut bytes = [0; PREFIX_BYTES];
    let length = key.len().min(PREFIX_BYTES);
    bytes[..length].copy_from_slice(&key[..length]);
    u128::from_be_bytes(bytes)
}
