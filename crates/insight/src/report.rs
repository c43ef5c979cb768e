//! How a statement ended, and what it cost.

use std::time::Duration;

use reckon_meter::Totals;
use reckon_sql::Digest;

/// How a statement ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub failed: bool,
    pub result_rows: u64,
    pub affected_rows: u64,
    /// An execution that took at least this long goes to the slow log.
    pub slow_threshold: Duration,
    /// False for PREPARE, whose cost is booked but which counts as no execution.
    pub is_execution: bool,
}

impl Default for Outcome {
    /// An execution that succeeded without rows, and is never slow.
    fn default() -> Outcome {
        Outcome {
            failed: false,
            result_rows: 0,
            affected_rows: 0,
            slow_threshold: Duration::MAX,
            is_execution: true,
        }
    }
}

/// What a statement cost. Every view shows these same figures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub totals: Totals,
    pub wall: Duration,
    pub sql_digest: Option<Digest>,
    pub plan_digest: Option<Digest>,
}
