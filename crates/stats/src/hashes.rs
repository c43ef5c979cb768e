//! Hashes whole columns. Values that compare equal get equal hashes.

use reckon_types::{Array, Column, DataType, key};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Characters past this many are hashed as bytes, because a collation key is a larger copy.
const COLLATED_CHARS: usize = 16 * 1024;
/// The size of a number or a time.
const WORD_BYTES: u64 = 8;

/// The size of the values that are not NULL.
pub(crate) fn value_bytes(column: &Column) -> u64 {
    match column {
        Column::Bytes(array) => array.iter().flatten().map(|text| text.len() as u64).sum(),
        _ => WORD_BYTES * (column.len() - column.null_count()) as u64,
    }
}

/// What stands for a NULL is arbitrary.
pub(crate) fn hash_column(column: &Column, data_type: &DataType) -> Vec<u64> {
    let mut key = Vec::new();
    match column {
        Column::Null(rows) => vec![0; *rows],
        Column::Int(array) | Column::DateTime(array) | Column::Time(array) => {
            array.values().iter().map(|value| mix(value.cast_unsigned())).collect()
        }
        Column::UInt(array) => array.values().iter().map(|value| mix(*value)).collect(),
        // Adding zero turns -0 into 0.
        Column::Double(array) => {
            array.values().iter().map(|it| mix((it + 0.0).to_bits())).collect()
        }
        Column::Decimal(_) => {
            let hash = |row| {
                key.clear();
                key::write_cell(column, row, data_type, false, &mut key);
                xxh3_64(&key)
            };
            (0..column.len()).map(hash).collect()
        }
        Column::Bytes(array) => {
            let hash = |row| {
                let text = if array.is_valid(row) { array.value(row) } else { &[] };
                hash_text(text, data_type, &mut key)
            };
            (0..array.len()).map(hash).collect()
        }
    }
}

pub(crate) fn hash_text(text: &[u8], data_type: &DataType, key: &mut Vec<u8>) -> u64 {
    let collation = data_type.collation();
    let head = collation.charset().prefix(text, COLLATED_CHARS);
    key.clear();
    collation.write_key(head, key);
    match &text[head.len()..] {
        [] => xxh3_64(key),
        tail => xxh3_64_with_seed(tail, xxh3_64(key)),
    }
}

/// The hash of several values, from that of all but the last and that of the last.
#[inline]
pub(crate) fn combine(leading: u64, last: u64) -> u64 {
    mix(leading).wrapping_add(last)
}

/// SplitMix64's output function. It is one-to-one, so distinct integers never collide.
#[inline]
fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
