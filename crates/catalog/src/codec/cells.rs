//! The row format: a version byte, then cells in any order.
//!
//! A cell starts with its column's id and its shape, so a reader can skip cells that it does not
//! know. That lets a column be added or dropped without rewriting any row.

use reckon_error::{Result, corrupt};
use reckon_types::{Array, Class, Column, ColumnBuilder, DataType, Decimal, Value, i256};
use reckon_varint as varint;
use serde::{Deserialize, Serialize};

pub(super) const ROW_FORMAT: u8 = 1;

const NULL: u64 = 0;
const VARINT: u64 = 1;
const DOUBLE: u64 = 2;
const BYTES: u64 = 3;
const SHAPE_BITS: u32 = 2;

/// The most digits after the point that a [`Decimal`] can have.
const MAX_SCALE: u8 = 76;

pub(super) enum Cell<'a> {
    Null,
    Varint(u64),
    Double(f64),
    Bytes(&'a [u8]),
}

#[inline]
pub(super) fn write(id: u32, column: &Column, row: usize, out: &mut Vec<u8>) {
    let mut header = |shape| varint::write(u64::from(id) << SHAPE_BITS | shape, out);
    match column {
        Column::Int(array) | Column::DateTime(array) | Column::Time(array)
            if array.is_valid(row) =>
        {
            header(VARINT);
            let value = array.value(row);
            varint::write(varint::zigzag(value), out);
        }
        Column::UInt(array) if array.is_valid(row) => {
            header(VARINT);
            varint::write(array.value(row), out);
        }
        Column::Double(array) if array.is_valid(row) => {
            header(DOUBLE);
            out.extend_from_slice(&array.value(row).to_le_bytes());
        }
        Column::Bytes(array) if array.is_valid(row) => write_bytes(id, array.value(row), out),
        Column::Decimal(array) if array.is_valid(row) => write_decimal(id, array.value(row), out),
        _ => header(NULL),
    }
}

pub(super) fn write_bytes(id: u32, bytes: &[u8], out: &mut Vec<u8>) {
    varint::write(u64::from(id) << SHAPE_BITS | BYTES, out);
    varint::write(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The scale with the sign in its top bit, then the magnitude, little-endian without high zeros.
fn write_decimal(id: u32, value: Decimal, out: &mut Vec<u8>) {
    let mut bytes = [value.scale() | u8::from(value.is_negative()) << 7; 33];
    bytes[1..].copy_from_slice(&value.abs().mantissa().to_le_bytes());
    let high_zeros = bytes[1..].iter().rev().take_while(|byte| **byte == 0).count();
    write_bytes(id, &bytes[..bytes.len() - high_zeros], out);
}

fn read_decimal(bytes: &[u8]) -> Option<Decimal> {
    let (head, digits) = bytes.split_first()?;
    let mut magnitude = [0; 32];
    // The top byte stays zero, which keeps the mantissa within a decimal's digits.
    magnitude[..31].get_mut(..digits.len())?.copy_from_slice(digits);
    let scale = Some(head & 0x7f).filter(|scale| *scale <= MAX_SCALE)?;
    let value = Decimal::new(i256::from_le_bytes(magnitude), scale);
    Some(if head & 0x80 == 0 { value } else { -value })
}

/// The cells of a stored value, after its version byte.
#[inline]
pub(super) fn body(value: &[u8]) -> Result<&[u8]> {
    value.strip_prefix(&[ROW_FORMAT]).ok_or_else(|| corrupt("a row of an unknown format"))
}

/// Takes one cell and its column's id off the front of `cells`. `None` if it is cut short.
#[inline(always)]
pub(super) fn read<'a>(cells: &mut &'a [u8]) -> Option<(u64, Cell<'a>)> {
    let header = varint::read(cells)?;
    let cell = match header & ((1 << SHAPE_BITS) - 1) {
        NULL => Cell::Null,
        VARINT => Cell::Varint(varint::read(cells)?),
        DOUBLE => Cell::Double(f64::from_le_bytes(cells.split_off(..8)?.try_into().ok()?)),
        _ => {
            let length = varint::read_length(cells)?;
            Cell::Bytes(cells.split_off(..length)?)
        }
    };
    Some((header >> SHAPE_BITS, cell))
}

impl Cell<'_> {
    /// `None` if a column of `class` cannot hold this cell.
    #[inline(always)]
    pub(super) fn push_to(&self, class: Class, builder: &mut ColumnBuilder) -> Option<()> {
        match (self, class) {
            (Self::Null, _) => builder.push_null(),
            (Self::Varint(bits), Class::UInt) => builder.push_int(*bits as i64),
            (Self::Varint(zigzag), Class::Int | Class::DateTime | Class::Time) => {
                builder.push_int(varint::unzigzag(*zigzag));
            }
            (Self::Double(value), Class::Double) => builder.push_double(*value),
            (Self::Bytes(bytes), Class::Bytes) => builder.push_bytes(bytes),
            (Self::Bytes(bytes), Class::Decimal) => builder.push_decimal(read_decimal(bytes)?),
            _ => return None,
        }
        Some(())
    }
}

/// One value in the row format, for metadata that must hold it exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredValue(Vec<u8>);

impl StoredValue {
    pub fn new(value: &Value, data_type: &DataType) -> Self {
        let mut bytes = Vec::new();
        write(0, &Column::repeat(value, data_type, 1), 0, &mut bytes);
        Self(bytes)
    }

    pub fn value(&self, data_type: &DataType) -> Result<Value> {
        let mut builder = ColumnBuilder::new(data_type, 1);
        self.push_to(data_type.class(), &mut builder)?;
        Ok(builder.finish().value(0))
    }

    pub(super) fn push_to(&self, class: Class, builder: &mut ColumnBuilder) -> Result<()> {
        read(&mut self.0.as_slice())
            .and_then(|(_, cell)| cell.push_to(class, builder))
            .ok_or_else(|| corrupt("a stored value"))
    }
}
