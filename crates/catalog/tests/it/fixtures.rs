//! Short ways to write a table and to encode its rows.

use reckon_catalog::{Column, Encoder, Index, KeyPart, KeyRef, Table};
use reckon_store::Entries;
use reckon_types::{Batch, DataType, Value};

/// `test.t<id>`, with nullable columns `c1`, `c2` and so on.
pub(crate) fn table(id: u32, types: &[DataType], primary_key: &[KeyPart]) -> Table {
    let column =
        |(id, data_type): (u32, &DataType)| Column::new(id, format!("c{id}"), data_type.clone());
    let columns = (1..).zip(types).map(column).collect();
    Table { primary_key: primary_key.into(), ..Table::new(id, "test", &format!("t{id}"), columns) }
}

pub(crate) fn index(id: u32, parts: &[KeyPart], unique: bool) -> Index {
    Index::new(id, format!("i{id}"), parts.into(), unique.into())
}

pub(crate) fn ascending(column: usize) -> KeyPart {
    KeyPart::ascending(column)
}

pub(crate) fn descending(column: usize) -> KeyPart {
    KeyPart { column, descending: true, prefix: None }
}

/// The entries of one key. Hidden row ids count from 1.
pub(crate) fn encode(table: &Table, which: KeyRef, rows: &[Vec<Value>]) -> Entries {
    let types: Vec<_> = table.columns.iter().map(|column| column.data_type.clone()).collect();
    let (rows, encoder) = (Batch::from_rows(&types, rows), Encoder::new(table));
    let (mut entries, [mut row_key, mut key, mut value]) =
        (Entries::new(), [(); 3].map(|()| vec![]));
    for row in 0..rows.len() {
        match table.primary_key[..] {
            [] => encoder.hidden_row_key(row as u64 + 1, &mut row_key),
            _ => encoder.row_key(&rows, row, &mut row_key),
        }
        if let Some(index) = table.index(which) {
            encoder.index_key(index, &rows, row, &row_key, &mut key);
            encoder.index_value(index, &rows, row, &row_key, &mut value);
            entries.push(&key, &value);
        } else {
            encoder.row_value(&rows, row, &mut value);
            entries.push(&row_key, &value);
        }
    }
    entries
}
