//! The bytes that `docs/formats.md` describes. Data folders hold them, so a change that fails these
//! tests needs a new format version.

use std::sync::Arc;

use reckon_catalog::keys::{self, Space};
use reckon_catalog::{
    Catalog, ChangeLog, Check, ColumnDefault, ForeignKey, Generated, Index, KeyPart, KeyRef,
    LogRound, ReferenceAction, Spelling, StoredValue, Table, Visibility, for_each_page,
};
use reckon_store::{KeyRange, MemoryStore, Store};
use reckon_types::{DataType, DateTime, Decimal, Time, Value};

use crate::fixtures::{ascending, descending, encode, index, table};

const ROWS: &str = "74 00000007 ffffffff";
const INDEX: &str = "74 00000007 00000008";
const HANDLE: &str = "01 8000000000000005";

#[track_caller]
fn assert_entry(table: &Table, index: Option<&Index>, row: &[Value], key: &[&str], value: &[&str]) {
    let table = Table { indexes: Vec::from_iter(index.cloned()), ..table.clone() };
    let entries =
        encode(&table, table.index_keys().next().unwrap_or(KeyRef::Primary), &[row.into()]);
    assert_eq!(hex::encode(entries.get(0).0), key.concat().replace(' ', ""), "the key");
    assert_eq!(hex::encode(entries.get(0).1), value.concat().replace(' ', ""), "the value");
}

#[test]
fn a_row_of_every_class() {
    let noon = DateTime::new(2020, 1, 2, 12, 0, 0, 0).unwrap();
    let (types, row): (Vec<_>, Vec<_>) = [
        (DataType::INT, Value::Int(5)),
        (DataType::INT, Value::Int(-2)),
        (DataType::BIGINT_UNSIGNED, Value::UInt(300)),
        (DataType::Double, Value::Double(1.5)),
        (
            DataType::Decimal { precision: 5, scale: 2 },
            Value::Decimal(Decimal::from_i128(-1234, 2)),
        ),
        (DataType::varchar(9), "é".into()),
        (DataType::INT, Value::Null),
        (DataType::Time { fsp: 6 }, Value::Time(Time::clamped(-3))),
        (DataType::DateTime { fsp: 0 }, Value::DateTime(noon)),
    ]
    .into_iter()
    .unzip();
    let cells = [
        "01",
        "09 03",
        "0d ac02",
        "12 000000000000f83f",
        "17 03 82 d204",
        "1b 02 c3a9",
        "1c",
        "21 05",
        "25 80808080809382f903",
    ];
    assert_entry(&table(7, &types, &[ascending(0)]), None, &row, &[ROWS, HANDLE], &cells);
}

#[test]
fn handles() {
    let types = [DataType::INT, DataType::varchar(9)];
    let row = [Value::Int(5), "A".into()];
    let both_cells = ["01", "05 0a", "0b 01 41"];
    assert_entry(&table(7, &types, &[]), None, &row, &[ROWS, "01 8000000000000001"], &both_cells);
    let reversed = table(7, &types, &[descending(0)]);
    assert_entry(&reversed, None, &row, &[ROWS, "fe 7ffffffffffffffa"], &["01", "0b 01 41"]);
    let with_text = table(7, &types, &[ascending(1), ascending(0)]);
    assert_entry(&with_text, None, &row, &[ROWS, "01 1c47 0000", HANDLE], &both_cells);
}

#[test]
fn index_entries() {
    let table = table(7, &[DataType::INT, DataType::INT, DataType::varchar(9)], &[ascending(0)]);
    let (row, nulls) =
        ([Value::Int(5), Value::Int(-1), "A".into()], [Value::Int(5), Value::Null, Value::Null]);
    let on = |column, unique| index(8, &[ascending(column)], unique);
    let (number, text) = ("01 7fffffffffffffff", "01 1c47 0000");
    assert_entry(&table, Some(&on(1, false)), &row, &[INDEX, number, HANDLE], &[]);
    assert_entry(&table, Some(&on(1, true)), &row, &[INDEX, number], &[HANDLE]);
    assert_entry(&table, Some(&on(1, true)), &nulls, &[INDEX, "00", HANDLE], &[]);
    let cells = ["01", "03 09", HANDLE, "0f 01 41", "05 0a"];
    assert_entry(&table, Some(&on(2, false)), &row, &[INDEX, text, HANDLE], &cells);
    assert_entry(&table, Some(&on(2, true)), &row, &[INDEX, text], &cells);
}

