//! Grouping and the aggregate functions.

use reckon_expr::BindOptions;
use reckon_operators::{AggregateCall, Step};
use reckon_types::{Collation, DataType, Decimal, Value, convert};

use crate::harness::*;

const KEYS: &[&[usize]] = &[&[], &[INT], &[UINT], &[TEXT], &[DOUBLE], &[SMALL, TEXT], &[DECIMAL]];

/// Each function with the columns that it is tried on.
const FUNCTIONS: &[(&[&str], &[usize])] = &[
    (&["COUNT", "MIN", "MAX"], &[INT, UINT, DECIMAL, DOUBLE, TEXT]),
    (&["SUM", "AVG"], &[INT, UINT, DECIMAL, DOUBLE]),
    (&["BIT_AND", "BIT_OR", "BIT_XOR"], &[INT, UINT]),
    (&["VAR_POP", "VAR_SAMP", "STDDEV_POP", "STDDEV_SAMP"], &[DECIMAL]),
];

pub(crate) fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    FUNCTIONS.iter().flat_map(|(names, columns)| {
        names.iter().flat_map(move |name| columns.iter().map(move |column| (*name, *column)))
    })
}

/// The aggregate by its definition.
pub(crate) fn reference(name: &str, rows: &[Row], column: usize) -> Value {
    let values: Vec<_> = rows.iter().map(|row| &row[column]).filter(|v| !v.is_null()).collect();
    let (all, count) = (values.iter().copied(), values.len() as i64);
    let doubles = || all.clone().map(|value| convert::to_double(value, &DataType::Double).0);
    let bits = all.clone().map(|value| value.as_integer().unwrap() as u64);
    let exact_sum = || {
        let decimals = all.clone().map(|value| convert::to_decimal(value, &DataType::BIGINT).0);
        decimals.fold(Decimal::ZERO, |sum, number| sum.checked_add(number).unwrap())
    };
    let mean = || doubles().sum::<f64>() / count as f64;
    match name {
        "COUNT" => count.into(),
        "BIT_AND" => bits.fold(u64::MAX, |a, b| a & b).into(),
        "BIT_OR" => bits.fold(0, |a, b| a | b).into(),
        "BIT_XOR" => bits.fold(0, |a, b| a ^ b).into(),
        _ if count <= i64::from(name.ends_with("SAMP")) => Value::Null,
        "MIN" => all.min_by(|a, b| a.compare(b, Collation::DEFAULT)).unwrap().clone(),
        "MAX" => all.min_by(|a, b| b.compare(a, Collation::DEFAULT)).unwrap().clone(),
        "SUM" if column == DOUBLE => doubles().sum::<f64>().into(),
        "AVG" if column == DOUBLE => mean().into(),
        "SUM" => exact_sum().into(),
        "AVG" => exact_sum().checked_div(count.into(), 4).unwrap().into(),
        _ => {
            let mean = mean();
            let squares: f64 = doubles().map(|number| (number - mean).powi(2)).sum();
            let variance = squares / (count - i64::from(name.ends_with("SAMP"))) as f64;
            Value::Double(if name.starts_with("STD") { variance.sqrt() } else { variance })
        }
    }
}

/// In the order in which they are first seen.
fn groups(table: &Table, keys: &[usize]) -> Vec<Vec<Row>> {
    let order: Vec<_> = keys.iter().map(|&at| (at, false)).collect();
    let mut groups: Vec<Vec<Row>> = Vec::new();
    for row in &table.rows {
        match groups.iter_mut().find(|group| table.compare(&group[0], row, &order).is_eq()) {
            Some(group) => group.push(row.clone()),
            None => groups.push(vec![row.clone()]),
        }
    }
    if keys.is_empty() && groups.is_empty() { vec![Vec::new()] } else { groups }
}

fn every_call(table: &Table) -> Vec<AggregateCall> {
    let calls = functions().map(|(name, column)| table.call(name, &[column], false));
    let others = [table.call("COUNT", &[], false), AggregateCall::any_value(table.column(TEXT))];
    calls.chain(others).collect()
}

#[track_caller]
fn assert_rows(actual: &[Row], expected: &[Row]) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert_eq!(actual.len(), expected.len());
        for at in 0..actual.len() {
            assert_close(&actual[at], &expected[at], &format!("column {at}"));
        }
    }
}

