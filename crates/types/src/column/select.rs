//! Kernels that pick and join rows.
//!
//! Arrow's own kernels dispatch on `dyn Array` and return a new `Arc`, which a batch of one row
//! would pay for in every column.

use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use crate::{Class, Column, ColumnBuilder, DecimalArray};

impl Column {
    pub fn filter(&self, keep: &BooleanBuffer) -> Self {
        debug_assert_eq!(keep.len(), self.len());
        match keep.count_set_bits() {
            kept if kept == self.len() => self.clone(),
            kept => self.take(&positions(keep, kept)),
        }
    }

    /// Copies the given rows, which may repeat, into buffers of their own.
    pub fn take(&self, rows: &[u32]) -> Self {
        match self {
            Self::Null(_) => Self::Null(rows.len()),
            Self::Int(array) => Self::Int(take_words(array, rows)),
            Self::UInt(array) => Self::UInt(take_words(array, rows)),
            Self::Double(array) => Self::Double(take_words(array, rows)),
            Self::DateTime(array) => Self::DateTime(take_words(array, rows)),
            Self::Time(array) => Self::Time(take_words(array, rows)),
            Self::Decimal(array) if let Some((mantissas, scale)) = array.as_narrow() => {
                Self::Decimal(DecimalArray::from_narrow(
                    gather(mantissas, rows),
                    scale,
                    take_nulls(array.nulls(), rows),
                ))
            }
            Self::Decimal(_) | Self::Bytes(_) => self.take_cells(rows.iter().copied().map(Some)),
        }
    }

    /// Gives NULL for each `None`, as the inner side of an outer join needs.
    pub fn take_or_null(&self, rows: &[Option<u32>]) -> Self {
        self.take_cells(rows.iter().copied())
    }

    fn take_cells(&self, rows: impl ExactSizeIterator<Item = Option<u32>> + Clone) -> Self {
        let mut builder = ColumnBuilder::of_class(self.class(), rows.len());
        if let Self::Bytes(array) = self {
            builder.reserve_bytes(
                rows.clone().flatten().map(|row| array.value(row as usize).len()).sum(),
            );
        }
        for row in rows {
            match row {
                Some(row) => builder.push_cell(self, row as usize),
                None => builder.push_null(),
            }
        }
        builder.finish()
    }

    /// One column after another. They have one class, apart from any [`Column::Null`].
    pub fn concat(columns: &[&Column]) -> Self {
        if let [only] = columns {
            return (*only).clone();
        }
        Self::copy_of(columns)
    }

    /// As [`concat`](Self::concat), but always in buffers of its own.
    pub(crate) fn copy_of(columns: &[&Column]) -> Self {
        let class = columns.iter().map(|column| column.class()).find(|class| *class != Class::Null);
        let rows = columns.iter().map(|column| column.len()).sum();
        let mut builder = ColumnBuilder::of_class(class.unwrap_or(Class::Null), rows);
        builder.reserve_bytes(columns.iter().map(|column| column.string_bytes()).sum());
        columns.iter().for_each(|column| builder.extend(column));
        builder.finish()
    }

    /// The length of its strings, in all.
    pub fn string_bytes(&self) -> usize {
        let Self::Bytes(array) = self else { return 0 };
        (array.value_offsets()[array.len()] - array.value_offsets()[0]) as usize
    }
}

/// Where `keep` has its `count` set bits.
pub(crate) fn positions(keep: &BooleanBuffer, count: usize) -> Vec<u32> {
    let mut positions = Vec::with_capacity(count);
    positions.extend(keep.set_indices_u32());
    positions
}

fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

fn take_words<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, rows: &[u32]) -> PrimitiveArray<T> {
    PrimitiveArray::new(gather(array.values(), rows).into(), take_nulls(array.nulls(), rows))
}

fn take_nulls(nulls: Option<&NullBuffer>, rows: &[u32]) -> Option<NullBuffer> {
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0)?;
    let valid =
        BooleanBuffer::collect_bool(rows.len(), |index| nulls.is_valid(rows[index] as usize));
    Some(NullBuffer::new(valid)).filter(|taken| taken.null_count() > 0)
}
