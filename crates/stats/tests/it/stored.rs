use reckon_stats::{Options, SampleSize, Subject, TableStats};
use reckon_types::DataType;

use crate::{analyze, index, table};

/// Data folders hold these bytes. To change them, add a format.
const GOLDEN: &str = "\
    01030001010280c49fd50c0401002003000000000000f03f00000000000000000109018000000000000001013102\
    01020102013501390109018000000000000005090180000000000000090201020002019e0480c49fd50c04010103\
    02bf0fdb61626cef3f00000000000000000105011c47000001610201010101016201620105011c60000005011c60\
    00000101010207010280c49fd50c0401002003000000000000f03f00000000000000000109018000000000000001\
    0131020102010201350139010901800000000000000509018000000000000009020102";

fn example() -> (reckon_catalog::Table, TableStats) {
    let mut table = table(&[DataType::INT, DataType::varchar(4)]);
    table.indexes.push(index(7, &[0], false));
    let rows = [(1, Some("a")), (1, None), (5, Some("A")), (9, Some("b"))];
    let rows: Vec<_> = rows.into_iter().map(|(a, b)| vec![a.into(), b.into()]).collect();
    let options = Options { buckets: 1, top_values: 1, sample: SampleSize::Rows(10) };
    let stats = analyze(&table, options, &rows);
    (table, stats)
}

#[test]
fn the_stored_form_is_pinned() {
    let (_, stats) = example();
    let bytes = stats.to_bytes().unwrap();
    assert_eq!(hex::encode(&bytes), GOLDEN);
    assert_eq!(TableStats::from_bytes(&bytes).unwrap(), stats);
}

#[test]
fn damage_and_unknown_formats_are_errors() {
    let mut bytes = example().1.to_bytes().unwrap();
    for length in 0..bytes.len() {
        assert_eq!(TableStats::from_bytes(&bytes[..length]).unwrap_err().code(), 1877);
    }
    bytes[0] += 1;
    assert!(TableStats::from_bytes(&bytes).unwrap_err().message().contains("unknown format"));
}

#[test]
fn a_distribution_lasts_as_long_as_its_keys_mean_the_same() {
    let (mut table, stats) = example();
    table.columns[0].data_type = DataType::BIGINT;
    table.columns[1].data_type = DataType::varbinary(4);
    table.indexes.clear();
    let mut newer = TableStats::default();
    newer.inherit(&stats, &table);
    assert_eq!(
        newer.current(&table).map(|it| it.subject).collect::<Vec<_>>(),
        [Subject::Column(1)]
    );
}
