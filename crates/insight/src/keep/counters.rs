//! Totals since the server started.

use crate::keep::summary::Sums;

/// The upper bounds of [`KindTotals::latency_counts`]: 50 µs, doubled 20 times.
pub const LATENCY_BOUNDS_NS: [u64; 21] = {
    let mut bounds = [0; 21];
    let mut at = 0;
    while at < bounds.len() {
        bounds[at] = 50_000 << at;
        at += 1;
    }
    bounds
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub uptime_seconds: u64,
    /// Clients that have ever connected.
    pub connections_total: u64,
    /// Clients that are connected now.
    pub connected: u64,
    /// Statements that are running now.
    pub running: u64,
    /// Executions that have ended.
    pub statements: u64,
    /// Executions that have failed.
    pub errors: u64,
    /// Executions that have reached the slow log's threshold.
    pub slow: u64,
}

/// The ended executions of one kind of statement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KindTotals {
    pub executions: u64,
    pub errors: u64,
    pub slow: u64,
    pub cpu_ns: u64,
    pub request_units: f64,
    pub latency_ns: u64,
    /// Executions by the first of [`LATENCY_BOUNDS_NS`] that they did not exceed, then the rest.
    pub latency_counts: [u64; LATENCY_BOUNDS_NS.len() + 1],
}

impl KindTotals {
    pub(crate) fn add(&mut self, sums: &Sums, latencies_ns: &[u64]) {
        self.executions += latencies_ns.len() as u64;
        self.errors += sums.errors;
        self.slow += sums.slow;
        self.cpu_ns += sums.cpu_ns;
        self.request_units += sums.request_units;
        for &latency_ns in latencies_ns {
            self.latency_ns += latency_ns;
            self.latency_counts[LATENCY_BOUNDS_NS.partition_point(|&bound| bound < latency_ns)] +=
                1;
        }
    }
}
