//! Whatever is encoded decodes to the same values, and nothing makes the decoder panic.

use proptest::prelude::*;
use proptest::sample::{Index as Choice, select, subsequence};
use reckon_catalog::{Decoder, Field, KeyPart, KeyRef, StoredValue, Table, describe_key};
use reckon_error::Result;
use reckon_store::Entries;
use reckon_types::convert::to_text;
use reckon_types::{
    Collation, DataType, DateTime, Decimal, StringKind, Time, TimeZone, Value, i256,
};

use crate::fixtures::{ascending, encode, index, table};

#[derive(Clone, Debug)]
struct Case {
    table: Table,

    rows: Vec<Vec<Value>>,
}

fn data_types() -> impl Strategy<Value = DataType> {
    let fixed = vec![
        DataType::BIGINT,
        DataType::BIGINT_UNSIGNED,
        DataType::Double,
        DataType::Date,
        DataType::DateTime { fsp: 6 },
        DataType::Timestamp { fsp: 6 },
        DataType::Time { fsp: 6 },
    ];
    let text = |collation| DataType::String { kind: StringKind::VarChar, length: 200, collation };
    prop_oneof![
        6 => select(fixed),
        1 => (0..=30_u8).prop_map(|scale| DataType::Decimal { precision: 65, scale }),
        2 => select(Collation::ALL).prop_map(text),
    ]
}

fn values(data_type: &DataType) -> BoxedStrategy<Value> {
    let words = prop_oneof![any::<i64>(), -70..70_i64, select(vec![i64::MIN, i64::MAX])];
    match *data_type {
        DataType::Int { unsigned: false, .. } => words.prop_map(Value::Int).boxed(),
        DataType::Int { .. } => words.prop_map(|word| Value::UInt(word as u64)).boxed(),
        DataType::Double => any::<f64>().prop_map(Value::Double).boxed(),
        DataType::Decimal { scale, .. } => "0|-?[1-9][0-9]{0,64}"
            .prop_map(move |digits| Decimal::new(i256::from_string(&digits).unwrap(), scale))
            .prop_map(Value::Decimal)
            .boxed(),
        DataType::String { collation: Collation::Binary, .. } => {
            prop::collection::vec(any::<u8>(), 0..200).prop_map(Value::Bytes).boxed()
        }
        DataType::String { .. } => "[aAbB \\x00]{0,6}".prop_map(Value::from).boxed(),
        DataType::Time { .. } => (Time::MIN.micros()..=Time::MAX.micros())
            .prop_map(|micros| Value::Time(Time::clamped(micros)))
            .boxed(),
        _ => (0..=9999_u32, 0..=12_u32, 0..=31_u32, 0..24_u32, 0..1_000_000_u32)
            .prop_map(|(year, month, day, hour, micro)| {
                Value::DateTime(DateTime::new(year, month, day, hour, 59, 1, micro).unwrap())
            })
            .boxed(),
    }
}

fn key_parts(columns: usize, least: usize) -> impl Strategy<Value = Vec<KeyPart>> {
    let chosen = subsequence(Vec::from_iter(0..columns), least..=columns.min(3)).prop_shuffle();
    (chosen, any::<[bool; 3]>()).prop_map(|(columns, directions)| {
        let part = |(column, descending)| KeyPart { column, descending, prefix: None };
        columns.into_iter().zip(directions).map(part).collect()
    })
}

fn cases() -> impl Strategy<Value = Case> {
    let shapes = prop::collection::vec(data_types(), 1..7).prop_flat_map(|types| {
        let count = types.len();
        (Just(types), key_parts(count, 0), key_parts(count, 1), any::<bool>(), 1..50_u32)
    });
    shapes.prop_flat_map(|(types, primary_key, parts, unique, id_step)| {
        let cell = |(at, data_type)| match primary_key.iter().any(|part| part.column == at) {
            true => values(data_type),
            false => prop_oneof![1 => Just(Value::Null), 3 => values(data_type)].boxed(),
        };
        let row: Vec<_> = types.iter().enumerate().map(cell).collect();
        let mut table = table(7, &types, &primary_key);
        table.indexes.push(index(8, &parts, unique));
        table.columns.iter_mut().for_each(|column| column.id *= id_step);
        prop::collection::vec(row, 1..6).prop_map(move |rows| Case { table: table.clone(), rows })
    })
}

fn held_columns(table: &Table, index: KeyRef) -> Vec<usize> {
    table
        .index(index)
        .map_or((0..table.columns.len()).collect(), |index| table.columns_in(index).collect())
}

fn decode(
    table: &Table,
    index: KeyRef,
    fields: &[Field],
    entries: &Entries,
) -> Result<Vec<Vec<Value>>> {
    let zone = TimeZone::parse("+05:30")?;
    let batch = Decoder::new(table, index, fields).decode(entries, 0..entries.len(), &zone)?;
    Ok((0..batch.len()).map(|row| batch.row(row)).collect())
}

fn one_entry(key: &[u8], value: &[u8]) -> Entries {
    let mut entries = Entries::new();
    entries.push(key, value);
    entries
}

