//! Sampled values, packed one after another.
//!
//! A cell is a key, and then the value's text unless the key can be read back. Both are cut, and
//! both follow a byte with their length.

use std::borrow::Cow;

use reckon_types::{Class, Column, DataType, DateTime, Time, Value, key, write_text};

use crate::hashes::hash_text;

/// A longer key keeps this much, then the hash of the rest.
pub(crate) const KEY_BYTES: usize = 200;
/// The key of a longer text is that of its start, then its hash. That bounds the work for a cell.
const KEYED_CHARS: usize = 4096;
const TEXT_BYTES: usize = 80;
pub(crate) const NULL_KEY: &[u8] = &[0];

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) key: &'a [u8],
    text: &'a [u8],
}

/// A key of bounded length. Cut keys are equal only if the whole ones are, and their first
/// [`KEY_BYTES`] keep their order.
pub(crate) fn cut(key: &[u8]) -> Cow<'_, [u8]> {
    match key.split_at_checked(KEY_BYTES) {
        Some((head, rest)) if !rest.is_empty() => {
            [head, &xxhash_rust::xxh3::xxh3_64(rest).to_be_bytes()].concat().into()
        }
        _ => key.into(),
    }
}

pub(crate) fn push(key: &[u8], text: &[u8], out: &mut Vec<u8>) {
    for part in [&*cut(key), text] {
        out.push(part.len() as u8);
        out.extend_from_slice(part);
    }
}

pub(crate) fn push_value(
    (column, row): (&Column, usize),
    data_type: &DataType,
    scratch: &mut Vec<u8>,
    out: &mut Vec<u8>,
) {
    scratch.clear();
    match column {
        Column::Bytes(array) if !column.is_null(row) => {
            let text = array.value(row);
            let charset = data_type.collation().charset();
            let head = charset.prefix(text, KEYED_CHARS);
            key::write_value(&head.into(), data_type, false, scratch);
            if head.len() < text.len() {
                scratch.extend(hash_text(text, data_type, &mut Vec::new()).to_be_bytes());
            }
            push(scratch, shortened(text), out);
        }
        Column::Decimal(_) if !column.is_null(row) => {
            key::write_cell(column, row, data_type, false, scratch);
            let key_bytes = scratch.len();
            column.write_text(row, data_type, scratch);
            push(&scratch[..key_bytes], &scratch[key_bytes..], out);
        }
        _ => {
            key::write_cell(column, row, data_type, false, scratch);
            push(scratch, &[], out);
        }
    }
}

/// Does not end within a character.
fn shortened(text: &[u8]) -> &[u8] {
    let starts_character = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let end = (TEXT_BYTES - 3..=TEXT_BYTES).rev().find(starts_character).unwrap_or(TEXT_BYTES);
    &text[..end.min(text.len())]
}

/// The length of the cell that `packed` starts with.
#[inline]
pub(crate) fn packed_bytes(packed: &[u8]) -> usize {
    let key_bytes = usize::from(packed[0]);
    2 + key_bytes + usize::from(packed[1 + key_bytes])
}

/// The cells in order.
pub(crate) fn unpack(mut packed: &[u8]) -> impl Iterator<Item = Cell<'_>> {
    std::iter::from_fn(move || {
        let mut part = || {
            let length = usize::from(*packed.split_off_first()?);
            packed.split_off(..length)
        };
        Some(Cell { key: part()?, text: part()? })
    })
}

impl Cell<'_> {
    /// The value as SHOW prints it. Bytes that are not text are given in hexadecimal.
    pub(crate) fn text(&self, data_type: &DataType) -> String {
        const SIGN: u64 = 1 << 63;
        if self.key == NULL_KEY {
            return "NULL".into();
        }
        let word = self.key.last_chunk().map_or(0, |word| u64::from_be_bytes(*word));
        let signed = (word ^ SIGN).cast_signed();
        let value = match data_type.class() {
            Class::Int => Value::Int(signed),
            Class::UInt => Value::UInt(word),
            Class::Double => {
                f64::from_bits(if word & SIGN == 0 { !word } else { word ^ SIGN }).into()
            }
            Class::DateTime => DateTime::from_packed(signed).into(),
            Class::Time => Time::from_packed(signed).into(),
            Class::Null | Class::Decimal | Class::Bytes => return printable(self.text),
        };
        let mut text = Vec::new();
        write_text(&value, data_type, &mut text);
        printable(&text)
    }
}

fn printable(bytes: &[u8]) -> String {
    str::from_utf8(bytes)
        .map(str::to_owned)
        .unwrap_or_else(|_| format!("0x{}", hex::encode_upper(bytes)))
}
