//! The stored forms. If a pinned value has to change, so does the format of the data folder.

use reckon_types::*;

use crate::random;

fn key_of(value: &Value, data_type: &DataType, descending: bool) -> Vec<u8> {
    let mut key = Vec::new();
    key::write_value(value, data_type, descending, &mut key);
    key
}

#[test]
fn keys_are_pinned() {
    let decimal = |text: &str| {
        (text.parse::<Decimal>().unwrap().into(), DataType::Decimal { precision: 9, scale: 4 })
    };
    let date_time = DateTime::new(2024, 2, 29, 13, 14, 15, 16).unwrap();
    let pinned: [((Value, DataType), &str); _] = [
        ((Value::Null, DataType::INT), "00"),
        ((1.into(), DataType::INT), "018000000000000001"),
        (((-2).into(), DataType::BIGINT), "017ffffffffffffffe"),
        ((258u64.into(), DataType::BIGINT_UNSIGNED), "010000000000000102"),
        ((1.5.into(), DataType::Double), "01bff8000000000000"),
        (((-1.5).into(), DataType::Float), "014007ffffffffffff"),
        (((-0.0).into(), DataType::Double), "018000000000000000"),
        (decimal("0.00"), "0101"),
        (decimal("123.4500"), "0102830d233300"),
        (decimal("-0.05"), "010080ccff"),
        ((date_time.into(), DataType::DateTime { fsp: 6 }), "0181fa0bad38f00010"),
        ((DateTime::ZERO.into(), DataType::Date), "018000000000000000"),
        ((Time::new(true, 0, 0, 1, 0).into(), DataType::Time { fsp: 0 }), "017ffffffffff0bdc0"),
    ];
    for ((value, data_type), expected) in pinned {
        let hex = |descending, mask: u8| -> String {
            key_of(&value, &data_type, descending)
                .iter()
                .map(|byte| format!("{:02x}", byte ^ mask))
                .collect()
        };
        assert_eq!(hex(false, 0), expected, "{value:?}");
        assert_eq!(hex(true, 0xFF), expected, "{value:?}");
    }
    let mut expected = vec![1];
    Collation::DEFAULT.write_key(b"abc", &mut expected);
    assert_eq!(key_of(&"abc".into(), &DataType::TEXT, false), expected);
}

#[test]
fn stored_types_are_pinned() {
    let int = |size: &str| format!(r#"{{"Int":{{"size":"{size}","unsigned":true}}}}"#);
    let string = |kind: &str, collation: &str| {
        format!(r#"{{"String":{{"kind":{kind},"length":7,"collation":"{collation}"}}}}"#)
    };
    let text = |size: &str| string(&format!(r#"{{"Text":"{size}"}}"#), "utf8mb4_0900_ai_ci");
    let pinned = [
        (r#""Null""#.into(), "binary(0)"),
        (int("Tiny"), "tinyint unsigned"),
        (int("Small"), "smallint unsigned"),
        (int("Medium"), "mediumint unsigned"),
        (int("Int"), "int unsigned"),
        (int("Big"), "bigint unsigned"),
        (r#"{"Decimal":{"precision":10,"scale":2}}"#.into(), "decimal(10,2)"),
        (r#""Float""#.into(), "float"),
        (r#""Double""#.into(), "double"),
        (string(r#""Char""#, "latin1_swedish_ci"), "char(7)"),
        (string(r#""VarChar""#, "binary"), "varbinary(7)"),
        (text("Tiny"), "tinytext"),
        (text("Regular"), "text"),
        (text("Medium"), "mediumtext"),
        (text("Long"), "longtext"),
        (r#""Date""#.into(), "date"),
        (r#"{"DateTime":{"fsp":3}}"#.into(), "datetime(3)"),
        (r#"{"Timestamp":{"fsp":0}}"#.into(), "timestamp"),
        (r#"{"Time":{"fsp":6}}"#.into(), "time(6)"),
    ];
    for (stored, spelling) in pinned {
        let data_type: DataType = serde_json::from_str(&stored).unwrap();
        assert_eq!(data_type.to_string(), spelling);
        assert_eq!(serde_json::to_string(&data_type).unwrap(), stored);
    }
}

#[test]
fn keys_order_as_values_do_and_none_is_a_prefix_of_another() {
    let mut rng = random::rng();
    for (data_type, descending) in random::types().iter().flat_map(|t| [(t, false), (t, true)]) {
        let values: Vec<_> = (0..100).map(|_| random::value(&mut rng, data_type)).collect();
        let keys: Vec<_> =
            values.iter().map(|value| key_of(value, data_type, descending)).collect();
        let column = random::column(&values, data_type);
        for (row, (a, a_key)) in values.iter().zip(&keys).enumerate() {
            let mut appended = vec![42];
            key::write_cell(&column, row, data_type, descending, &mut appended);
            assert_eq!(appended.split_first(), Some((&42, &a_key[..])));
            for (b, b_key) in values.iter().zip(&keys) {
                let order = a.compare(b, data_type.collation());
                let order = if descending { order.reverse() } else { order };
                assert_eq!(a_key.cmp(b_key), order, "{a:?} {b:?}");
                assert_eq!(a_key.starts_with(b_key), order.is_eq(), "{a:?} {b:?}");
            }
        }
    }
}

#[test]
fn signed_and_unsigned_integers_compare_by_value() {
    assert!(Value::Int(-1).compare(&Value::UInt(u64::MAX), Collation::Binary).is_lt());
    assert!(Value::UInt(5).compare(&Value::Int(5), Collation::Binary).is_eq());
}
