use reckon_meter::Ledger;

use super::*;
use crate::keep::summary::MAX_ENTRIES;

const MIB: u64 = 1 << 20;

fn allocated_bytes() -> u64 {
    Ledger::server().totals().mem_bytes
}

#[test]
fn a_million_digests_leave_memory_bounded_and_totals_true() {
    let mut server = Server::new();
    let connection = server.connect();
    let before = allocated_bytes();
    let mut cpu_ns = 0;
    let mut most = 0;
    for number in 1..=1_000_000 {
        cpu_ns += run(&connection, &numbered_sql(number, "select ?")).totals.cpu_ns;
        if number % 100_000 == 0 {
            most = most.max(allocated_bytes().saturating_sub(before));
            server.tick();
        }
    }
    assert!(most < 16 * MIB, "{most} bytes");
    for table in ["TOP_SQL", "TOP_SQL_HISTORY"] {
        let rows = server.read(table);
        assert_eq!((rows.sum("EXEC_COUNT"), rows.statements_sum("CPU_NS")), (1_000_000, cpu_ns));
    }
    let summary = server.read("STATEMENTS_SUMMARY");
    assert_eq!((summary.sum("EXEC_COUNT"), summary.sum("SUM_CPU_TIME")), (1_000_000, cpu_ns));
    assert!(summary.len() <= MAX_ENTRIES + 1);
    assert_eq!(summary.with("DIGEST", "NULL").len(), 1);
    assert_eq!(summary.with("DIGEST", numbered_sql(1_000_000, "").digest).len(), 1);
}

#[test]
fn a_stalled_reporter_leaves_memory_bounded_and_totals_true() {
    let mut server = Server::new();
    let connection = server.connect();
    let statements: Vec<_> =
        (0..50).map(|number| numbered_sql(number, &"x".repeat(4000))).collect();
    let mut cpu_ns = 0;
    let mut when_full = 0;
    for second in 0..400 {
        cpu_ns += statements.iter().map(|sql| run(&connection, sql).totals.cpu_ns).sum::<u64>();
        server.collect(1);
        if second == 20 {
            when_full = allocated_bytes();
        }
    }
    // Queueing those seconds would have taken 76 MB.
    let growth = allocated_bytes().saturating_sub(when_full);
    assert!(growth < 4 * MIB, "{growth} bytes");
    server.report();
    server.tick();
    let rows = server.read("TOP_SQL");
    assert_eq!(rows.statements_sum("CPU_NS"), cpu_ns);
    assert_eq!(rows.with("KIND", "statement").sum("EXEC_COUNT"), 8 * 50);
    assert_eq!(rows.with("KIND", "others").sum("EXEC_COUNT"), 392 * 50);
}

#[test]
fn the_longest_texts_leave_memory_bounded_and_totals_true() {
    let mut server = Server::new();
    let connection = server.connect();
    let before = allocated_bytes();
    let long = "x".repeat(20_000);
    let plan = plan(&long);
    for number in 1..=40_000 {
        start(&connection, &numbered_sql(number, &long), plan.clone()).finish(Outcome::default());
        if number % 100 == 0 {
            server.tick();
        }
    }
    // The seconds' digest texts alone would take 156 MiB.
    let growth = allocated_bytes() - before;
    assert!(growth < 90 * MIB, "{growth} bytes");
    let rows = server.read("TOP_SQL");
    assert_eq!(rows.sum("EXEC_COUNT"), 40_000);
    let statements = rows.with("KIND", "statement");
    assert_eq!(statements.with("TIME", "2030-01-01 00:00:00").len(), 0);
    assert_eq!(statements.with("TIME", "2030-01-01 00:06:39").len(), 100);
    assert_eq!(statements.texts("DIGEST_TEXT")[0].len(), 4096);
}

#[test]
fn a_session_is_left_with_none_of_the_memory_that_views_keep() {
    let mut server = Server::new();
    let connection = server.connect();
    for number in 0..200 {
        let mut running = connection.start_statement();
        running.set_sql(numbered_sql(number, &"x".repeat(1000)));
        running.set_plan(plan("scan"), false);
        connection.set_schema(Some(&number.to_string()));
        server.insight.counters();
        running.finish(Outcome { slow_threshold: Duration::ZERO, ..Outcome::default() });
        server.tick();
    }
    assert_eq!(connection.ledger().totals().mem_bytes, 0);
    assert!(connection.ledger().totals().mem_peak_bytes >= 2000);
}

#[test]
fn a_label_in_use_outlasts_any_number_of_others() {
    let server = Server::new();
    let patient = server.connect();
    let busy = server.connect();
    let resolve = |label| server.insight.recorder.records.labels.lock().resolve(label);
    let long = start(&patient, &sql("SELECT 1"), plan("dual"));
    let first_label = start(&busy, &numbered_sql(1, ""), None).ledger().label();
    assert_eq!(resolve(first_label).unwrap().len(), 1);
    for number in 2..30_000 {
        run(&busy, &numbered_sql(number, ""));
    }
    assert_eq!(resolve(first_label), None);
    let digests = [("sql_digest", sql("SELECT 2").digest), ("plan_digest", Digest::of(b"dual"))];
    assert_eq!(resolve(long.ledger().label()).unwrap(), digests.map(|(k, v)| (k, v.to_string())));
}
