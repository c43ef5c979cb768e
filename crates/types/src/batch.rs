//! Rows, held column by column.

use arrow_buffer::BooleanBuffer;

use crate::column::positions;
use crate::{Column, ColumnBuilder, DataType, Value};

/// Columns of one length. It may have rows and no columns, as the input of `COUNT(*)` does.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    columns: Vec<Column>,
    rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Column>, rows: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == rows));
        Self { columns, rows }
    }

    pub fn from_rows(types: &[DataType], rows: &[Vec<Value>]) -> Self {
        let columns = types.iter().enumerate().map(|(index, data_type)| {
            let mut builder = ColumnBuilder::new(data_type, rows.len());
            rows.iter().for_each(|row| builder.push(&row[index]));
            builder.finish()
        });
        Self::new(columns.collect(), rows.len())
    }

    /// One batch after another. They have the same types.
    pub fn concat(batches: &[Batch]) -> Self {
        Self::join(batches, Column::concat)
    }

    /// As [`concat`](Self::concat), but always in buffers of its own.
    pub fn copy_of(batches: &[Batch]) -> Self {
        Self::join(batches, Column::copy_of)
    }

    fn join(batches: &[Batch], join: fn(&[&Column]) -> Column) -> Self {
        let columns = (0..batches.first().map_or(0, |first| first.columns.len())).map(|index| {
            join(&batches.iter().map(|batch| batch.column(index)).collect::<Vec<_>>())
        });
        Self::new(columns.collect(), batches.iter().map(Self::len).sum())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline]
    pub fn column(&self, index: usize) -> &Column {
        &self.columns[index]
    }

    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    pub fn row(&self, row: usize) -> Vec<Value> {
        self.columns.iter().map(|column| column.value(row)).collect()
    }

    pub fn filter(&self, keep: &BooleanBuffer) -> Self {
        debug_assert_eq!(keep.len(), self.rows);
        match keep.count_set_bits() {
            kept if kept == self.rows => self.clone(),
            kept if self.columns.is_empty() => Self::new(Vec::new(), kept),
            kept => self.take(&positions(keep, kept)),
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        self.map(rows.len(), |column| column.take(rows))
    }

    /// Shares this batch's buffers.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        self.map(len, |column| column.slice(offset, len))
    }

    pub fn project(&self, columns: &[usize]) -> Self {
        Self::new(columns.iter().map(|&index| self.columns[index].clone()).collect(), self.rows)
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(self.columns()) + self.columns.iter().map(Column::heap_bytes).sum::<usize>()
    }

    fn map(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        Self::new(self.columns.iter().map(change).collect(), rows)
    }
}
