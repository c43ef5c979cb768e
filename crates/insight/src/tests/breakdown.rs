//! Sums over a range, against the tables' rows.

use std::ops::Range;

use super::*;
use crate::identity::{Client, Digests, Series};
use crate::keep::costs::{Interval, Subject};
use crate::{Breakdown, Cost, Dimension, Label, Metric, Selection};

fn select(seconds: Range<i64>, dimension: Dimension) -> Selection {
    let seconds = START_SECOND + seconds.start..START_SECOND + seconds.end;
    Selection { seconds, dimension, metric: Metric::Keys, ..Selection::default() }
}

/// The name and the keys of each part that is a statement's.
fn keys(breakdown: &Breakdown) -> Vec<(&str, u64)> {
    let statements = breakdown.parts.iter().filter_map(|part| match &part.label {
        Label::Statement { name, .. } => Some((name.as_str(), part.cost.processed_keys)),
        _ => None,
    });
    statements.collect()
}

fn read(connection: &Connection, sql: &Arc<SqlInfo>, plan_text: &str, keys: u64) {
    let running = start(connection, sql, plan(plan_text));
    read_keys(&running, keys);
    running.finish(Outcome::default());
}

fn subject(number: u64, text: &str) -> Subject {
    let digests = Digests::of(&numbered_sql(number, ""), None);
    Subject::Statement(Series::new(digests, &Client::new("app", Some("shop"), "default"), text))
}

#[test]
fn each_dimension_filter_and_range_gives_its_own_sums() {
    let mut server = Server::new();
    let connection = server.connect();
    let a = numbered_sql(1, "a");
    let b = numbered_sql(2, "b");
    read(&connection, &a, "scan", 1);
    server.tick();
    read(&connection, &a, "seek", 20);
    connection.set_user("ann");
    connection.set_schema(None);
    read(&connection, &b, "scan", 300);
    server.tick();

    let sums = |selection| server.insight.breakdown(&selection).unwrap();
    let all = sums(select(0..9, Dimension::Statement));
    assert_eq!((all.table, all.to - all.from, all.step_seconds), ("TOP_SQL", 2, 1));
    assert_eq!(keys(&all), [("b", 300), ("a", 21)]);
    assert_eq!(all.parts[1].points, Some(vec![1.0, 20.0]));
    let cpu_ns: u64 = all.parts.iter().map(|part| part.cost.cpu_ns).sum();
    assert_eq!(cpu_ns, server.read("TOP_SQL").sum("CPU_NS"));

    assert_eq!(keys(&sums(select(0..1, Dimension::Statement))), [("a", 1)]);
    assert_eq!(keys(&sums(select(0..2, Dimension::Plan))), [("b", 300), ("a", 20), ("a", 1)]);
    assert_eq!(keys(&sums(select(0..2, Dimension::User))), [("ann", 300), ("root", 21)]);
    assert_eq!(keys(&sums(select(0..2, Dimension::Schema))), [("", 300), ("shop", 21)]);
    assert_eq!(keys(&sums(select(0..2, Dimension::Group))), [("default", 321)]);
    let anns = sums(Selection { user: Some("ann".into()), ..select(0..2, Dimension::Statement) });
    assert_eq!((keys(&anns), anns.parts.len()), (vec![("b", 300)], 1));
    let one = sums(Selection { sql_digest: Some(a.digest), ..select(0..2, Dimension::User) });
    assert_eq!(keys(&one), [("root", 21)]);
    for seconds in [i64::MIN..i64::MAX, Range { start: i64::MAX, end: i64::MIN }] {
        let wild = sums(Selection { seconds, ..Selection::default() });
        assert!(wild.from < wild.to && (wild.to - wild.from) / wild.step_seconds <= 151);
    }
}

#[test]
fn minutes_serve_after_a_restart_and_beyond_the_hour() {
    let mut server = Server::new();
    let a = numbered_sql(1, "a");
    read(&server.connect(), &a, "scan", 7);
    server.collect(120);
    server.restart();
    read(&server.connect(), &a, "scan", 30);
    server.tick();
    let sums = |server: &Server, seconds| {
        let sums = server.insight.breakdown(&select(seconds, Dimension::Statement)).unwrap();
        (sums.table, keys(&sums)[0].1)
    };
    assert_eq!(sums(&server, 100..200), ("TOP_SQL", 30));
    assert_eq!(sums(&server, 10..200), ("TOP_SQL_HISTORY", 37));
    server.collect(7200);
    server.report();
    assert_eq!(sums(&server, 120..200), ("TOP_SQL_HISTORY", 30));
    assert_eq!(server.read("TOP_SQL_HISTORY").sum("PROCESSED_KEYS"), 37);
}

#[test]
fn a_flood_of_statements_keeps_the_sums_and_a_late_costly_one() {
    let mut server = Server::new();
    for minute in 0..120 {
        let rows = (minute * 100..minute * 100 + 100).map(|number| {
            let processed_keys = if number == 11_999 { 1000 } else { 1 };
            (subject(number, &number.to_string()), Cost { processed_keys, ..Cost::default() })
        });
        let start_second = START_SECOND + minute as i64 * 60;
        server.insight.collector.reporter.file(Interval { start_second, rows: rows.collect() });
    }
    server.collect(7200);
    let sums = server.insight.breakdown(&select(0..7200, Dimension::Statement)).unwrap();
    assert_eq!((keys(&sums).len(), keys(&sums)[0]), (100, ("11999", 1000)));
    let listed: u64 = sums.parts.iter().map(|part| part.cost.processed_keys).sum();
    let charted: f64 = sums.parts.iter().flat_map(|part| part.points.iter().flatten()).sum();
    assert_eq!((listed, charted), (12_999, 12_999.0));
}
