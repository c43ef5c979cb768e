//! Values as bytes that sort as the values do: the keys of indexes, hashing, grouping and sorting.
//!
//! **Indexes store these bytes, so they never change.** Equal values have equal keys, and no key
//! is a prefix of another, so the keys of several columns can be joined. A key is the byte 0 for
//! NULL, or else the byte 1 and then:
//!
//! | Class | Bytes |
//! |---|---|
//! | `UInt` | 8, big-endian |
//! | `Int`, packed temporals | the same, with the sign bit flipped |
//! | `Double` | the same, of the IEEE bits; a negative number has every bit flipped; -0 is 0 |
//! | `Bytes` | [`Collation::write_key`](crate::Collation::write_key) |
//! | `Decimal` | 1 for zero. 2 for a positive number, then 128 plus its decimal exponent, its significant digits in pairs (each 1 to 100), and 0. 0 for a negative number, then the same inverted. The scale leaves no trace. |
//!
//! A descending key has every byte inverted.

use arrow_array::Array;

use crate::json::Json;
use crate::{Column, DataType, Decimal, Value};

const NULL: u8 = 0;
const PRESENT: u8 = 1;
const SIGN: u64 = 1 << 63;

#[inline]
pub fn write_value(value: &Value, data_type: &DataType, descending: bool, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(if descending { !NULL } else { NULL }),
        Value::Int(value) => write_signed(*value, descending, out),
        Value::UInt(value) => write_word(*value, descending, out),
        Value::Double(value) => {
            let bits = (value + 0.0).to_bits();
            write_word(if bits & SIGN == 0 { bits | SIGN } else { !bits }, descending, out);
        }
        Value::Decimal(value) => write_with(descending, out, |out| write_decimal(*value, out)),
        Value::Bytes(value) => {
            write_with(descending, out, |out| write_bytes(value, data_type, out))
        }
        Value::DateTime(value) => write_signed(value.packed(), descending, out),
        Value::Time(value) => write_signed(value.packed(), descending, out),
    }
}

#[inline]
pub fn write_cell(
    column: &Column,
    row: usize,
    data_type: &DataType,
    descending: bool,
    out: &mut Vec<u8>,
) {
    match column {
        Column::Int(array) | Column::DateTime(array) | Column::Time(array)
            if array.is_valid(row) =>
        {
            write_signed(array.value(row), descending, out)
        }
        Column::UInt(array) if array.is_valid(row) => write_word(array.value(row), descending, out),
        Column::Bytes(array) if array.is_valid(row) => {
            write_with(descending, out, |out| write_bytes(array.value(row), data_type, out))
        }
        _ => write_value(&column.value(row), data_type, descending, out),
    }
}

#[inline]
fn write_bytes(bytes: &[u8], data_type: &DataType, out: &mut Vec<u8>) {
    match data_type {
        DataType::Json => Json::read(bytes).write_key(out),
        _ => data_type.collation().write_key(bytes, out),
    }
}

#[inline]
fn write_signed(value: i64, descending: bool, out: &mut Vec<u8>) {
    write_word(value.cast_unsigned() ^ SIGN, descending, out);
}

#[inline]
fn write_word(word: u64, descending: bool, out: &mut Vec<u8>) {
    let (marker, word) = if descending { (!PRESENT, !word) } else { (PRESENT, word) };
    let mut key = [marker; 9];
    key[1..].copy_from_slice(&word.to_be_bytes());
    out.extend_from_slice(&key);
}

#[inline]
fn write_with(descending: bool, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(PRESENT);
    write(out);
    if descending {
        invert(&mut out[start..]);
    }
}

fn write_decimal(value: Decimal, out: &mut Vec<u8>) {
    if value.is_zero() {
        return out.push(1);
    }
    out.push(if value.is_negative() { 0 } else { 2 });
    let start = out.len();
    value.with_digits(|digits| {
        out.push(128 + digits.len() as u8 - value.scale());
        let significant = digits.trim_end_matches('0').as_bytes();
        out.extend(
            significant.chunks(2).map(|pair| {
                1 + (pair[0] - b'0') * 10 + pair.get(1).map_or(0, |digit| digit - b'0')
            }),
        );
    });
    out.push(0);
    if value.is_negative() {
        invert(&mut out[start..]);
    }
}

pub(crate) fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}
