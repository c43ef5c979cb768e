//! Which table auto-analyze should take next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use reckon_catalog::Table;
use reckon_stats::Subject;

use crate::Statistics;
use crate::statistics::TableState;

const FEWEST_ROWS: u64 = 1000;
/// A table must go unwritten this long, so that a bulk load is analyzed once, after it.
const QUIET: SignedDuration = SignedDuration::from_secs(3);
/// A table that is never quiet is taken after this long all the same.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(60);

impl Statistics {
    /// The table that has waited longest, of those with an index that was never analyzed, or with
    /// more than `ratio` modifications for each row.
    pub fn next_to_analyze(&self, ratio: f64) -> Option<Arc<Table>> {
        let schema = self.catalog.schema();
        let now = Timestamp::now();
        let ready = |table: &Arc<Table>| {
            let due_since = self.inspect(table.storage(), |state| {
                state.due_since = is_due(table, state, ratio)
                    .then(|| state.due_since.unwrap_or_else(Instant::now));
                let quiet = now.duration_since(state.counter.counts.updated_at).abs() >= QUIET;
                state.due_since.filter(|since| quiet || since.elapsed() >= LONGEST_WAIT)
            });
            Some((due_since??, table.clone()))
        };
        schema.tables().filter_map(ready).min_by_key(|(since, _)| *since).map(|(_, table)| table)
    }
}

fn is_due(table: &Table, state: &TableState, ratio: f64) -> bool {
    let counts = &state.counter.counts;
    let resting = state.failed_at.is_some_and(|at| at.elapsed() < RETRY_AFTER);
    if counts.rows() < FEWEST_ROWS || state.holder.is_some() || resting {
        return false;
    }
    let (Some(stats), Some((_, analyzed_rows))) = (&state.stats, counts.analyzed) else {
        return true;
    };
    counts.modified as f64 > ratio * analyzed_rows.min(counts.rows()) as f64
        || Subject::keys(table).any(|key| stats.get(table, key).is_none())
}
