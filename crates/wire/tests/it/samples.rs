//! A value of every type, with what MySQL 8.4 sends for a table's column of that type.

use mysql::Value as Sent;
use reckon_types::{
    BlobSize, Collation, DataType, DateTime, Decimal, IntSize, KeyFlags, ResultColumn, StringKind,
    Time, Value,
};

/// Collation id, length, field type, flags and decimals.
type Description = (u16, u32, u8, u16, u8);

pub(crate) struct Sample {
    pub(crate) data_type: DataType,
    pub(crate) value: Value,
    pub(crate) description: Description,
    pub(crate) text: &'static str,
    pub(crate) binary: Sent,
}

fn sample(
    data_type: DataType,
    value: impl Into<Value>,
    description: Description,
    text: &'static str,
    binary: impl Into<Sent>,
) -> Sample {
    Sample { data_type, value: value.into(), description, text, binary: binary.into() }
}

#[rustfmt::skip]
pub(crate) fn samples() -> Vec<Sample> {
    let string = |kind, collation, text, description| {
        let collation = Collation::from_name(collation).unwrap();
        sample(DataType::String { kind, length: 5, collation }, text, description, text, text)
    };
    let blob = |size, collation, description| {
        sample(DataType::text(size, collation), "x", description, "x", "x")
    };
    let signed = |size, value: i64, text, length, field_type| {
        sample(DataType::Int { size, unsigned: false }, value, (63, length, field_type, 0, 0), text, value)
    };
    let unsigned = |size, value: u64, text, length, field_type| {
        let sent = i64::try_from(value).map_or(Sent::UInt(value), Sent::Int);
        sample(DataType::Int { size, unsigned: true }, value, (63, length, field_type, 0x20, 0), text, sent)
    };
    let at = |second, micro| DateTime::new(2020, 1, 2, 0, 0, second, micro).unwrap();
    let sent_at = |second, micro| Sent::Date(2020, 1, 2, 0, 0, second, micro);
    vec![
        string(StringKind::VarChar, "utf8mb4_bin", "é😀", (255, 20, 253, 0x80, 0)),
        string(StringKind::Char, "latin1_swedish_ci", "é", (255, 20, 254, 0, 0)),
        string(StringKind::VarChar, "binary", "é", (63, 5, 253, 0x80, 0)),
        blob(BlobSize::Tiny, Collation::DEFAULT, (255, 1020, 252, 0x10, 0)),
        blob(BlobSize::Regular, Collation::DEFAULT, (255, 262_140, 252, 0x10, 0)),
        blob(BlobSize::Long, Collation::DEFAULT, (255, u32::MAX, 252, 0x10, 0)),
        blob(BlobSize::Regular, Collation::Binary, (63, 65_535, 252, 0x90, 0)),
        signed(IntSize::Tiny, -128, "-128", 4, 1),
        signed(IntSize::Small, -300, "-300", 6, 2),
        signed(IntSize::Medium, -70_000, "-70000", 9, 9),
        signed(IntSize::Int, -1, "-1", 11, 3),
        signed(IntSize::Big, i64::MIN, "-9223372036854775808", 20, 8),
        unsigned(IntSize::Tiny, 255, "255", 3, 1),
        unsigned(IntSize::Small, 65_535, "65535", 5, 2),
        unsigned(IntSize::Medium, 16_777_215, "16777215", 8, 9),
        unsigned(IntSize::Int, 4_294_967_295, "4294967295", 10, 3),
        unsigned(IntSize::Big, u64::MAX, "18446744073709551615", 20, 8),
        sample(DataType::Decimal { precision: 10, scale: 2 }, Decimal::from_i128(-1250, 2), (63, 12, 246, 0, 2), "-12.50", "-12.50"),
        sample(DataType::Float, f64::from(1.1f32), (63, 12, 4, 0, 31), "1.1", 1.1f32),
        sample(DataType::Double, -1e300, (63, 22, 5, 0, 31), "-1e300", -1e300),
        sample(DataType::Date, at(0, 0), (63, 10, 10, 0x80, 0), "2020-01-02", sent_at(0, 0)),
        sample(DataType::DateTime { fsp: 0 }, DateTime::ZERO, (63, 19, 12, 0x80, 0), "0000-00-00 00:00:00", Sent::Date(0, 0, 0, 0, 0, 0, 0)),
        sample(DataType::DateTime { fsp: 3 }, at(5, 0), (63, 23, 12, 0x80, 3), "2020-01-02 00:00:05.000", sent_at(5, 0)),
        sample(DataType::Timestamp { fsp: 6 }, at(0, 7), (63, 26, 7, 0x80, 6), "2020-01-02 00:00:00.000007", sent_at(0, 7)),
        sample(DataType::Time { fsp: 0 }, Time::ZERO, (63, 10, 11, 0x80, 0), "00:00:00", Sent::Time(false, 0, 0, 0, 0, 0)),
        sample(DataType::Time { fsp: 2 }, Time::new(true, 49, 2, 3, 40_000).unwrap(), (63, 13, 11, 0x80, 2), "-49:02:03.04", Sent::Time(true, 2, 1, 2, 3, 40_000)),
    ]
}

/// A column of the table `d.t`.
fn column(name: String, data_type: DataType) -> ResultColumn {
    ResultColumn {
        schema: "d".into(),
        table: "t".into(),
        original_table: "t".into(),
        original_name: name.clone(),
        ..ResultColumn::new(name, data_type, true)
    }
}

/// Each is named after its type.
pub(crate) fn sample_columns() -> Vec<ResultColumn> {
    samples().into_iter().map(|it| column(it.data_type.to_string(), it.data_type)).collect()
}

/// Columns whose description depends on more than their type.
pub(crate) fn flagged_columns() -> Vec<(ResultColumn, Description)> {
    let keyed = |key, nullable| ResultColumn { key, nullable, ..column("k".into(), DataType::INT) };
    let none = KeyFlags::default();
    vec![
        (
            keyed(KeyFlags { primary: true, auto_increment: true, ..none }, false),
            (63, 11, 3, 0x4203, 0),
        ),
        (keyed(KeyFlags { unique: true, ..none }, true), (63, 11, 3, 0x4004, 0)),
        (keyed(KeyFlags { multiple: true, ..none }, true), (63, 11, 3, 0x4008, 0)),
        (ResultColumn::new("NULL", DataType::Null, true), (63, 0, 6, 0x80, 0)),
        (ResultColumn::new("a", DataType::varchar(1), false), (255, 4, 253, 1, 31)),
    ]
}
