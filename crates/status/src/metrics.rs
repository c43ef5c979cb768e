//! Figures for Prometheus. They are read when it asks, so keeping them costs a statement nothing.
//!
//! A label's values are constants of the program or names of resource groups, so they are bounded.

use std::fmt;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use reckon_accounts::Rights;
use reckon_insight::{Counters, KindTotals, LATENCY_BOUNDS_NS};
use reckon_meter::{Ledger, process_cpu_ns, resident_bytes};

use crate::database::{Row, TableReader, number, store_problem};
use crate::http_error::HttpError;
use crate::state::PortState;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) async fn metrics(
    State(server): State<Arc<PortState>>,
    Extension(rights): Extension<Rights>,
) -> Result<impl IntoResponse, HttpError> {
    let reader = TableReader { database: &*server.database, rights: Arc::new(rights) };
    let mut registry = Registry::default();
    let version = Info::new([("version", server.version.clone())]);
    registry.register("reckondb_build", "The server's version", version);
    registry.register_collector(Box::new(ServerMetrics {
        counters: server.insight.counters(),
        kinds: server.insight.totals_by_kind(),
        background_cpu_ns: server.insight.background_cpu_ns(),
    }));
    let store = StoreMetrics(reader.store_status()?);
    // Asking a cluster that is out of reach would hold up the very scrape that has to say so.
    if !store.is_out_of_reach() {
        registry.register_collector(Box::new(LockMetrics::read(&reader)?));
    }
    registry.register_collector(Box::new(store));
    registry.register_collector(Box::new(LimitMetrics::read(&reader)?));
    let mut body = String::new();
    text::encode(&mut body, &registry).map_err(HttpError::internal)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], body))
}

#[derive(Debug)]
struct ServerMetrics {
    counters: Counters,
    kinds: Vec<(&'static str, KindTotals)>,
    background_cpu_ns: Vec<(String, u64)>,
}

impl Collector for ServerMetrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.encode_server(&mut out)?;
        self.encode_statements(&mut out)?;
        self.encode_latencies(&mut out)?;
        let rows = self.background_cpu_ns.iter().map(|(work, ns)| (work.as_str(), seconds(*ns)));
        let help = "CPU time outside statements.";
        counters(&mut out, "reckondb_background_cpu_seconds", help, "work", rows)
    }
}

impl ServerMetrics {
    fn encode_server(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let now = &self.counters;
        let ledger = Ledger::server().totals();
        for (name, help, value) in [
            ("reckondb_uptime_seconds", "Time since the start.", now.uptime_seconds),
            ("reckondb_connections", "Clients that are connected.", now.connected),
            ("reckondb_running_statements", "Statements under way.", now.running),
            ("reckondb_allocated_bytes", "Memory that the allocator counts.", ledger.mem_bytes),
            ("process_resident_memory_bytes", "Memory that is in RAM.", resident_bytes()),
        ] {
            let gauge = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            ConstGauge::new(value as i64).encode(gauge)?;
        }
        for (name, help, value) in [
            ("process_cpu_seconds", "CPU time of the process.", seconds(process_cpu_ns())),
            ("reckondb_accepted_connections", "Clients accepted.", now.connections_total as f64),
            ("reckondb_processed_keys", "Keys read.", ledger.processed_keys as f64),
            ("reckondb_skipped_keys", "Deleted keys stepped over.", ledger.skipped_keys as f64),
            ("reckondb_read_bytes", "Bytes of keys and values read.", ledger.read_bytes as f64),
            ("reckondb_written_keys", "Keys written.", ledger.written_keys as f64),
            ("reckondb_written_bytes", "Bytes committed.", ledger.written_bytes as f64),
            ("reckondb_commits", "Commits that wrote something.", ledger.commits as f64),
            ("reckondb_cop_tasks", "Coprocessor tasks.", ledger.cop_tasks as f64),
            ("reckondb_cop_requests", "Coprocessor requests.", ledger.cop_requests as f64),
        ] {
            let counter = out.encode_descriptor(name, help, None, MetricType::Counter)?;
            ConstCounter::new(value).encode(counter)?;
        }
        Ok(())
    }

    fn encode_statements(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let mut by_kind = |name, help, get: fn(&KindTotals) -> f64| {
            counters(out, name, help, "kind", self.kinds.iter().map(|(kind, it)| (*kind, get(it))))
        };
        by_kind("reckondb_statements", "Executions that have ended.", |it| it.executions as f64)?;
        by_kind("reckondb_statement_errors", "Executions that failed.", |it| it.errors as f64)?;
        by_kind("reckondb_slow_statements", "Executions in the slow log.", |it| it.slow as f64)?;
        by_kind("reckondb_statement_cpu_seconds", "Executions' CPU time.", |it| {
            seconds(it.cpu_ns)
        })?;
        by_kind("reckondb_request_units", "Executions' request units.", |it| it.request_units)
    }

