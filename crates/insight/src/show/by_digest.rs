//! `performance_schema.events_statements_summary_by_digest`, in MySQL's columns and units.

use std::sync::Arc;

use reckon_catalog::SystemTable;

use super::columns::{Columns, MICROSECONDS, OWN_USER, view};
use crate::collect::recorder::Recorder;

/// Steps of MySQL's own executor. Tools read these columns as numbers, so they are zero, not NULL.
const STEPS_OF_MYSQL: [&str; 13] = [
    "SUM_CREATED_TMP_DISK_TABLES",
    "SUM_CREATED_TMP_TABLES",
    "SUM_SELECT_FULL_JOIN",
    "SUM_SELECT_FULL_RANGE_JOIN",
    "SUM_SELECT_RANGE",
    "SUM_SELECT_RANGE_CHECK",
    "SUM_SELECT_SCAN",
    "SUM_SORT_MERGE_PASSES",
    "SUM_SORT_RANGE",
    "SUM_SORT_ROWS",
    "SUM_SORT_SCAN",
    "SUM_NO_INDEX_USED",
    "SUM_NO_GOOD_INDEX_USED",
];

pub(super) fn table(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    let table = view("events_statements_summary_by_digest", OWN_USER, recorder, |recorder| {
        Ok(recorder.current_tally().summaries.by_digest.rows().cloned().collect::<Vec<_>>())
    });
    let table = table
        .column("SCHEMA_NAME", |row| row.series()?.client.schema.clone())
        .digest("DIGEST", |row| Some(row.series()?.digests.sql))
        .text("DIGEST_TEXT", |row| Some(&row.series()?.normalized))
        .column("COUNT_STAR", |row| row.count())
        .column("SUM_TIMER_WAIT", |row| picoseconds(row.latency_ns.sum()))
        .column("MIN_TIMER_WAIT", |row| picoseconds(row.latency_ns.min()))
        .column("AVG_TIMER_WAIT", |row| picoseconds(row.latency_ns.mean()))
        .column("MAX_TIMER_WAIT", |row| picoseconds(row.latency_ns.max()))
        .column("SUM_LOCK_TIME", |_| 0_u64)
        .column("SUM_ERRORS", |row| row.sums.errors)
        .column("SUM_WARNINGS", |row| row.sums.warnings)
        .column("SUM_ROWS_AFFECTED", |row| row.sums.affected_rows)
        .column("SUM_ROWS_SENT", |row| row.sums.result_rows)
        .column("SUM_ROWS_EXAMINED", |row| row.sums.processed_keys.sum);
    STEPS_OF_MYSQL
        .into_iter()
        .fold(table, |table, name| table.column(name, |_| 0_u64))
        .column("SUM_CPU_TIME", |row| picoseconds(row.sums.cpu_ns))
        .column("MAX_CONTROLLED_MEMORY", |row| row.sums.mem_bytes.max)
        .column("MAX_TOTAL_MEMORY", |row| row.sums.mem_bytes.max)
        .column("COUNT_SECONDARY", |_| 0_u64)
        .typed_column("FIRST_SEEN", MICROSECONDS, |row| row.first_seen)
        .typed_column("LAST_SEEN", MICROSECONDS, |row| row.last_seen)
        .column("QUANTILE_95", |row| picoseconds(row.latency_ns.quantile(0.95)))
        .column("QUANTILE_99", |row| picoseconds(row.latency_ns.quantile(0.99)))
        .column("QUANTILE_999", |row| picoseconds(row.latency_ns.quantile(0.999)))
        .text("QUERY_SAMPLE_TEXT", |row| Some(&row.example.as_ref()?.sample))
        .typed_column("QUERY_SAMPLE_SEEN", MICROSECONDS, |row| row.first_seen)
        .column("QUERY_SAMPLE_TIMER_WAIT", |row| picoseconds(row.first_latency_ns))
        .hidden_column("USER", |row| Some(row.series()?.client.user.clone()))
        .finish()
}

/// Wraps after 213 days, which readers take for a counter that was reset.
fn picoseconds(nanoseconds: u64) -> u64 {
    nanoseconds.wrapping_mul(1000)
}
