//! The error for a repeated unique key.

use reckon_error::{Error, sql_errors};
use reckon_types::convert::to_text;
use reckon_types::{Collation, DataType, Value};

use crate::{KeyRef, Table};

sql_errors! {
    duplicate_entry(entry, table, key) as Violation = 1062, "23000", "Duplicate entry '{entry:.64}' for key '{table}.{key}'";
}

impl Table {
    /// `values` are those of the key's parts, as the session sees them.
    pub fn duplicate_error(&self, key: KeyRef, values: &[Value]) -> Error {
        let parts = values.iter().zip(self.parts_of(key));
        let texts = parts
            .map(|(value, part)| quoted(value, &self.columns[part.column].data_type, part.prefix));

        duplicate_entry(texts.collect::<Vec<_>>().join("-"), &self.name, self.name_of(key))
    }
}

fn quoted(value: &Value, data_type: &DataType, prefix: Option<u32>) -> String {
    let text = to_text(value, data_type);
    let charset = data_type.collation().charset();
    let text = prefix.map_or(&*text, |chars| charset.prefix(&text, chars as usize));
    if data_type.collation() != Collation::Binary {
        return String::from_utf8_lossy(text).into_owned();
    }
    let printable = |byte: &u8| match byte {
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\x{byte:02X}"),
    };
    text.iter().map(printable).collect()
}