#[test]
fn the_letters_of_the_spaces() {
    use Space::*;
    let spaces = [
        Server,
        Databases,
        Tables,
        Garbage,
        GlobalVariables,
        TopSqlHistory,
        Counters,
        Regions,
        Statistics,
        RowCounts,
        ResourceControl,
        ResourceRecords,
    ];
    assert_eq!(spaces.map(|space| space.key(&[]).to_vec()).concat(), b"m0mdmtmgmvmhmcmrmsmnmqmp");
    assert_eq!(*keys::storage_range(table(7, &[], &[]).storage()).start, *b"t\0\0\0\x07");
}

const TABLE_JSON: &str = concat!(
    r#"{"id":7,"database":"test","name":"t7","columns":["#,
    r#"{"id":1,"name":"c1","data_type":{"Int":{"size":"Int","unsigned":false}},"nullable":false,"#,
    r#""default":"none","on_update_now":false,"auto_increment":true,"comment":"","spelling":"plain","#,
    r#""generated":null,"visibility":"invisible","absent":null},"#,
    r#"{"id":2,"name":"c2","data_type":{"String":{"kind":"VarChar","length":9,"#,
    r#""collation":"utf8mb4_0900_ai_ci"}},"nullable":true,"default":{"value":[3,1,65]},"#,
    r#""on_update_now":false,"auto_increment":false,"comment":"","spelling":"with_collation","#,
    r#""generated":{"expr":"1","stored":true},"visibility":"hidden","absent":[3,1,65]},"#,
    r#"{"id":3,"name":"c3","data_type":{"Timestamp":{"fsp":3}},"nullable":true,"default":"now","#,
    r#""on_update_now":true,"auto_increment":false,"comment":"","spelling":"plain","#,
    r#""generated":null,"visibility":"visible","absent":null}],"#,
    r#""primary_key":[{"column":0,"descending":false,"prefix":null}],"#,
    r#""primary_names_btree":false,"primary_comment":"","#,
    r#""indexes":[{"id":8,"name":"i8","parts":[{"column":1,"descending":true,"prefix":4}],"#,
    r#""unique":true,"invisible":false,"implicit":false,"names_btree":false,"comment":""}],"#,
    r#""checks":[{"name":"c","expr":"true","enforced":true}],"#,
    r#""foreign_keys":[{"name":"f","columns":["c1"],"parent_database":"d","parent_table":"p","#,
    r#""parent_columns":["id"],"on_delete":"set_null","on_update":"no_action"}],"#,
    r#""collation":"utf8mb4_0900_ai_ci","comment":"","options":{"ROW_FORMAT":"COMPACT"},"#,
    r#""created":0,"next_column_id":4}"#,
);
const VIEW_JSON: &str = concat!(
    r#"{"database":"test","name":"v","definition":"select 1 AS `a` from `test`.`t`","#,
    r#""columns":["a"],"lists_columns":false,"reads":[["test","t"]],"algorithm":"MERGE","#,
    r#""updatable":false,"check_option":"cascaded","definer":["u","%"],"security":"invoker","#,
    r#""client_charset":"latin1","collation":"latin1_bin","created":5}"#,
);

