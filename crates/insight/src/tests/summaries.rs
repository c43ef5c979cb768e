use super::*;

#[test]
fn a_summary_is_current_at_once_and_equals_the_ledgers() {
    let server = Server::new();
    let connections = [server.connect(), server.connect()];
    let execute = |number: u64| {
        let mut running = connections[number as usize % 2].start_statement();
        running.set_sql(sql(&format!("SELECT a FROM t WHERE b = {number}")));
        running.set_plan(plan("scan"), number > 0);
        running.set_warnings(2);
        read_keys(&running, number);
        running.finish(Outcome { failed: number < 3, result_rows: number, ..Outcome::default() })
    };
    let reports: Vec<_> = (0..1000).map(execute).collect();
    let cpu_ns: u64 = reports.iter().map(|report| report.totals.cpu_ns).sum();
    let mut latencies: Vec<_> =
        reports.iter().map(|report| report.wall.as_nanos() as u64).collect();
    latencies.sort();
    let latency_ns: u64 = latencies.iter().sum();

    let summary = server.read("STATEMENTS_SUMMARY");
    summary.assert_one(&[
        ("SUMMARY_END_TIME", &"2030-01-01 00:30:00"),
        ("STMT_TYPE", &"Select"),
        ("QUERY_SAMPLE_TEXT", &"SELECT a FROM t WHERE b = 0"),
        ("TABLE_NAMES", &"shop.t"),
        ("INDEX_NAMES", &"NULL"),
        ("EXEC_COUNT", &1000),
        ("SUM_ERRORS", &3),
        ("SUM_CPU_TIME", &cpu_ns),
        ("SUM_LATENCY", &latency_ns),
        ("MIN_LATENCY", &latencies[0]),
        ("MAX_LATENCY", &latencies[999]),
        ("AVG_PROCESSED_KEYS", &499),
        ("MAX_PROCESSED_KEYS", &999),
        ("AVG_SKIPPED_KEYS", &999),
        ("MAX_SKIPPED_KEYS", &1998),
        ("AVG_RESULT_ROWS", &499.5),
        ("PLAN_CACHE_HITS", &999),
    ]);
    assert!(summary.sum("P95_LATENCY").abs_diff(latencies[949]) <= latencies[949] / 100);
    server.read("events_statements_summary_by_digest").assert_one(&[
        ("COUNT_STAR", &1000),
        ("SUM_TIMER_WAIT", &(latency_ns * 1000)),
        ("SUM_ROWS_EXAMINED", &499_500),
        ("SUM_WARNINGS", &2000),
    ]);
    let [("Select", totals)] = &server.insight.totals_by_kind()[..] else { panic!("one kind") };
    assert_eq!((totals.cpu_ns, totals.latency_counts.iter().sum()), (cpu_ns, 1000));
}

#[test]
fn windows_turn_over_while_the_table_by_digest_keeps_counting() {
    let mut server = Server::new();
    let connection = server.connect();
    let select = sql("SELECT 1");
    for _ in 0..60 {
        for name in ["seek", "scan"] {
            start(&connection, &select, plan(name)).finish(Outcome::default());
        }
        assert_eq!(server.read("STATEMENTS_SUMMARY").numbers("EXEC_COUNT"), [1, 1]);
        server.collect(1800);
    }
    assert_eq!(server.read("STATEMENTS_SUMMARY").len(), 0);
    let history = server.read("STATEMENTS_SUMMARY_HISTORY");
    assert_eq!(
        (history.len(), history.texts("SUMMARY_BEGIN_TIME")[0]),
        (96, "2030-01-01 06:00:00")
    );
    server.read("events_statements_summary_by_digest").assert_one(&[("COUNT_STAR", &120)]);
}

#[test]
fn texts_are_masked_and_cut_but_the_digest_covers_everything() {
    let account = sql("CREATE USER u IDENTIFIED BY 'hunter2'");
    assert!(account.sample.starts_with("CREATE USER u"));
    assert!(!format!("{account:?}").contains("hunter2"));
    let [a, b] = ["a", "b"].map(|last| sql(&format!("SELECT {} {last}", "`€`,".repeat(2000))));
    assert_eq!((&a.sample, &a.normalized), (&b.sample, &b.normalized));
    assert!(a.sample.len() <= 4096 && a.sample.ends_with("...") && !a.sample.contains('\u{FFFD}'));
    assert_ne!(a.digest, b.digest);
}
