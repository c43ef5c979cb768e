//! Runtime statistics of one reader. Their size does not depend on how many tasks it runs.

use std::fmt;
use std::time::Duration;

use reckon_meter::{Details, Summary};
use smallvec::SmallVec;

#[derive(Default)]
pub struct ScanStats {
    /// Nanoseconds for each task. Tasks that share a page share its time evenly.
    task_ns: Summary,
    requests: u64,
    processed_keys: u64,
    step_rows: SmallVec<[u64; 4]>,
    reported_bytes: u64,
}

impl ScanStats {
    /// Rows that left the scan (0) or one of the steps after it (1..).
    pub fn step_rows(&self, step: usize) -> u64 {
        self.step_rows.get(step).copied().unwrap_or(0)
    }

    /// Adds the tasks and requests of another scan.
    pub fn merge(&mut self, other: &Self) {
        self.task_ns.merge(&other.task_ns);
        self.requests += other.requests;
        self.processed_keys += other.processed_keys;
    }

    /// How much it has grown since the last call. A reader that runs many times keeps one record.
    pub(crate) fn take_growth(&mut self) -> u64 {
        let bytes = (size_of::<Self>() + self.task_ns.heap_bytes()) as u64;
        bytes.saturating_sub(std::mem::replace(&mut self.reported_bytes, bytes))
    }

    pub(crate) fn record_usage(&mut self, details: Details) {
        self.requests += details.counts.cop_requests;
        self.processed_keys += details.counts.processed_keys;
    }

    pub(crate) fn record_tasks(&mut self, tasks: u64, elapsed: Duration) {
        if let Some(each_ns) = (elapsed.as_nanos() as u64).checked_div(tasks) {
            self.task_ns.record_many(each_ns, tasks);
        }
    }

    pub(crate) fn record_step_rows(&mut self, step_rows: &[u64]) {
        self.step_rows.resize(step_rows.len().max(self.step_rows.len()), 0);
        for (total, rows) in self.step_rows.iter_mut().zip(step_rows) {
            *total += rows;
        }
    }
}

/// The braces of `cop_task: {..}` in EXPLAIN ANALYZE.
impl fmt::Display for ScanStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = &self.task_ns;
        write!(
            f,
            "{{num: {}, max: {}, min: {}, avg: {}, p95: {}, proc_keys: {}, rpc_num: {}}}",
            time.count(),
            Elapsed(time.max()),
            Elapsed(time.min()),
            Elapsed(time.mean()),
            Elapsed(time.quantile(0.95)),
            self.processed_keys,
            self.requests,
        )
    }
}

/// Nanoseconds, printed in the largest unit that fits.
pub struct Elapsed(pub u64);

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit_ns, unit) = match self.0 {
            0 => return f.write_str("0s"),
            1..1_000 => (1.0, "ns"),
            1_000..1_000_000 => (1e3, "µs"),
            1_000_000..1_000_000_000 => (1e6, "ms"),
            _ => (1e9, "s"),
        };
        write!(f, "{}{unit}", (self.0 as f64 / unit_ns * 100.0).round() / 100.0)
    }
}
