//! The real threads and clocks. The process's CPU time is compared, so this is its only test.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use reckon_insight::{Insight, InsightOptions, Outcome, SqlInfo};
use reckon_meter::{process_cpu_ns, thread_cpu_ns};
use reckon_peers::Alone;
use reckon_sql::Dialect;
use reckon_store::MemoryStore;
use reckon_types::{TimeZone, Value};

/// The sum of `column` over the rows with this `DIGEST_TEXT`, or over all rows.
fn sum(insight: &Insight, table: &str, column: &str, text: Option<&str>) -> u64 {
    let (_, table) = insight.tables().into_iter().find(|(_, it)| it.name() == table).unwrap();
    let position = |name| table.columns().iter().position(|(it, _)| it == name).unwrap();
    let batches = table.read(&[position(column), position("DIGEST_TEXT")], &TimeZone::UTC).unwrap();
    let rows = batches.flat_map(|batch| (0..batch.len()).map(move |at| batch.row(at)));
    let rows = rows.filter(|row| text.is_none_or(|text| row[1] == Value::from(text)));
    rows.map(|row| row[0].as_integer().unwrap() as u64).sum()
}

/// Runs statements on one short-lived connection. Returns the CPU time of their ledgers.
fn client(insight: &Insight, text: &str, count: usize, work: impl Fn()) -> u64 {
    let connection = insight.connect("127.0.0.1:1".into(), Box::new(|| ()));
    let sql = Arc::new(SqlInfo::new(text.as_bytes(), &Dialect::default(), "Select"));
    let execute = |_| {
        let mut running = connection.start_statement();
        running.set_sql(Arc::clone(&sql));
        running.set_plan(None, false);
        work();
        running.finish(Outcome::default()).totals.cpu_ns
    };
    (0..count).map(execute).sum()
}

#[test]
fn a_mixed_load_adds_up_to_the_process_and_is_stored_at_the_stop() {
    let store = Arc::new(MemoryStore::new());
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let slow_log = folder.path().join("slow.log");
        Insight::start(InsightOptions {
            store: store.clone(),
            peers: Alone::named(""),
            profiler: None,
            slow_log,
        })
        .unwrap()
    };
    let insight = start();
    let before_ns = process_cpu_ns();
    let until_it_shows = || {
        let give_up = Instant::now() + Duration::from_secs(60);
        while sum(&insight, "TOP_SQL", "CPU_NS", Some("select `heavy`")) < 500_000_000 {
            assert!(Instant::now() < give_up, "the running statement never showed");
            let end_ns = thread_cpu_ns() + 10_000_000;
            while thread_cpu_ns() < end_ns {}
        }
    };
    let (heavy_ns, light_ns) = thread::scope(|scope| {
        let heavy = scope.spawn(|| client(&insight, "SELECT heavy", 1, until_it_shows));
        let light =
            |_| scope.spawn(|| client(&insight, "SELECT light", 2000, || ())).join().unwrap();
        let light_ns: u64 = (0..50).map(light).sum();
        (heavy.join().unwrap(), light_ns)
    });
    insight.stop();
    let spent_ns = process_cpu_ns() - before_ns;

    for (insight, table) in [(insight, "TOP_SQL"), (start(), "TOP_SQL_HISTORY")] {
        let cpu_ns = |text| sum(&insight, table, "CPU_NS", text);
        assert_eq!(cpu_ns(Some("select `heavy`")), heavy_ns);
        assert_eq!(cpu_ns(Some("select `light`")), light_ns);
        assert_eq!(sum(&insight, table, "EXEC_COUNT", None), 100_001);
        let all_ns = cpu_ns(None);
        let unattributed_ns = cpu_ns(Some("unattributed"));
        println!("{table}: {all_ns} ns of {spent_ns}, {unattributed_ns} unattributed");
        assert!(all_ns.abs_diff(spent_ns) < spent_ns / 100 * 3);
        assert!(unattributed_ns < spent_ns / 100 * 5);
    }
}
