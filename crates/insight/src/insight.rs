//! The crate's handle, which joins its three parts.

use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_catalog::SystemTable;
use reckon_error::Result;
use reckon_meter::ServerOwned;
use reckon_peers::Peers;
use reckon_profiler::Profiler;
use reckon_sql::Digest;
use reckon_store::Store;

use crate::clock::Moment;
use crate::collect::activity::LatestStatement;
use crate::collect::collector::Collector;
use crate::collect::connection::Connection;
use crate::collect::recorder::Recorder;
use crate::collect::registry::Registry;
use crate::keep::costs::MAX_TOP_SQL_SERIES;
use crate::keep::counters::{Counters, KindTotals};
use crate::keep::records::Records;
use crate::show;
use crate::show::consumers::Consumer;

pub struct InsightOptions {
    /// Where Top SQL's history is kept.
    pub store: Arc<dyn Store>,
    pub peers: Arc<dyn Peers>,
    pub profiler: Option<Arc<Profiler>>,
    /// The slow log's file. Older parts get the suffixes `.1`, `.2` and so on.
    pub slow_log: PathBuf,
}

/// One for each server. Dropping it stops it.
pub struct Insight {
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) collector: Arc<Collector>,
    pub(crate) peers: Arc<dyn Peers>,
    started: Instant,
    stopped: Once,
}

impl Insight {
    /// Opens the slow log, and starts Top SQL's collector and reporter.
    pub fn start(options: InsightOptions) -> Result<Arc<Insight>> {
        let insight = Arc::new(Insight::without_threads(options, Moment::now())?);
        insight.collector.start()?;
        insight.serve_peers();
        Ok(insight)
    }

    pub(crate) fn without_threads(options: InsightOptions, now: Moment) -> Result<Insight> {
        let InsightOptions { store, peers, profiler, slow_log } = options;
        let registry =
            Mutex::new(ServerOwned::new(|| Registry::of_node(store.coordinator().node())));
        let records = Arc::new(Records::open(store, slow_log, now)?);
        if let Some(profiler) = &profiler {
            let labels = Arc::clone(&records.labels);
            profiler.set_resolver(move |label| labels.lock().resolve(label));
        }
        let recorder = Arc::new(Recorder { registry, records, profiler });
        Ok(Insight {
            collector: Arc::new(Collector::new(Arc::clone(&recorder))),
            recorder,
            peers,
            started: now.instant,
            stopped: Once::new(),
        })
    }

    /// Ends both threads, and stores everything up to this moment.
    pub fn stop(&self) {
        self.stop_at(Moment::now);
    }

    pub(crate) fn stop_at(&self, now: impl FnOnce() -> Moment) {
        self.stopped.call_once_force(|_| self.collector.stop(now));
    }

    /// Turns Top SQL and the sampler on or off, from this moment. The other views stay on.
    pub fn set_top_sql(&self, enabled: bool) {
        self.collector.set_enabled(enabled);
        if let Some(profiler) = &self.recorder.profiler {
            profiler.set_paused(!enabled);
        }
    }

    /// How many statement rows each second and each minute keeps, up to [`MAX_TOP_SQL_SERIES`].
    pub fn set_top_sql_series(&self, count: usize) {
        let top = count.clamp(1, MAX_TOP_SQL_SERIES);
        self.recorder.records.tally.lock().change(|tally| tally.second.set_top(top));
    }

    /// Every view, each with the name of its database.
    pub fn tables(&self) -> Vec<(&'static str, Arc<SystemTable>)> {
        show::tables(&self.recorder)
    }

    /// The second that Top SQL is collecting, since 1970.
    pub fn current_second(&self) -> i64 {
        self.recorder.records.tally.lock().clock.time.as_second()
    }

    pub fn is_top_sql_on(&self) -> bool {
        self.collector.is_enabled()
    }

    /// A statement's last `count` rows of `SLOW_QUERY`, newest first, whoever's they are.
    pub fn latest_slow_runs(&self, digest: Digest, count: usize) -> Arc<SystemTable> {
        show::slow_query::latest(&self.recorder, digest, count)
    }

    /// The result of `SHOW [FULL] PROCESSLIST`.
    pub fn process_list(&self, full: bool) -> Arc<SystemTable> {
        show::process_list::show(&self.recorder, full)
    }

    /// Registers a client, on the thread that serves it. `close` closes its socket.
    pub fn connect(&self, host: String, close: Box<dyn Fn() + Send + Sync>) -> Connection {
        Connection::open(&self.recorder, "unauthenticated user", host, Some(close))
    }

    /// Registers the calling thread as one that runs the server's own statements.
    pub fn internal(&self) -> Connection {
        Connection::open(&self.recorder, "system user", String::new(), None)
    }

    /// Clients that are connected now.
    pub fn connection_count(&self) -> usize {
        self.recorder.registry.lock().clients as usize
    }

    /// Cancels a connection's statement and, unless `query_only`, closes its socket. Returns whether
    /// there is such a connection. One of the server's own loses only its statement.
    pub fn kill(&self, id: u32, query_only: bool) -> bool {
        let Some(process) = self.recorder.process(id) else { return false };
        let close = process.close.as_ref().filter(|_| !query_only);
        let mut activity = process.activity.lock();
        activity.is_killed |= close.is_some();
        activity.interrupt(&process.ledger);
        drop(activity);
        close.inspect(|close| close());
        true
    }

    pub fn latest_statement(&self, connection: u32) -> Option<LatestStatement> {
        let process = self.recorder.process(connection)?;
        Some(process.activity.lock().latest_statement())
    }

    pub fn consumers(&self) -> Vec<Consumer> {
        self.recorder.processes().iter().map(|process| Consumer::of(process)).collect()
    }

    /// The connections whose statement has been running for at least `duration`.
    pub fn running_for(&self, duration: Duration) -> Vec<u32> {
        let slow = self.recorder.watched_processes().into_iter().filter(|process| {
            let activity = process.activity.lock();
            activity.statement.is_some() && activity.since.elapsed() >= duration
        });
        slow.map(|process| process.id).collect()
    }

    /// Cancels every running statement.
    pub fn interrupt_all(&self) {
        for process in self.recorder.watched_processes() {
            process.activity.lock().interrupt(&process.ledger);
        }
    }

    pub fn counters(&self) -> Counters {
        let watched = self.recorder.watched_processes();
        let running = watched.iter().filter(|process| process.activity.lock().statement.is_some());
        let mut counters = Counters {
            uptime_seconds: self.started.elapsed().as_secs(),
            running: running.count() as u64,
            ..Counters::default()
        };
        for kind in self.recorder.current_tally().kinds.values() {
            counters.statements += kind.executions;
            counters.errors += kind.errors;
            counters.slow += kind.slow;
        }
        let registry = self.recorder.registry.lock();
        Counters {
            connections_total: registry.clients_ever,
            connected: registry.clients,
            ..counters
        }
    }

    /// Totals for each [`SqlInfo::kind`](crate::SqlInfo::kind) that has run.
    pub fn totals_by_kind(&self) -> Vec<(&'static str, KindTotals)> {
        self.recorder.current_tally().kinds.clone().into_iter().collect()
    }

    /// The CPU nanoseconds of each of Top SQL's `background` rows, since the start.
    pub fn background_cpu_ns(&self) -> Vec<(String, u64)> {
        self.collector.background_cpu_ns()
    }
}

impl Drop for Insight {
    fn drop(&mut self) {
        self.stop();
    }
}
