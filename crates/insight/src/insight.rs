//! The crate's handle, and its two threads.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use reckon_catalog::SystemTable;
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_peers::Peers;
use reckon_profiler::Profiler;
use reckon_sql::Digest;
use reckon_store::Store;

use crate::clock::Moment;
use crate::connection::Connection;
use crate::counters::{Counters, KindTotals};
use crate::kept::Kept;
use crate::labels::Labels;
use crate::registry::{Process, Registry};
use crate::slow_log::SlowLog;
use crate::tally::Tally;
use crate::top_sql::{
    Breakdown, COLLECTOR_THREAD, Collector, History, MAX_TOP_SQL_SERIES, REPORTER_THREAD, Reporter,
    Seconds, Selection, breakdown,
};
use crate::{errors, views};

pub struct InsightOptions {
    /// Where Top SQL's history is kept.
    pub store: Arc<dyn Store>,
    pub profiler: Option<Arc<Profiler>>,
    /// The slow log's file. Older parts get the suffixes `.1`, `.2` and so on.
    pub slow_log: PathBuf,
}

/// What connections, views and the two threads have in common.
pub(crate) struct Shared {
    pub(crate) profiler: Option<Arc<Profiler>>,
    pub(crate) registry: Mutex<Registry>,
    pub(crate) labels: Arc<Mutex<Labels>>,
    pub(crate) tally: Mutex<Tally>,
    pub(crate) collector: Mutex<Collector>,
    pub(crate) seconds: Mutex<Seconds>,
    pub(crate) history: History,
    pub(crate) slow_log: SlowLog,
    pub(crate) peers: OnceLock<Arc<dyn Peers>>,
}

impl Shared {
    pub(crate) fn processes(&self) -> Vec<Kept<Process>> {
        self.registry.lock().all.values().cloned().collect()
    }

    pub(crate) fn watched_processes(&self) -> Vec<Kept<Process>> {
        self.registry.lock().watched.values().cloned().collect()
    }

    /// The tally, with every statement that has ended by now.
    pub(crate) fn current_tally(&self) -> MutexGuard<'_, Tally> {
        let _server = MemoryScope::server();
        for process in self.watched_processes() {
            let mut activity = process.activity.lock();
            activity.pending.hand_over(&mut self.tally.lock());
        }
        self.tally.lock()
    }
}

/// One for each server. Dropping it stops it.
pub struct Insight {
    pub(crate) shared: Arc<Shared>,
    started: Instant,
    threads: Mutex<Option<Threads>>,
}

struct Threads {
    /// Dropping it ends the collector's thread.
    keep_going: Sender<()>,
    collector: JoinHandle<()>,
    reporter: JoinHandle<()>,
}

impl Insight {
    /// Opens the slow log, and starts Top SQL's collector and reporter.
    pub fn start(options: InsightOptions) -> Result<Arc<Insight>> {
        let _server = MemoryScope::server();
        let (insight, reporter) = Insight::without_threads(options, Moment::now())?;
        let (keep_going, until_stopped) = mpsc::channel();
        let shared = Arc::clone(&insight.shared);
        let collector = spawn(COLLECTOR_THREAD, move || collect(&shared, &until_stopped))?;
        let reporter = spawn(REPORTER_THREAD, move || reporter.run())?;
        *insight.threads.lock() = Some(Threads { keep_going, collector, reporter });
        Ok(Arc::new(insight))
    }

    pub(crate) fn without_threads(
        options: InsightOptions,
        now: Moment,
    ) -> Result<(Self, Reporter)> {
        let (collector, queue) = Collector::new();
        let labels = Arc::new(Mutex::new(Labels::default()));
        if let Some(profiler) = &options.profiler {
            let labels = Arc::clone(&labels);
            profiler.set_resolver(move |label| labels.lock().resolve(label));
        }
        let shared = Arc::new(Shared {
            profiler: options.profiler,
            registry: Mutex::new(Registry::of_node(options.store.node())),
            peers: OnceLock::new(),
            labels,
            tally: Mutex::new(Tally::new(now)),
            collector: Mutex::new(collector),
            seconds: Mutex::default(),
            history: History::new(options.store),
            slow_log: SlowLog::open(options.slow_log)?,
        });
        let reporter = Reporter::new(Arc::clone(&shared), queue);
        Ok((Insight { shared, started: now.instant, threads: Mutex::new(None) }, reporter))
    }

    /// Ends both threads, once they have stored everything up to this moment.
    pub fn stop(&self) {
        let _server = MemoryScope::server();
        let Some(threads) = self.threads.lock().take() else { return };
        drop(threads.keep_going);
        let collected = threads.collector.join();
        self.shared.collector.lock().close(Moment::now(), &self.shared);
        if threads.reporter.join().and(collected).is_err() {
            tracing::error!("a thread of Top SQL had panicked");
        }
    }

    /// Turns Top SQL and the sampler on or off, from this moment. The other views stay on.
    pub fn set_top_sql(&self, enabled: bool) {
        let _server = MemoryScope::server();
        self.shared.collector.lock().set_enabled(enabled, &self.shared);
        if let Some(profiler) = &self.shared.profiler {
            profiler.set_paused(!enabled);
        }
    }

