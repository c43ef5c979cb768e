//! Builds a column cell by cell.

use arrow_array::{Array, LargeBinaryArray, PrimitiveArray};
use arrow_buffer::{Buffer, OffsetBuffer, ScalarBuffer};

use super::decimal_array::Decimals;
use super::nulls::Nulls;
use crate::growth::make_room;
use crate::{Class, Column, DataType, Decimal, Value};

/// Pushing a cell of another class than the builder's is a fault of the caller, and panics.
pub struct ColumnBuilder {
    class: Class,
    cells: Cells,
    nulls: Nulls,
}

enum Cells {
    Null,
    /// The bits of whatever is eight bytes wide.
    Words(Vec<i64>),
    Decimals(Decimals),
    Bytes {
        offsets: Vec<i64>,
        data: Vec<u8>,
    },
}

impl ColumnBuilder {
    pub fn new(data_type: &DataType, capacity: usize) -> Self {
        Self::of_class(data_type.class(), capacity)
    }

    pub fn of_class(class: Class, capacity: usize) -> Self {
        let cells = match class {
            Class::Null => Cells::Null,
            Class::Decimal => Cells::Decimals(Decimals::with_capacity(capacity)),
            Class::Bytes => {
                let mut offsets = Vec::with_capacity(capacity + 1);
                offsets.push(0);
                Cells::Bytes { offsets, data: Vec::new() }
            }
            _ => Cells::Words(Vec::with_capacity(capacity)),
        };
        Self { class, cells, nulls: Nulls::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.nulls.rows
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&mut self, value: &Value) {
        match value {
            Value::Null => self.push_null(),
            Value::Int(value) => self.push_int(*value),
            Value::UInt(value) => self.push_int(value.cast_signed()),
            Value::Double(value) => self.push_double(*value),
            Value::Decimal(value) => self.push_decimal(*value),
            Value::Bytes(value) => self.push_bytes(value),
            Value::DateTime(value) => self.push_int(value.packed()),
            Value::Time(value) => self.push_int(value.packed()),
        }
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        match &mut self.cells {
            Cells::Null => {}
            Cells::Words(words) => words.push(0),
            Cells::Decimals(decimals) => decimals.push(None),
            Cells::Bytes { offsets, data } => offsets.push(data.len() as i64),
        }
        self.nulls.push_null();
    }

    /// A signed integer, the bits of an unsigned one, or a packed temporal.
    #[inline]
    pub fn push_int(&mut self, value: i64) {
        match &mut self.cells {
            Cells::Words(words) if self.class != Class::Double => words.push(value),
            _ => self.mismatch(Class::Int),
        }
        self.nulls.push_value();
    }

    #[inline]
    pub fn push_double(&mut self, value: f64) {
        match &mut self.cells {
            Cells::Words(words) if self.class == Class::Double => {
                words.push(value.to_bits().cast_signed())
            }
            _ => self.mismatch(Class::Double),
        }
        self.nulls.push_value();
    }

    #[inline]
    pub fn push_decimal(&mut self, value: Decimal) {
        let Cells::Decimals(decimals) = &mut self.cells else { self.mismatch(Class::Decimal) };
        decimals.push(Some(value));
        self.nulls.push_value();
    }

    #[inline]
    pub fn push_bytes(&mut self, value: &[u8]) {
        self.push_written(|data| {
            make_room(data, value.len());
            data.extend_from_slice(value);
        });
    }

    /// A string made of what `write` appends.
    #[inline]
    pub fn push_written(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let Cells::Bytes { offsets, data } = &mut self.cells else { self.mismatch(Class::Bytes) };
        write(data);
        offsets.push(data.len() as i64);
        self.nulls.push_value();
    }

    /// Copies one cell of `column`.
    #[inline]
    pub fn push_cell(&mut self, column: &Column, row: usize) {
        match column {
            Column::Int(array) | Column::DateTime(array) if array.is_valid(row) => {
                self.push_int(array.value(row))
            }
            Column::Bytes(array) if array.is_valid(row) => self.push_bytes(array.value(row)),
            _ => self.push(&column.value(row)),
        }
    }

    /// Copies every cell of `column`.
    pub fn extend(&mut self, column: &Column) {
        if let Cells::Words(words) | Cells::Bytes { offsets: words, .. } = &mut self.cells {
            make_room(words, column.len());
        }
        match (&mut self.cells, column) {
            (
                Cells::Words(words),
                Column::Int(array) | Column::DateTime(array) | Column::Time(array),
            ) if self.class == column.class() => words.extend_from_slice(array.values()),
            (Cells::Words(words), Column::UInt(array)) if self.class == Class::UInt => {
                words.extend_from_slice(array.values().inner().typed_data())
            }
            (Cells::Words(words), Column::Double(array)) if self.class == Class::Double => {
                words.extend_from_slice(array.values().inner().typed_data())
            }
            (Cells::Decimals(Decimals::Narrow { mantissas, scale }), Column::Decimal(array))
                if let Some((more, their_scale)) = array.as_narrow()
                    && scale.is_none_or(|scale| scale == their_scale)
                    && column.null_count() < more.len() =>
            {
                *scale = Some(their_scale);
                mantissas.extend_from_slice(more);
            }
            (Cells::Bytes { offsets, data }, Column::Bytes(array)) => {
                let start = array.value_offsets()[0];
                let ends = &array.value_offsets()[1..];
                let shift = data.len() as i64 - start;
                offsets.extend(ends.iter().map(|end| end + shift));
                let bytes =
                    &array.value_data()[start as usize..*ends.last().unwrap_or(&start) as usize];
                make_room(data, bytes.len());
                data.extend_from_slice(bytes);
            }
            _ => return (0..column.len()).for_each(|row| self.push_cell(column, row)),
        }
        self.nulls.extend(column.len(), column.nulls());
    }

    /// Makes room for strings of so many bytes in all.
    pub fn reserve_bytes(&mut self, bytes: usize) {
        if let Cells::Bytes { data, .. } = &mut self.cells {
            data.reserve(bytes);
        }
    }

    pub fn finish(self) -> Column {
        let rows = self.len();
        let nulls = self.nulls.finish();
        match self.cells {
            Cells::Null => Column::Null(rows),
            Cells::Decimals(decimals) => Column::Decimal(decimals.finish(nulls)),
            Cells::Bytes { offsets, data } => Column::Bytes(LargeBinaryArray::new(
                OffsetBuffer::new(offsets.into()),
                Buffer::from_vec(data),
                nulls,
            )),
            Cells::Words(words) => {
                let words = Buffer::from_vec(words);
                match self.class {
                    Class::UInt => {
                        Column::UInt(PrimitiveArray::new(ScalarBuffer::from(words), nulls))
                    }
                    Class::Double => Column::Double(PrimitiveArray::new(words.into(), nulls)),
                    Class::DateTime => Column::DateTime(PrimitiveArray::new(words.into(), nulls)),
                    Class::Time => Column::Time(PrimitiveArray::new(words.into(), nulls)),
                    _ => Column::Int(PrimitiveArray::new(words.into(), nulls)),
                }
            }
        }
    }

    #[cold]
    fn mismatch(&self, pushed: Class) -> ! {
        panic!("a cell of class {pushed:?} was pushed to a column of class {:?}", self.class)
    }
}
