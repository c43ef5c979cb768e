//! Rows and index entries as keys and values.
//!
//! A key made only of integers and times is *readable*: its columns can be read back from it, so the
//! value leaves them out. Any other key holds collation weights, which lose the original text, so the
//! value repeats its columns.

mod cells;
mod decoder;
mod encoder;
mod words;

use reckon_types::{Class, DataType};

pub use cells::StoredValue;
pub use decoder::{Decoder, Field};
pub use encoder::Encoder;

use crate::{KeyPart, StorageId, Table, keys};

/// The id of the cell that holds the row's handle, in an index entry that is not readable.
const HANDLE_CELL: u32 = 0;

fn is_readable(table: &Table, parts: &[KeyPart]) -> bool {
    parts.iter().all(|part| {
        let class = table.columns[part.column].data_type.class();
        matches!(class, Class::Int | Class::UInt | Class::DateTime | Class::Time)
    })
}

/// A key as `SHOW TABLE REGIONS` prints it: `t_<table>_r_<handle>` or `t_<table>_i_<index>_<hex>`.
pub fn describe_key(table: &Table, key: &[u8]) -> String {
    let id = keys::storage_of(key).map_or(0, StorageId::number);
    match keys::split(key) {
        None => format!("t_{id}_"),
        Some((None, [])) => format!("t_{id}_r"),
        Some((Some(index), rest)) => format!("t_{id}_i_{index}_{}", hex::encode(rest)),
        Some((None, handle)) => {
            let number = integer_handle(table, handle).map(|number| number.to_string());
            format!("t_{id}_r_{}", number.unwrap_or_else(|| hex::encode(handle)))
        }
    }
}

fn integer_handle(table: &Table, mut handle: &[u8]) -> Option<i128> {
    let DataType::Int { unsigned, .. } = table.integer_handle()? else { return None };
    let bits = words::read(&mut handle, false, !unsigned).ok()??;
    Some(if *unsigned { (bits as u64).into() } else { bits.into() })
}
