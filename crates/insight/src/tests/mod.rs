//! Tests of the whole crate, through its views. They have a calendar of their own, and do the work
//! of the collector's and the reporter's threads when they choose.

mod bounds;
mod breakdown;
mod connections;
mod slow_log;
mod summaries;
mod top_sql;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use reckon_catalog::SystemTable;
use reckon_meter::{CountingAllocator, Counts, Usage, thread_cpu_ns};
use reckon_peers::Alone;
use reckon_sql::{Dialect, Digest};
use reckon_store::MemoryStore;
use reckon_types::{TimeZone, Value, write_text};
use tempfile::TempDir;

use crate::clock::{Moment, timestamp};
use crate::{Connection, Insight, InsightOptions, Outcome, PlanInfo, Report, Running, SqlInfo};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// 2030-01-01 00:00:00 UTC.
const START_SECOND: i64 = 1_893_456_000;
const MILLISECOND_NS: u64 = 1_000_000;

struct Server {
    insight: Insight,
    second: i64,
    store: Arc<MemoryStore>,
    folder: TempDir,
    /// The process's CPU clock and allocator serve one test at a time.
    _alone: MutexGuard<'static, ()>,
}

impl Server {
    fn new() -> Server {
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = ALONE.lock();
        let store = Arc::new(MemoryStore::new());
        let folder = tempfile::tempdir().unwrap();
        let insight = Server::start(&store, &folder, START_SECOND);
        Server { insight, second: START_SECOND, store, folder, _alone }
    }

    fn start(store: &Arc<MemoryStore>, folder: &TempDir, second: i64) -> Insight {
        let slow_log = folder.path().join("slow.log");
        let options = InsightOptions {
            store: store.clone(),
            peers: Alone::named(""),
            profiler: None,
            slow_log,
        };
        let now = Moment { instant: Instant::now(), time: timestamp(second) };
        Insight::without_threads(options, now).unwrap()
    }

    fn restart(&mut self) {
        self.insight.stop_at(|| self.now());
        self.insight = Server::start(&self.store, &self.folder, self.second);
    }

    fn now(&self) -> Moment {
        Moment { instant: Instant::now(), time: timestamp(self.second) }
    }

    fn connect(&self) -> Connection {
        let connection = self.insight.connect("127.0.0.1:5000".into(), Box::new(|| ()));
        connection.set_user("root");
        connection.set_schema(Some("shop"));
        connection
    }

    /// Ends the current second, and begins the one `seconds` later. The reporter does nothing.
    fn collect(&mut self, seconds: i64) {
        self.second += seconds;
        self.insight.collector.tick(self.now());
    }

    fn report(&self) {
        self.insight.collector.reporter.file_queued();
    }

    fn tick(&mut self) {
        self.collect(1);
        self.report();
    }

    /// A tick at which whatever a connection is doing has lasted for a minute.
    fn tick_much_later(&mut self) {
        self.second += 1;
        let now = Moment { instant: Instant::now() + Duration::from_secs(60), ..self.now() };
        self.insight.collector.tick(now);
        self.report();
    }

    fn read(&self, name: &str) -> Rows {
        let tables = self.insight.tables();
        Rows::of(&tables.iter().find(|(_, table)| table.name() == name).unwrap().1)
    }
}

/// A table's rows as a client would print them, by column name.
#[derive(Debug)]
struct Rows(Vec<HashMap<String, String>>);

impl Rows {
    fn of(table: &SystemTable) -> Rows {
        let all: Vec<_> = (0..table.columns().len()).collect();
        let print = |(value, (name, data_type)): (Value, &(String, _))| {
            let mut text = if value.is_null() { b"NULL".to_vec() } else { Vec::new() };
            if !value.is_null() {
                write_text(&value, data_type, &mut text);
            }
            (name.clone(), String::from_utf8(text).unwrap())
        };
        let batches = table.read(&all, &TimeZone::UTC).unwrap();
        let rows = batches.flat_map(|batch| (0..batch.len()).map(move |at| batch.row(at)));
        Rows(rows.map(|row| row.into_iter().zip(table.columns()).map(print).collect()).collect())
    }

    fn with(&self, column: &str, value: impl ToString) -> Rows {
        let value = value.to_string();
        Rows(self.0.iter().filter(|row| row[column] == value).cloned().collect())
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn texts(&self, column: &str) -> Vec<&str> {
        self.0.iter().map(|row| &*row[column]).collect()
    }

    fn numbers(&self, column: &str) -> Vec<u64> {
        self.texts(column).iter().map(|text| text.parse().unwrap()).collect()
    }

    fn sum(&self, column: &str) -> u64 {
        self.numbers(column).iter().sum()
    }

    /// A column of Top SQL, summed over `statement` and `others` rows.
    fn statements_sum(&self, column: &str) -> u64 {
        self.sum(column) - self.with("KIND", "background").sum(column)
    }

    /// Checks that there is one row, and that it has these values.
    #[track_caller]
    fn assert_one(&self, expected: &[(&str, &dyn ToString)]) {
        assert_eq!(self.len(), 1, "{self:?}");
        for (column, value) in expected {
            assert_eq!(self.0[0][*column], value.to_string(), "{column}");
        }
    }
}

fn sql(text: &str) -> Arc<SqlInfo> {
    Arc::new(SqlInfo::new(text.as_bytes(), &Dialect::default(), "Select"))
}

/// A statement with a digest of its own, made without the cost of normalizing and hashing.
fn numbered_sql(number: u64, text: &str) -> Arc<SqlInfo> {
    let mut digest = Digest([0; 32]);
    digest.0[..8].copy_from_slice(&number.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes());
    Arc::new(SqlInfo { digest, normalized: text.into(), sample: text.into(), kind: "Select" })
}

fn plan(text: &str) -> Option<Arc<PlanInfo>> {
    let digest = Digest::of(text.as_bytes());
    let tables = "shop.t".into();
    Some(Arc::new(PlanInfo { digest, text: text.into(), tables, indexes: String::new() }))
}

fn start(connection: &Connection, sql: &Arc<SqlInfo>, plan: Option<Arc<PlanInfo>>) -> Running {
    let mut running = connection.start_statement();
    running.set_sql(Arc::clone(sql));
    running.set_plan(plan, false);
    running
}

fn run(connection: &Connection, sql: &Arc<SqlInfo>) -> Report {
    start(connection, sql, None).finish(Outcome::default())
}

fn burn_cpu(milliseconds: u64) {
    let end_ns = thread_cpu_ns() + milliseconds * MILLISECOND_NS;
    while thread_cpu_ns() < end_ns {}
}

fn read_keys(running: &Running, processed_keys: u64) {
    running.ledger().charge(Usage::new(Counts {
        processed_keys,
        skipped_keys: 2 * processed_keys,
        ..Counts::default()
    }));
}