    /// How many statement rows each second and each minute keeps, up to [`MAX_TOP_SQL_SERIES`].
    pub fn set_top_sql_series(&self, count: usize) {
        self.shared.tally.lock().second.set_top(count.clamp(1, MAX_TOP_SQL_SERIES));
    }

    /// Every view, each with the name of its database.
    pub fn tables(&self) -> Vec<(&'static str, Arc<SystemTable>)> {
        views::all(&self.shared)
    }

    /// Sums of Top SQL's rows, whoever's they are and on whichever node. The range ends with the last whole second.
    pub fn breakdown(&self, selection: &Selection) -> Result<Breakdown> {
        breakdown(&self.shared, selection, self.current_second())
    }

    /// The second that Top SQL is collecting, since 1970.
    pub fn current_second(&self) -> i64 {
        self.shared.tally.lock().clock.time.as_second()
    }

    pub fn is_top_sql_on(&self) -> bool {
        self.shared.collector.lock().is_enabled
    }

    /// A statement's last `count` rows of `SLOW_QUERY`, newest first, whoever's they are.
    pub fn latest_slow_runs(&self, digest: Digest, count: usize) -> Arc<SystemTable> {
        views::latest_slow_runs(&self.shared, digest, count)
    }

    /// The result of `SHOW [FULL] PROCESSLIST`.
    pub fn process_list(&self, full: bool) -> Arc<SystemTable> {
        views::show_process_list(&self.shared, full)
    }

    /// Registers a client, on the thread that serves it. `close` closes its socket.
    pub fn connect(&self, host: String, close: Box<dyn Fn() + Send + Sync>) -> Connection {
        Connection::open(&self.shared, "unauthenticated user", host, Some(close))
    }

    /// Registers the calling thread as one that runs the server's own statements.
    pub fn internal(&self) -> Connection {
        Connection::open(&self.shared, "system user", String::new(), None)
    }

    /// Clients that are connected now.
    pub fn connection_count(&self) -> usize {
        self.shared.registry.lock().clients as usize
    }

    /// Cancels a connection's statement and, unless `query_only`, closes its socket. Returns whether
    /// there is such a connection. One of the server's own loses only its statement.
    pub fn kill(&self, id: u32, query_only: bool) -> bool {
        let Some(process) = self.shared.registry.lock().all.get(&id).cloned() else { return false };
        let close = process.close.as_ref().filter(|_| !query_only);
        let mut activity = process.activity.lock();
        activity.is_killed |= close.is_some();
        activity.interrupt();
        drop(activity);
        close.inspect(|close| close());
        true
    }

    pub fn latest_statement(&self, connection: u32) -> Option<crate::LatestStatement> {
        let process = self.shared.registry.lock().all.get(&connection).cloned()?;
        Some(process.activity.lock().latest_statement())
    }

    /// The connections whose statement has been running for at least `duration`.
    pub fn running_for(&self, duration: std::time::Duration) -> Vec<u32> {
        let slow = self.shared.watched_processes().into_iter().filter(|process| {
            let activity = process.activity.lock();
            activity.statement.is_some() && activity.since.elapsed() >= duration
        });
        slow.map(|process| process.id).collect()
    }

    /// Cancels every running statement.
    pub fn interrupt_all(&self) {
        for process in self.shared.watched_processes() {
            process.activity.lock().interrupt();
        }
    }

    pub fn counters(&self) -> Counters {
        let watched = self.shared.watched_processes();
        let running = watched.iter().filter(|process| process.activity.lock().statement.is_some());
        let mut counters = Counters {
            uptime_seconds: self.started.elapsed().as_secs(),
            running: running.count() as u64,
            ..Counters::default()
        };
        for kind in self.shared.current_tally().kinds.values() {
            counters.statements += kind.executions;
            counters.errors += kind.errors;
            counters.slow += kind.slow;
        }
        let registry = self.shared.registry.lock();
        Counters {
            connections_total: registry.clients_ever,
            connected: registry.clients,
            ..counters
        }
    }

    /// Totals for each [`SqlInfo::kind`](crate::SqlInfo::kind) that has run.
    pub fn totals_by_kind(&self) -> Vec<(&'static str, KindTotals)> {
        self.shared.current_tally().kinds.clone().into_iter().collect()
    }

    /// The CPU nanoseconds of each of Top SQL's `background` rows, since the start.
    pub fn background_cpu_ns(&self) -> Vec<(String, u64)> {
        self.shared.collector.lock().background_cpu_ns.clone().into_iter().collect()
    }
}

impl Drop for Insight {
    fn drop(&mut self) {
        self.stop();
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name.into());
    thread.spawn(run).map_err(|error| errors::cannot_start_thread(name, error))
}

/// Ticks as each second of the calendar begins.
fn collect(shared: &Shared, until_stopped: &Receiver<()>) {
    let rest_of_second = || {
        let gone_ns = Timestamp::now().subsec_nanosecond().unsigned_abs();
        Duration::from_secs(1) - Duration::from_nanos(gone_ns.into())
    };
    while until_stopped.recv_timeout(rest_of_second()) == Err(RecvTimeoutError::Timeout) {
        shared.collector.lock().tick(Moment::now(), shared);
    }
}