proptest! {
    #[test]
    fn any_choice_of_fields_decodes_to_what_was_encoded(
        Case { table, rows } in cases(),
        choices in prop::collection::vec(any::<Choice>(), 0..9),
    ) {
        let stored_rows = encode(&table, KeyRef::Primary, &rows);
        for index in table.keys() {
            let columns = held_columns(&table, index).into_iter().map(Field::Utc);
            let all: Vec<_> = columns.chain([Field::RowKey]).collect();
            let some = choices.iter().map(|choice| *choice.get(&all)).collect();
            for fields in [all, some] {
                let cell = |row: usize, field: &Field| match field {
                    Field::Column(at) | Field::Utc(at) => rows[row][*at].clone(),
                    Field::RowKey => Value::Bytes(stored_rows.get(row).0.into()),
                };
                let row = |row| fields.iter().map(|field| cell(row, field)).collect();
                let expected: Vec<Vec<_>> = (0..rows.len()).map(row).collect();
                let entries = encode(&table, index, &rows);
                prop_assert_eq!(decode(&table, index, &fields, &entries)?, expected);
            }
        }
    }

    #[test]
    fn a_stored_value_is_exact(Case { table, rows } in cases()) {
        for (value, column) in rows[0].iter().zip(&table.columns) {
            let stored = StoredValue::new(value, &column.data_type);
            prop_assert_eq!(&stored.value(&column.data_type)?, value);
        }
    }

    /// A changed byte may well spell another value. Finding that is the job of the store's checksums.
    #[test]
    fn a_mangled_entry_is_an_error_or_a_printable_row(
        Case { table, rows } in cases(),
        damages in prop::collection::vec(any::<(bool, Choice, Option<u8>)>(), 20),
    ) {
        for index in table.keys() {
            let (entries, columns) = (encode(&table, index, &rows), held_columns(&table, index));
            let fields: Vec<_> =
                columns.iter().map(|at| Field::Column(*at)).chain([Field::RowKey]).collect();
            for (in_key, place, byte) in &damages {
                let (mut key, mut value) = (entries.get(0).0.to_vec(), entries.get(0).1.to_vec());
                let bytes = if *in_key || value.is_empty() { &mut key } else { &mut value };
                let at = place.index(bytes.len());
                match byte {
                    Some(byte) => bytes[at] = *byte,
                    None => bytes.truncate(at),
                }
                prop_assert!(describe_key(&table, &key).starts_with("t_"));
                match decode(&table, index, &fields, &one_entry(&key, &value)) {
                    Err(error) => prop_assert_eq!(error.code(), 1877),
                    Ok(decoded) => {
                        prop_assert_eq!(decoded.len(), 1);
                        for (value, at) in decoded[0].iter().zip(&columns) {
                            to_text(value, &table.columns[*at].data_type);
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn each_kind_of_damage_is_an_error() {
    let decimal = DataType::Decimal { precision: 9, scale: 2 };
    let table = table(7, &[DataType::INT, DataType::INT, decimal], &[ascending(0)]);
    let entries =
        encode(&table, KeyRef::Primary, &[vec![Value::Int(1), Value::Int(2), Value::Null]]);
    let (key, value) = entries.get(0);
    let overlong_number = [&[1, 9][..], &[0x80; 11]].concat();
    let overlong_decimal = [&[1, 15, 33, 2][..], &[0xFF; 32]].concat();
    let damaged: [(&str, &[u8], &[u8]); 10] = [
        ("a key without its prefix", &key[..4], value),
        ("a key cut short", &key[..12], value),
        ("no version", key, &[]),
        ("an unknown version", key, &[2, 9, 4]),
        ("a cell without its number", key, &[1, 9]),
        ("a number without an end", key, &overlong_number),
        ("a length beyond the row", key, &[1, 15, 9, 2]),
        ("a cell of the wrong shape", key, &[1, 11, 0]),
        ("a column twice", key, &[1, 9, 4, 9, 4]),
        ("a decimal of too many digits", key, &overlong_decimal),
    ];
    for (damage, key, value) in damaged {
        let decoded =
            decode(&table, KeyRef::Primary, &[0, 1, 2].map(Field::Column), &one_entry(key, value));
        assert_eq!(decoded.map_err(|error| error.code()), Err(1877), "{damage}");
    }
}

#[test]
fn old_rows_outlive_a_change_of_columns() {
    let old = table(7, &[DataType::TEXT, DataType::INT], &[]);
    let entries = encode(&old, KeyRef::Primary, &[vec!["dropped".into(), Value::Int(5)]]);
    let mut new = table(7, &[DataType::TEXT, DataType::INT, DataType::Double], &[]);
    new.columns.remove(0);
    let decoded = decode(&new, KeyRef::Primary, &[0, 1].map(Field::Column), &entries).unwrap();
    assert_eq!(decoded, [[Value::Int(5), Value::Null]]);
}

#[test]
fn only_a_timestamp_is_moved_to_local_time() {
    let at = |hour, minute| Value::DateTime(DateTime::new(2020, 1, 2, hour, minute, 0, 0).unwrap());
    let table = table(7, &[DataType::Timestamp { fsp: 0 }, DataType::DateTime { fsp: 0 }], &[]);
    let entries = encode(&table, KeyRef::Primary, &[vec![at(1, 0), at(1, 0)]]);
    let fields = [Field::Column(0), Field::Utc(0), Field::Column(1)];
    assert_eq!(
        decode(&table, KeyRef::Primary, &fields, &entries).unwrap(),
        [[at(6, 30), at(1, 0), at(1, 0)]]
    );
}
