use reckon_stats::{Collector, Measures, Options, SampleSize, Subject, Survey};
use reckon_types::{DataType, Value};

use crate::{analyze, feed, finish, index, key_of, seeded, survey, table};

const SMALL_SAMPLE: Options = Options { buckets: 16, top_values: 4, sample: SampleSize::Rows(500) };

#[test]
fn the_result_does_not_depend_on_how_rows_are_divided_or_merged() {
    let mut rng = seeded();
    let mut table = table(&[DataType::INT, DataType::INT, DataType::varchar(20)]);
    table.indexes.push(index(7, &[1, 2], false));
    let row = |_| {
        let text = rng.bool().then(|| format!("v{}", rng.u32(..300)));
        vec![rng.i32(..40_000).into(), rng.i32(0..90).into(), text.into()]
    };
    let rows: Vec<Vec<Value>> = (0..24_000).map(row).collect();
    // The first quota leaves the sample to the options, and the second cuts it by size.
    for (options, quota) in [(SMALL_SAMPLE, 1 << 30), (Options::default(), 1 << 20)] {
        let survey = survey(&table, options, quota);
        let mut whole = Collector::new(survey.clone());
        feed(&mut whole, &table, 0, &rows);
        let expected = finish(whole);
        assert_eq!(expected.1.is_empty(), quota == 1 << 30);

        for _ in 0..3 {
            let (mut parts, mut first) = (vec![Collector::new(survey.clone())], 0);
            while first < rows.len() {
                let end = rows.len().min(first + rng.usize(..3000));
                let cutoff = parts[rng.usize(..parts.len())].cutoff();
                let mut part = Collector::with_cutoff(survey.clone(), cutoff);
                feed(&mut part, &table, first, &rows[first..end]);
                parts.push(part);
                first = end;
            }
            while parts.len() > 1 {
                rng.shuffle(&mut parts);
                let part = parts.pop().unwrap();
                parts[0].merge(part, &|| Ok(())).unwrap();
            }
            assert!(finish(parts.remove(0)) == expected);
        }
    }
}

#[test]
fn distinct_counts_are_exact_to_ten_thousand_and_within_two_percent_above() {
    let (table, base) = (table(&[DataType::BIGINT]), seeded().i64(..1 << 60));
    for distinct in [0, 1, 9_999, 10_000, 10_001, 30_000, 170_000, 400_000] {
        let values = (0..distinct).chain(0..distinct / 4);
        let rows: Vec<_> = values.map(|value| vec![Value::Int(base + value)]).collect();
        let stats = analyze(&table, SMALL_SAMPLE, &rows);
        let counted = stats.get(&table, Subject::Column(1)).unwrap().measures().distinct as i64;
        let allowed = if distinct <= 10_000 { 0 } else { distinct / 50 };
        assert!((counted - distinct).abs() <= allowed, "{counted} for {distinct}");
    }
}

#[test]
fn a_unique_column_has_as_many_values_as_rows_whether_or_not_it_is_declared() {
    let mut table = table(&[DataType::INT, DataType::INT]);
    table.indexes.push(index(7, &[0], true));
    let rows: Vec<_> = (0..50_000).map(|n| vec![n.into(), (-3 * n).into()]).collect();
    let stats = analyze(&table, SMALL_SAMPLE, &rows);
    let figures: Vec<_> =
        stats.current(&table).map(|it| (it.measures().distinct, it.correlation)).collect();
    assert_eq!(figures, [(50_000, 1.0), (50_000, -1.0), (50_000, 1.0)]);
}

#[test]
fn every_index_prefix_is_measured_under_the_collation() {
    let mut table = table(&[DataType::varchar(9), DataType::Double]);
    table.indexes.push(index(7, &[0, 1], false));
    let rows = [
        (Some("é"), Some(0.0)),
        (Some("E"), Some(-0.0)),
        (Some("e"), Some(1.5)),
        (Some("xyz"), None),
        (None, Some(2.0)),
    ];
    let rows: Vec<_> = rows.into_iter().map(|(a, b)| vec![a.into(), b.into()]).collect();
    let stats = analyze(&table, Options::default(), &rows);
    let index = stats.get(&table, Subject::Index(7)).unwrap();
    let expected = [
        Measures { nulls: 1, bytes: 7, distinct: 2 },
        Measures { nulls: 2, bytes: 39, distinct: 2 },
    ];
    assert_eq!(index.prefixes, expected);
    let top: Vec<_> = index.top.iter().map(|top| (top.text.as_str(), top.rows)).collect();
    assert_eq!(top, [("(NULL, 2)", 1), ("(é, 0)", 2), ("(e, 1.5)", 1), ("(xyz, NULL)", 1)]);
}

#[test]
fn wide_values_are_cut_and_still_told_apart() {
    let table = table(&[DataType::TEXT]);
    let wide = |n: usize| Value::from(format!("{}{n}", "é".repeat(1000)));
    let rows: Vec<_> = (0..200).map(|n| vec![wide(n.max(99))]).collect();
    let stats = analyze(&table, Options::default(), &rows);
    let column = stats.get(&table, Subject::Column(1)).unwrap();
    assert_eq!(column.measures().distinct, 101);
    assert_eq!(column.top[0].text, "é".repeat(40));
    assert_eq!(column.share_equal(&key_of(&wide(99), &DataType::TEXT), 1), 0.5);
    assert_eq!(column.share_equal(&key_of(&wide(150), &DataType::TEXT), 1), 0.005);
    assert!(stats.to_bytes().unwrap().len() < 101 * 600);
}

#[test]
fn the_options_bound_buckets_top_values_and_the_sample() {
    let table = table(&[DataType::INT]);
    let rows: Vec<_> = (0..20_000).map(|n: i32| vec![n.isqrt().into()]).collect();
    for sample in [SampleSize::Rows(5_000), SampleSize::Rate(0.25), SampleSize::Rate(1.0)] {
        let stats = analyze(&table, Options { buckets: 7, top_values: 3, sample }, &rows);
        let column = stats.get(&table, Subject::Column(1)).unwrap();
        assert_eq!((column.buckets.len(), column.top.len()), (7, 3));
        let counted =
            column.buckets[6].rows_through + column.top.iter().map(|top| top.rows).sum::<u64>();
        assert!(counted.abs_diff(20_000) <= 2, "{counted}");
    }
}

#[test]
fn a_quota_that_holds_nothing_is_refused_and_other_surveys_do_not_merge() {
    let table = table(&[DataType::INT]);
    let refused = Survey::new(&table, &[Subject::Column(1)], SMALL_SAMPLE, 1000, 4);
    assert_eq!(refused.err().map(|error| error.code()), Some(8175));
    let collector = || Collector::new(survey(&table, SMALL_SAMPLE, 1 << 30));
    assert!(collector().merge(collector(), &|| Ok(())).is_err());
}