#[test]
fn every_function_matches_its_definition() {
    for table in [0, 1, 150].map(Table::random) {
        for keys in KEYS {
            let expected = groups(&table, keys).into_iter().map(|group| {
                let mut row: Row = keys.iter().map(|&at| group[0][at].clone()).collect();
                row.extend(functions().map(|(name, column)| reference(name, &group, column)));
                row.push((group.len() as i64).into());
                row.push(group.first().map_or(Value::Null, |first| first[TEXT].clone()));
                row
            });
            let output = table.run(&Step::Aggregate(table.grouped(keys, every_call(&table))));
            assert_rows(&output.rows, &expected.collect::<Vec<_>>());
        }
    }
}

#[test]
fn partial_then_final_equals_complete() {
    for table in [0, 150].map(Table::random) {
        for keys in KEYS {
            let complete = table.grouped(keys, every_call(&table));
            let (partial, merge) = complete.split().unwrap();
            let partial = Step::Aggregate(partial);
            let mut states = table.with_rows(Vec::new()).run(&partial);
            let of_nothing = states.rows.clone();
            for page in table.rows.chunks(23) {
                states.rows.extend(table.with_rows(page.to_vec()).run(&partial).rows);
                states.rows.extend(of_nothing.clone());
            }
            let merged = states.run(&Step::Aggregate(merge));
            let expected = table.run(&Step::Aggregate(complete));
            assert_eq!(merged.types, expected.types);
            assert_rows(&merged.rows, &expected.rows);
        }
    }
}

#[test]
fn without_calls_it_is_distinct() {
    let table = Table::random(200);
    for keys in &KEYS[1..] {
        let key = |group: &Vec<Row>| keys.iter().map(|&at| group[0][at].clone()).collect();
        let expected: Vec<Row> = groups(&table, keys).iter().map(key).collect();
        assert_eq!(table.run(&Step::Aggregate(table.grouped(keys, Vec::new()))).rows, expected);
    }
}

#[test]
fn distinct_arguments_count_once_in_each_group() {
    let table = Table::random(200);
    for keys in [&[][..], &[SMALL]] {
        for (name, args) in [
            ("COUNT", &[TEXT][..]),
            ("COUNT", &[UINT, TEXT]),
            ("SUM", &[INT]),
            ("SUM", &[DOUBLE]),
            ("AVG", &[DECIMAL]),
        ] {
            let aggregation = table.grouped(keys, vec![table.call(name, args, true)]);
            assert_eq!(aggregation.split(), None);
            let expected = groups(&table, keys).into_iter().map(|mut group| {
                group.retain(|row| args.iter().all(|&at| !row[at].is_null()));
                let firsts =
                    groups(&table.with_rows(group), args).into_iter().map(|g| g[0].clone());
                reference(name, &firsts.collect::<Vec<_>>(), args[0])
            });
            let output = table.run(&Step::Aggregate(aggregation)).rows;
            let results: Row = output.iter().map(|row| row[keys.len()].clone()).collect();
            assert_eq!(results, expected.collect::<Row>(), "{name}");
        }
    }
}

#[test]
fn group_concat_is_the_start_of_the_joined_values() {
    let table = Table::random(120);
    let order = [(DECIMAL, true), (ID, false)];
    for max_bytes in [4, 37, 10_000] {
        let (args, keys) = (table.columns(&[ID]), table.keys(&order));
        let options = BindOptions::default();
        let call = AggregateCall::group_concat(args, false, keys, "--", max_bytes, &options);
        let expected = groups(&table, &[SMALL]).into_iter().map(|group| {
            let rows = table.with_rows(group).sorted(&order).rows;
            let ids = rows.iter().map(|row| row[ID].as_integer().unwrap().to_string());
            let mut joined = ids.collect::<Vec<_>>().join("--");
            joined.truncate(max_bytes as usize);
            joined
        });
        let output = table.run(&Step::Aggregate(table.grouped(&[SMALL], vec![call.unwrap()])));
        assert_eq!(output.printed(), expected.collect::<Vec<_>>().join(" "));
    }
}

#[test]
fn groups_survive_the_growth_of_a_large_table() {
    let rows = (0..80_000i64).map(|id| vec![(id % 40_000).into(), 0i64.into()]).collect();
    let table = Table { types: vec![DataType::BIGINT; 2], rows };
    for keys in [&[0][..], &[0, 1]] {
        let step = Step::Aggregate(table.grouped(keys, vec![table.call("COUNT", &[], false)]));
        let output = table.run_in(&step, &context(1024)).unwrap().rows;
        let counts = output.iter().map(|row| (row[0].clone(), row[keys.len()].clone()));
        assert!(counts.eq((0..40_000).map(|key| (Value::Int(key), Value::Int(2)))));
    }
}
