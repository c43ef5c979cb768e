//! Window functions, against frames that are found afresh for every row.

use reckon_expr::{BindOptions, Expr};
use reckon_operators::{Bound, Frame, Step, Units, Window, WindowCall};
use reckon_types::Value;

use crate::aggregate::{functions, reference};
use crate::harness::*;

/// A frame's edge as a distance from the current row. Negative ones precede it.
const UNBOUNDED: i64 = 1_000_000;

pub(crate) fn frame(units: Units, start: i64, end: i64) -> Frame {
    let bound = |distance: i64| match distance {
        UNBOUNDED => Bound::UnboundedFollowing,
        _ if distance == -UNBOUNDED => Bound::UnboundedPreceding,
        ..0 => Bound::Preceding(int(-distance)),
        0 => Bound::CurrentRow,
        1.. => Bound::Following(int(distance)),
    };
    Frame { units, start: bound(start), end: bound(end) }
}

/// Runs `calls` with and without partitions, and compares each row's results with what
/// `expected` makes of its partition and its place there.
fn check(
    table: &Table,
    descending: bool,
    frame: Option<Frame>,
    calls: &[(&str, Vec<Expr>)],
    expected: impl Fn(&[Row], usize) -> Row,
) {
    for partition in [&[][..], &[TEXT]] {
        let partition_order: Vec<_> = partition.iter().map(|&at| (at, false)).collect();
        let input = table.sorted(&[&partition_order[..], &[(INT, descending)]].concat());
        let order_by = table.keys(&[(INT, descending)]);
        let bound = calls.iter().map(|(name, args)| {
            WindowCall::new(name, args.clone(), frame.clone(), &order_by, &BindOptions::default())
        });
        let bound = bound.map(Result::unwrap).collect();
        let window = Window { partition_by: table.columns(partition), order_by, calls: bound };
        let output = input.run(&Step::Window(window)).rows;
        assert_eq!(output.len(), input.rows.len());

        let partitions = input.rows.chunk_by(|a, b| table.compare(a, b, &partition_order).is_eq());
        let places = partitions.flat_map(|rows| (0..rows.len()).map(move |at| (rows, at)));
        for (row, (rows, at)) in output.iter().zip(places) {
            let (passed, results) = row.split_at(table.types.len());
            assert_eq!(passed, rows[at]);
            let expected = expected(rows, at);
            assert_eq!(results.len(), expected.len());
            for ((name, _), (result, expected)) in calls.iter().zip(results.iter().zip(&expected)) {
                assert_close(result, expected, name);
            }
        }
    }
}

#[test]
fn ranks_and_neighbours() {
    for table in [0, 1, 100].map(Table::random) {
        let ranks = ["ROW_NUMBER", "RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST"];
        let mut calls = ranks.map(|name| (name, Vec::new())).to_vec();
        calls.push(("NTILE", vec![int(7)]));
        calls.push(("LAG", table.columns(&[TEXT])));
        calls.push(("LEAD", vec![table.column(ID), int(3), table.column(SMALL)]));
        calls.push(("LAST_VALUE", table.columns(&[ID])));
        check(&table, false, None, &calls, |rows, at| {
            let is_peer = |row: &Row| row[INT] == rows[at][INT];
            let first = rows.iter().position(is_peer).unwrap();
            let last = rows.iter().rposition(is_peer).unwrap();
            let mut tiles: Vec<_> = (0..rows.len() as u64).map(|row| row % 7 + 1).collect();
            tiles.sort();
            vec![
                Value::UInt(at as u64 + 1),
                Value::UInt(first as u64 + 1),
                Value::UInt(rows[..=at].chunk_by(|a, b| a[INT] == b[INT]).count() as u64),
                Value::Double(first as f64 / (rows.len() - 1).max(1) as f64),
                Value::Double((last + 1) as f64 / rows.len() as f64),
                Value::UInt(tiles[at]),
                at.checked_sub(1).map_or(Value::Null, |before| rows[before][TEXT].clone()),
                rows.get(at + 3).map_or(&rows[at][SMALL], |later| &later[ID]).clone(),
                rows[last][ID].clone(),
            ]
        });
    }
}

#[test]
fn functions_over_frames() {
    let table = Table::random(60);
    let mut calls: Vec<_> = functions().map(|(name, at)| (name, table.columns(&[at]))).collect();
    calls.extend(["FIRST_VALUE", "LAST_VALUE"].map(|name| (name, table.columns(&[ID]))));
    calls.push(("NTH_VALUE", vec![table.column(ID), int(3)]));
    let unbounded = [(-UNBOUNDED, 0), (-UNBOUNDED, UNBOUNDED), (-UNBOUNDED, -2), (1, UNBOUNDED)];
    let bounded = [(0, 0), (-2, 1), (-25, 15), (2, 5), (-1, -3)];
    for (start, end) in unbounded.into_iter().chain(bounded) {
        for (units, descending) in
            [(Units::Rows, false), (Units::Range, false), (Units::Range, true)]
        {
            check(&table, descending, Some(frame(units, start, end)), &calls, |rows, at| {
                let place = |row: usize| match units {
                    Units::Rows => row as i64,
                    // NULL is further from any number than a bounded frame reaches.
                    _ => {
                        let key = rows[row][INT].as_integer().unwrap_or(-1000) as i64;
                        if descending { -key } else { key }
                    }
                };
                let is_null = units == Units::Range && rows[at][INT].is_null();
                let edge = |edge: i64| if is_null && edge.abs() < UNBOUNDED { 0 } else { edge };
                let reach = place(at) + edge(start)..=place(at) + edge(end);
                let within = (0..rows.len()).filter(|&row| reach.contains(&place(row)));
                let framed: Vec<_> = within.map(|row| rows[row].clone()).collect();
                let picked = [framed.first(), framed.last(), framed.get(2)];
                functions()
                    .map(|(name, column)| reference(name, &framed, column))
                    .chain(picked.map(|row| row.map_or(Value::Null, |row| row[ID].clone())))
                    .collect()
            });
        }
    }
}
