//! The cells of a DECIMAL column.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_buffer::{NullBuffer, ScalarBuffer, i256};

use crate::Decimal;

/// Decimals, each with its own scale. That may exceed the scale of the column's type, because
/// MySQL keeps the extra digits of a quotient until it prints or stores them.
#[derive(Clone, Debug)]
pub struct DecimalArray {
    cells: Cells,
    nulls: Option<NullBuffer>,
}

#[derive(Clone, Debug)]
enum Cells {
    /// The usual case, at a fifth of the size: one scale, and up to 18 digits.
    Narrow {
        mantissas: ScalarBuffer<i64>,
        scale: u8,
    },
    Wide {
        all: Arc<Vec<Decimal>>,
        offset: usize,
        len: usize,
    },
}

impl DecimalArray {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Narrow { mantissas, .. } => mantissas.len(),
            Cells::Wide { len, .. } => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        !self.is_null(row)
    }

    #[inline]
    pub fn value(&self, row: usize) -> Decimal {
        match &self.cells {
            Cells::Narrow { mantissas, scale } => Decimal::new(i256::from(mantissas[row]), *scale),
            Cells::Wide { all, offset, len } => all[*offset..][..*len][row],
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<Decimal>> {
        (0..self.len()).map(|row| self.is_valid(row).then(|| self.value(row)))
    }

    /// The mantissas and their common scale, if they are held so. For kernels with a fast path.
    pub fn as_narrow(&self) -> Option<(&[i64], u8)> {
        match &self.cells {
            Cells::Narrow { mantissas, scale } => Some((mantissas, *scale)),
            Cells::Wide { .. } => None,
        }
    }

    /// As [`as_narrow`](Self::as_narrow), for kernels that take a column of integers.
    pub fn to_integers(&self) -> Option<(Int64Array, u8)> {
        let Cells::Narrow { mantissas, scale } = &self.cells else { return None };
        Some((Int64Array::new(mantissas.clone(), self.nulls.clone()), *scale))
    }

    pub fn from_integers(mantissas: Int64Array, scale: u8) -> Self {
        let (_, mantissas, nulls) = mantissas.into_parts();
        Self { cells: Cells::Narrow { mantissas, scale }, nulls }
    }

    pub fn from_narrow(mantissas: Vec<i64>, scale: u8, nulls: Option<NullBuffer>) -> Self {
        Self { cells: Cells::Narrow { mantissas: mantissas.into(), scale }, nulls }
    }

    pub(super) fn slice(&self, start: usize, len: usize) -> Self {
        let cells = match &self.cells {
            Cells::Narrow { mantissas, scale } => {
                Cells::Narrow { mantissas: mantissas.slice(start, len), scale: *scale }
            }
            Cells::Wide { all, offset, .. } => {
                Cells::Wide { all: all.clone(), offset: offset + start, len }
            }
        };
        Self { cells, nulls: self.nulls.as_ref().map(|nulls| nulls.slice(start, len)) }
    }

    pub(super) fn get_buffer_memory_size(&self) -> usize {
        let cells = match &self.cells {
            Cells::Narrow { mantissas, .. } => mantissas.inner().capacity(),
            Cells::Wide { all, .. } => all.capacity() * size_of::<Decimal>(),
        };
        cells + self.nulls.as_ref().map_or(0, |nulls| nulls.buffer().capacity())
    }
}

impl PartialEq for DecimalArray {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl FromIterator<Option<Decimal>> for DecimalArray {
    fn from_iter<I: IntoIterator<Item = Option<Decimal>>>(cells: I) -> Self {
        let cells = cells.into_iter();
        let mut nulls = arrow_buffer::NullBufferBuilder::new(cells.size_hint().0);
        let mut decimals = Decimals::with_capacity(cells.size_hint().0);
        for cell in cells {
            nulls.append(cell.is_some());
            decimals.push(cell);
        }
        decimals.finish(nulls.finish())
    }
}

/// Builds the cells, narrow for as long as it can.
pub(super) enum Decimals {
    Narrow { mantissas: Vec<i64>, scale: Option<u8> },
    Wide(Vec<Decimal>),
}

impl Decimals {
    pub(super) fn with_capacity(rows: usize) -> Self {
        Self::Narrow { mantissas: Vec::with_capacity(rows), scale: None }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: Option<Decimal>) {
        match (&mut *self, cell) {
            (Self::Wide(all), cell) => all.push(cell.unwrap_or_default()),
            (Self::Narrow { mantissas, .. }, None) => mantissas.push(0),
            (Self::Narrow { mantissas, scale }, Some(value)) => {
                let scale = *scale.get_or_insert(value.scale());
                match value.mantissa().to_i128().map(i64::try_from) {
                    Some(Ok(mantissa)) if scale == value.scale() => mantissas.push(mantissa),
                    _ => {
                        let mut all = Vec::with_capacity(mantissas.capacity());
                        all.extend(
                            mantissas.iter().map(|&narrow| Decimal::new(narrow.into(), scale)),
                        );
                        all.push(value);
                        *self = Self::Wide(all);
                    }
                }
            }
        }
    }

    pub(super) fn finish(self, nulls: Option<NullBuffer>) -> DecimalArray {
        match self {
            Self::Narrow { mantissas, scale } => {
                DecimalArray::from_narrow(mantissas, scale.unwrap_or(0), nulls)
            }
            Self::Wide(all) => DecimalArray {
                cells: Cells::Wide { offset: 0, len: all.len(), all: Arc::new(all) },
                nulls,
            },
        }
    }
}
