//! Estimates against the truth, for predicates that match at least 0.1% of the rows.

use reckon_stats::{Options, Subject};
use reckon_store::{Key, KeyRange};
use reckon_types::{DataType, Value};

use crate::{analyze, index, key_of, table};

const ROWS: usize = 150_000;

fn assert_close(share: f64, rows: usize, what: &str) {
    let ratio = share * ROWS as f64 / rows as f64;
    assert!((1.0 / 1.5..=1.5).contains(&ratio), "{what}: {ratio:.2} times {rows} rows");
}

/// Checks every frequent value, and ranges from 0.1% of the rows to a tenth.
fn check(data_type: DataType, mut draw: impl FnMut(&mut fastrand::Rng) -> Value) {
    // A fixed seed: among thousands of predicates, a sample misjudges one now and then.
    let mut rng = fastrand::Rng::with_seed(1);
    let table = table(std::slice::from_ref(&data_type));
    let rows: Vec<_> = (0..ROWS).map(|_| vec![draw(&mut rng)]).collect();
    let stats = analyze(&table, Options::default(), &rows);
    let column = stats.get(&table, Subject::Column(1)).unwrap();
    let mut keys: Vec<Vec<u8>> = rows.iter().map(|row| key_of(&row[0], &data_type)).collect();
    keys.sort_unstable();

    for run in keys.chunk_by(|a, b| a == b).filter(|run| run.len() >= ROWS / 1000) {
        assert_close(column.share_equal(&run[0], 1), run.len(), &format!("= {:x?}", run[0]));
    }
    for width in [ROWS / 1000, ROWS / 300, ROWS / 10].repeat(300) {
        let first = rng.usize(..ROWS - width);
        let range =
            KeyRange::new(&keys[first][..], Key::from(&keys[first + width][..]).prefix_end());
        let below = |bound: &Key| keys.partition_point(|key| key[..] < bound[..]);
        let rows = below(&range.end) - below(&range.start);
        assert_close(column.share_within(&range), rows, &format!("{range:?}"));
    }
}

fn zipf(rng: &mut fastrand::Rng, values: f64) -> i64 {
    values.powf(rng.f64()) as i64
}

#[test]
fn a_power_law_with_nulls() {
    check(DataType::BIGINT, |rng| (rng.u8(..10) > 0).then(|| zipf(rng, 1e5)).into());
}

#[test]
fn more_frequent_values_than_top_values_and_buckets() {
    check(DataType::BIGINT, |rng| match rng.u8(..10) {
        ..7 => (rng.i64(0..500) * 2_003).into(),
        _ => rng.i64(0..1_000_000).into(),
    });
}

#[test]
fn clusters_with_wide_gaps() {
    check(DataType::BIGINT, |rng| {
        (rng.i64(-200..200).pow(3) * 1_000_000 + rng.i64(0..5_000)).into()
    });
}

#[test]
fn doubles_over_many_magnitudes() {
    check(DataType::Double, |rng| ((rng.f64() - 0.3).powi(7) * 1e9).into());
}

#[test]
fn strings_with_a_common_prefix() {
    check(DataType::varchar(40), |rng| format!("user-{}", zipf(rng, 1e6) * 7919 % 100_003).into());
}

#[test]
fn an_index_knows_that_its_columns_go_together() {
    let mut table = table(&[DataType::INT, DataType::INT, DataType::INT]);
    table.indexes.push(index(7, &[0, 1, 2], false));
    let rows: Vec<_> =
        (0..ROWS as i32).map(|n| vec![(n % 50).into(), (n % 500).into(), n.into()]).collect();
    let stats = analyze(&table, Options::default(), &rows);
    let index = stats.get(&table, Subject::Index(7)).unwrap();
    let key = |values: &[i32]| -> Vec<u8> {
        values.iter().flat_map(|value| key_of(&(*value).into(), &DataType::INT)).collect()
    };
    for n in 0..500 {
        assert_close(index.share_equal(&key(&[n % 50]), 1), ROWS / 50, "one part");
        assert_close(index.share_equal(&key(&[n % 50, n]), 2), ROWS / 500, "two parts");
        assert_close(index.share_equal(&key(&[n % 50, n, n + 70_000]), 3), 1, "three parts");
    }
}
