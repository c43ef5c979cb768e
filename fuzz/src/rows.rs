//! The decoder of rows and index entries. An input is a byte that chooses a layout, the key's
//! length, the key and the value.

use std::sync::LazyLock;

use reckon_catalog::{Column, Decoder, Encoder, Field, Index, IndexKind, KeyPart, KeyRef, Table};
use reckon_store::Entries;
use reckon_types::{Batch, Collation, DataType, Labels, TimeZone, Value};

/// Without a primary key, with one that can be read back, and with one that cannot.
static TABLES: LazyLock<[Table; 3]> = LazyLock::new(|| {
    let (labels, collation) = (Labels::new(vec!["a".into(), "b".into()]), Collation::DEFAULT);
    let types = [
        DataType::BIGINT,
        DataType::varchar(20),
        DataType::BIGINT_UNSIGNED,
        DataType::Decimal { precision: 30, scale: 4 },
        DataType::Double,
        DataType::Float,
        DataType::Date,
        DataType::Timestamp { fsp: 6 },
        DataType::Time { fsp: 3 },
        DataType::Year,
        DataType::Bit { width: 9 },
        DataType::Enum { labels: labels.clone(), collation },
        DataType::Set { labels, collation },
        DataType::Json,
    ];
    let columns =
        (1..).zip(types).map(|(id, data_type)| Column::new(id, format!("c{id}"), data_type));
    let table = Table::new(7, "test", "t", columns.collect());
    let parts =
        |columns: &[usize]| columns.iter().copied().map(KeyPart::ascending).collect::<Vec<_>>();
    let indexes = vec![
        Index::new(8, "readable".into(), parts(&[2, 7, 8]), IndexKind::Unique),
        Index::new(9, "repeated".into(), parts(&[1, 3]), IndexKind::Plain),
    ];
    [&[][..], &[0], &[1, 0]].map(|key| Table {
        primary_key: parts(key),
        indexes: indexes.clone(),
        ..table.clone()
    })
});

/// Each table's rows, then each of its indexes.
fn layouts() -> impl Iterator<Item = (&'static Table, KeyRef)> {
    TABLES.iter().flat_map(|table| table.keys().map(move |index| (table, index)))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(number, (table, index)): (usize, (&Table, KeyRef))| {
        let types: Vec<_> = table.columns.iter().map(|column| column.data_type.clone()).collect();
        let mut row: Vec<_> = types.iter().map(DataType::zero).collect();
        row[..3].clone_from_slice(&[Value::Int(-5), "é needle".into(), Value::UInt(u64::MAX)]);
        let (rows, encoder) = (Batch::from_rows(&types, &[row]), Encoder::new(table));
        let [mut row_key, mut key, mut value] = [(); 3].map(|()| Vec::new());
        match table.primary_key[..] {
            [] => encoder.hidden_row_key(1, &mut row_key),
            _ => encoder.row_key(&rows, 0, &mut row_key),
        }
        if let Some(index) = table.index(index) {
            encoder.index_key(index, &rows, 0, &row_key, &mut key);
            encoder.index_value(index, &rows, 0, &row_key, &mut value);
        } else {
            encoder.row_value(&rows, 0, &mut value);
            key = row_key;
        }
        [&[number as u8, key.len() as u8][..], &key, &value].concat()
    };
    layouts().enumerate().map(seed).collect()
}

/// What decodes is printed and encoded again, as a query and an UPDATE would.
pub fn run(bytes: &[u8]) -> bool {
    let [layout, key_length, rest @ ..] = bytes else { return false };
    let Some((table, index)) = layouts().nth(usize::from(*layout)) else { return false };
    let Some((key, value)) = rest.split_at_checked(usize::from(*key_length)) else { return false };
    let positions: Vec<usize> = match table.index(index) {
        Some(index) => table.columns_in(index).collect(),
        None => (0..table.columns.len()).collect(),
    };
    let fields: Vec<_> =
        positions.iter().map(|at| Field::Column(*at)).chain([Field::RowKey]).collect();
    let (mut entries, mut out) = (Entries::new(), Vec::new());
    entries.push(key, value);
    let Ok(rows) = Decoder::new(table, index, &fields).decode(&entries, 0..1, &TimeZone::UTC)
    else {
        return false;
    };
    for (cells, at) in rows.columns().iter().zip(positions) {
        cells.write_text(0, &table.columns[at].data_type, &mut out);
    }
    if index == KeyRef::Primary {
        let encoder = Encoder::new(table);
        encoder.row_value(&rows, 0, &mut out);
        table
            .indexes
            .iter()
            .for_each(|index| _ = encoder.index_key(index, &rows, 0, key, &mut out));
    }
    true
}
