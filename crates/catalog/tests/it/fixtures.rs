//! Short ways to write a table and to encode its rows.

use reckon_catalog::{Column, ColumnDefault, Encoder, Index, KeyPart, Spelling, Table};
use reckon_store::Entries;
use reckon_types::{Batch, Collation, DataType, Value};

/// `test.t<id>`, with nullable columns `c1`, `c2` and so on.
pub(crate) fn table(id: u32, types: &[DataType], primary_key: &[KeyPart]) -> Table {
    let column = |(id, data_type): (u32, &DataType)| Column {
        id,
        name: format!("c{id}"),
        data_type: data_type.clone(),
        nullable: true,
        default: ColumnDefault::None,
        on_update_now: false,
        auto_increment: false,
        comment: String::new(),
        spelling: Spelling::Plain,
    };
    Table {
        id,
        database: "test".into(),
        name: format!("t{id}"),
        columns: (1..).zip(types).map(column).collect(),
        primary_key: primary_key.into(),
        indexes: Vec::new(),
        collation: Collation::DEFAULT,
        comment: String::new(),
        next_column_id: types.len() as u32 + 1,
        readable_from: 0,
    }
}

pub(crate) fn index(id: u32, parts: &[KeyPart], unique: bool) -> Index {
    let (name, comment) = (format!("i{id}"), String::new());
    Index { id, name, parts: parts.into(), unique, comment, readable_from: 0 }
}

pub(crate) fn ascending(column: usize) -> KeyPart {
    KeyPart { column, descending: false }
}

pub(crate) fn descending(column: usize) -> KeyPart {
    KeyPart { column, descending: true }
}

/// The entries of an index, or the rows for `None`. Hidden row ids count from 1.
pub(crate) fn encode(table: &Table, index: Option<&Index>, rows: &[Vec<Value>]) -> Entries {
    let types: Vec<_> = table.columns.iter().map(|column| column.data_type.clone()).collect();
    let (rows, encoder) = (Batch::from_rows(&types, rows), Encoder::new(table));
    let (mut entries, [mut row_key, mut key, mut value]) =
        (Entries::new(), [(); 3].map(|()| vec![]));
    for row in 0..rows.len() {
        match table.primary_key[..] {
            [] => encoder.hidden_row_key(row as u64 + 1, &mut row_key),
            _ => encoder.row_key(&rows, row, &mut row_key),
        }
        if let Some(index) = index {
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