    fn encode_latencies(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let name = "reckondb_statement_duration_seconds";
        let help = "How long executions took.";
        let mut family = out.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for (kind, totals) in &self.kinds {
            // The encoder prints the greatest number as +Inf.
            let bounds = LATENCY_BOUNDS_NS.map(seconds).into_iter().chain([f64::MAX]);
            let buckets: Vec<_> = bounds.zip(totals.latency_counts).collect();
            let sum = seconds(totals.latency_ns);
            let count = totals.executions;
            let labels = [("kind", *kind)];
            family
                .encode_family(&labels)?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }
}

/// How near the server and its groups are to their limits, from the system tables.
#[derive(Debug)]
struct LimitMetrics {
    memory: Row,
    groups: Vec<Row>,
    regressed_plans: usize,
}

impl LimitMetrics {
    fn read(reader: &TableReader) -> reckon_error::Result<LimitMetrics> {
        let regressed = reader.table("TOP_SQL_PLANS")?.matching("REGRESSED", 1_i64)?;
        Ok(LimitMetrics {
            memory: reader.table("MEMORY_USAGE")?.rows()?.pop().unwrap_or_default(),
            groups: reader.table("RESOURCE_GROUP_USAGE")?.rows()?,
            regressed_plans: regressed.select(&["REGRESSED"])?.len(),
        })
    }
}

impl Collector for LimitMetrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        use MetricType::{Counter, Gauge};
        let memory = |column| number(&self.memory, column);
        let limit = memory("memory_limit");
        let cancelled = memory("session_kill_total");
        for (name, help, kind, value) in [
            ("reckondb_memory_limit_bytes", "The server's limit, or 0.", Gauge, limit),
            ("reckondb_memory_kills", "Statements cancelled at that limit.", Counter, cancelled),
            ("reckondb_spill_bytes", "Size of the spill files.", Gauge, memory("disk_usage")),
            ("reckondb_regressed_plans", "Plans marked so.", Gauge, self.regressed_plans as f64),
        ] {
            single(&mut out, name, help, kind, value)?;
        }
        // The encoder writes a label's value as it is given.
        let escaped = |row: &Row| {
            let name = row["name"].as_str().unwrap_or_default();
            name.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
        };
        let names: Vec<_> = self.groups.iter().map(escaped).collect();
        for (name, help, column, unit) in [
            ("reckondb_group_request_units", "A group's request units.", "ru", 1.0),
            ("reckondb_group_cpu_seconds", "A group's CPU time.", "cpu_ns", 1e9),
            ("reckondb_group_wait_seconds", "Time held back by a group's rate.", "wait_ns", 1e9),
        ] {
            let values = self.groups.iter().map(|row| number(row, column) / unit);
            counters(&mut out, name, help, "group", names.iter().map(String::as_str).zip(values))?;
        }
        Ok(())
    }
}

/// The rows of `DATA_LOCK_WAITS`.
#[derive(Debug)]
struct LockMetrics(Vec<Row>);

impl LockMetrics {
    fn read(reader: &TableReader) -> reckon_error::Result<LockMetrics> {
        reader.table("DATA_LOCK_WAITS")?.select(&["WAIT_NS"]).map(LockMetrics)
    }
}

impl Collector for LockMetrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let longest = self.0.iter().map(|wait| number(wait, "wait_ns") / 1e9).fold(0.0, f64::max);
        for (name, help, value) in [
            ("reckondb_lock_waits", "Waits for locks now.", self.0.len() as f64),
            ("reckondb_longest_lock_wait_seconds", "The longest of them.", longest),
        ] {
            single(&mut out, name, help, MetricType::Gauge, value)?;
        }
        Ok(())
    }
}

/// The row of `STORE_STATUS`.
#[derive(Debug)]
struct StoreMetrics(Row);

impl StoreMetrics {
    fn has_files(&self) -> bool {
        self.0.get("disk_bytes").is_some_and(|bytes| !bytes.is_null())
    }

    fn is_out_of_reach(&self) -> bool {
        store_problem(&self.0).is_some() && !self.has_files()
    }
}

impl Collector for StoreMetrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        use MetricType::{Counter, Gauge};
        let is_up = store_problem(&self.0).is_none();
        single(&mut out, "reckondb_store_up", "1 while it can commit.", Gauge, is_up.into())?;
        if !self.has_files() {
            return Ok(());
        }
        for (column, help, kind) in [
            ("disk_bytes", "Size of the tables and journals.", Gauge),
            ("pinned_bytes", "The part that only old snapshots read.", Gauge),
            ("free_bytes", "What is left on their disk.", Gauge),
            ("capacity_bytes", "The size of that disk.", Gauge),
            ("compaction_debt_bytes", "What the merges that are due have to read.", Gauge),
            ("sorted_runs", "Sorted runs that a read may look into.", Gauge),
            ("stalled_commits", "Commits that are held back now.", Gauge),
            ("stalls", "Commits that have been held back.", Counter),
        ] {
            let name = format!("reckondb_store_{column}");
            single(&mut out, &name, help, kind, number(&self.0, column))?;
        }
        let stalled = number(&self.0, "stall_ns") / 1e9;
        single(&mut out, "reckondb_store_stall_seconds", "For how long.", Counter, stalled)
    }
}

/// A counter or a gauge without labels.
fn single(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    kind: MetricType,
    value: f64,
) -> fmt::Result {
    let metric = out.encode_descriptor(name, help, None, kind)?;
    match kind {
        MetricType::Counter => ConstCounter::new(value).encode(metric),
        _ => ConstGauge::new(value).encode(metric),
    }
}

/// A counter for each value of one label.
fn counters<'a>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    label: &str,
    mut rows: impl Iterator<Item = (&'a str, f64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
    rows.try_for_each(|(value, count)| {
        ConstCounter::new(count).encode(family.encode_family(&[(label, value)])?)
    })
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}