#[test]
fn everything_that_a_catalog_stores() {
    let types = [DataType::INT, DataType::varchar(9), DataType::Timestamp { fsp: 3 }];
    let mut table = table(7, &types, &[ascending(0)]);
    table.indexes.push(index(8, &[KeyPart { prefix: Some(4), ..descending(1) }], true));
    table.checks.push(Check { name: "c".into(), expr: "true".into(), enforced: true });
    table.foreign_keys.push(ForeignKey {
        name: "f".into(),
        columns: vec!["c1".into()],
        parent_database: "d".into(),
        parent_table: "p".into(),
        parent_columns: vec!["id".into()],
        on_delete: ReferenceAction::SetNull,
        on_update: ReferenceAction::NoAction,
    });
    table.options.insert("ROW_FORMAT".into(), "COMPACT".into());
    let [id, name, changed] = &mut table.columns[..] else { unreachable!() };
    (id.nullable, id.auto_increment) = (false, true);
    name.default = ColumnDefault::Value(StoredValue::new(&"A".into(), &name.data_type));
    (id.visibility, name.visibility) = (Visibility::Invisible, Visibility::Hidden);
    name.generated = Some(Generated { expr: "1".into(), stored: true });
    name.absent = Some(StoredValue::new(&"A".into(), &name.data_type));
    name.spelling = Spelling::WithCollation;
    (changed.default, changed.on_update_now) = (ColumnDefault::Now, true);

    let store = Arc::new(MemoryStore::new());
    let catalog = Catalog::open(store.clone()).unwrap();
    catalog.allocate_ids(9).unwrap();
    let create = |edit: &mut reckon_catalog::Edit| {
        edit.create_table(table.clone());
        edit.start_auto_increment(&table, 257);
        edit.put_view(serde_json::from_str(VIEW_JSON).unwrap());
        Ok(())
    };
    catalog.change(create).unwrap();
    catalog.begin_index(table.storage(), 9).unwrap();
    catalog.give_back_unused_numbers().unwrap();

    let text =
        |(key, value): (&[u8], &[u8])| format!("{} = {}", key.escape_ascii(), value.escape_ascii());
    let mut stored = Vec::new();
    for_each_page(&*store.snapshot().unwrap(), &KeyRange::all(), |page| {
        stored.extend(page.iter().map(text));
        Ok(())
    })
    .unwrap();
    let expected: [(&[u8], &[u8]); 7] = [
        (b"m0format", b"1"),
        (b"m0ids", &[0, 0, 0, 0, 0, 0, 0, 9]),
        (b"mc\0\0\0\x07a", &[0, 0, 0, 0, 0, 0, 1, 0]),
        (b"mdtest", br#"{"name":"test","collation":"utf8mb4_0900_ai_ci"}"#),
        (b"mg\0t\0\0\0\x07\0\0\0\x09", b"t\0\0\0\x07\0\0\0\x0a"),
        (b"mt\0\0\0\x07", TABLE_JSON.as_bytes()),
        (b"mwtest\0v", VIEW_JSON.as_bytes()),
    ];
    assert_eq!(stored, expected.map(text));
    assert_eq!(serde_json::from_str::<Table>(TABLE_JSON).unwrap(), table);
}

#[test]
fn a_change_log_and_its_records() {
    let json = r#"{"id":9,"round":2,"rows":true,"indexes":[8],"builder":{"node":1,"indexes":[10],"storages":[11]}}"#;
    let log: ChangeLog = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&log).unwrap(), json);
    let key = b"t\0\0\0\x07\0\0\0\x08rest";
    let record_key = log.in_round(2).record_key(key);
    assert_eq!(*record_key, *b"t\0\0\0\x07\0\0\0\x09\0\0\0\x02\0\0\0\x08rest");
    assert_eq!((log.follows(key), &*LogRound::subject(&record_key)), (true, &key[..]));
    assert_eq!([None, Some(&b"v"[..])].map(LogRound::record), [&b""[..], b"\x01v"]);
}

#[test]
fn the_names_of_the_types() {
    let json = r#"["Float", "Double", "Date", {"Time":{"fsp":1}}, {"DateTime":{"fsp":2}},
        {"Decimal":{"precision":5,"scale":2}}, {"Int":{"size":"Tiny","unsigned":true}},
        {"Int":{"size":"Small","unsigned":false}}, {"Int":{"size":"Medium","unsigned":false}},
        {"Int":{"size":"Big","unsigned":false}},
        {"String":{"kind":"Char","length":3,"collation":"binary"}},
        {"String":{"kind":{"Text":"Tiny"},"length":255,"collation":"latin1_bin"}},
        {"String":{"kind":{"Text":"Regular"},"length":65535,"collation":"binary"}},
        {"String":{"kind":{"Text":"Medium"},"length":16777215,"collation":"binary"}},
        {"String":{"kind":{"Text":"Long"},"length":4294967295,"collation":"binary"}}]"#;
    let types: Vec<DataType> = serde_json::from_str(json).unwrap();
    assert_eq!(
        Vec::from_iter(types.iter().map(DataType::to_string)).join(", "),
        "float, double, date, time(1), datetime(2), decimal(5,2), tinyint unsigned, smallint, \
         mediumint, bigint, binary(3), tinytext, blob, mediumblob, longblob"
    );
}
