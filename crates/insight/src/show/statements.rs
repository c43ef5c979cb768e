//! `STATEMENTS_SUMMARY` and `STATEMENTS_SUMMARY_HISTORY`.

use std::ops::Deref;
use std::sync::Arc;

use reckon_catalog::{SeenBy, SystemTable, SystemTableBuilder};

use super::columns::{Columns, MICROSECONDS, view};
use crate::clock::timestamp;
use crate::collect::recorder::Recorder;
use crate::keep::summary::{Executions, WINDOW_SECONDS, Window};

const SEEN_BY: SeenBy = SeenBy::Owner { user: "SAMPLE_USER" };

struct Row {
    start_second: i64,
    executions: Executions,
}

impl Deref for Row {
    type Target = Executions;

    fn deref(&self) -> &Executions {
        &self.executions
    }
}

pub(super) fn current(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    with_columns(view("STATEMENTS_SUMMARY", SEEN_BY, recorder, |recorder| {
        Ok(rows(&recorder.current_tally().summaries.window))
    }))
}

pub(super) fn history(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    with_columns(view("STATEMENTS_SUMMARY_HISTORY", SEEN_BY, recorder, |recorder| {
        let summaries = &recorder.current_tally().summaries;
        let past = summaries.past_windows.clone().into_iter();
        Ok(past.flat_map(|window| rows(&window)).chain(rows(&summaries.window)))
    }))
}

fn rows(window: &Window) -> Vec<Row> {
    let row = |executions| Row { start_second: window.start_second, executions };
    window.table.rows().cloned().map(row).collect()
}

fn with_columns(table: SystemTableBuilder<Row>) -> Arc<SystemTable> {
    table
        .column("SUMMARY_BEGIN_TIME", |row| timestamp(row.start_second))
        .column("SUMMARY_END_TIME", |row| timestamp(row.start_second + WINDOW_SECONDS))
        .column("STMT_TYPE", |row| Some(row.example.as_ref()?.kind))
        .column("SCHEMA_NAME", |row| row.series()?.client.schema.clone())
        .digest("DIGEST", |row| Some(row.series()?.digests.sql))
        .text("DIGEST_TEXT", |row| Some(&row.series()?.normalized))
        .plan_digest(|row| Some(row.series()?.digests.plan))
        .text("PLAN", |row| Some(&row.plan()?.text))
        .text("TABLE_NAMES", |row| Some(&*row.plan()?.tables).filter(|names| !names.is_empty()))
        .text("INDEX_NAMES", |row| Some(&*row.plan()?.indexes).filter(|names| !names.is_empty()))
        .column("SAMPLE_USER", |row| Some(row.series()?.client.user.clone()))
        .text("QUERY_SAMPLE_TEXT", |row| Some(&row.example.as_ref()?.sample))
        .column("EXEC_COUNT", |row| row.count())
        .column("SUM_ERRORS", |row| row.sums.errors)
        .column("SUM_LATENCY", |row| row.latency_ns.sum())
        .column("AVG_LATENCY", |row| row.latency_ns.mean())
        .column("MIN_LATENCY", |row| row.latency_ns.min())
        .column("MAX_LATENCY", |row| row.latency_ns.max())
        .column("P95_LATENCY", |row| row.latency_ns.quantile(0.95))
        .column("P99_LATENCY", |row| row.latency_ns.quantile(0.99))
        .column("SUM_CPU_TIME", |row| row.sums.cpu_ns)
        .column("AVG_CPU_TIME", |row| row.average(row.sums.cpu_ns))
        .column("SUM_RU", |row| row.sums.request_units)
        .column("AVG_MEM", |row| row.average(row.sums.mem_bytes.sum))
        .column("MAX_MEM", |row| row.sums.mem_bytes.max)
        .column("AVG_DISK", |row| row.average(row.sums.disk_bytes.sum))
        .column("MAX_DISK", |row| row.sums.disk_bytes.max)
        .column("AVG_PROCESSED_KEYS", |row| row.average(row.sums.processed_keys.sum))
        .column("MAX_PROCESSED_KEYS", |row| row.sums.processed_keys.max)
        .column("AVG_SKIPPED_KEYS", |row| row.average(row.sums.skipped_keys.sum))
        .column("MAX_SKIPPED_KEYS", |row| row.sums.skipped_keys.max)
        .column("SUM_COP_TASK_NUM", |row| row.sums.cop_tasks)
        .column("AVG_RESULT_ROWS", |row| row.sums.result_rows as f64 / row.count() as f64)
        .column("AVG_AFFECTED_ROWS", |row| row.sums.affected_rows as f64 / row.count() as f64)
        .column("PLAN_CACHE_HITS", |row| row.sums.plan_cache_hits)
        .column("RESOURCE_GROUP", |row| Some(row.series()?.client.group.clone()))
        .typed_column("FIRST_SEEN", MICROSECONDS, |row| row.first_seen)
        .typed_column("LAST_SEEN", MICROSECONDS, |row| row.last_seen)
        .finish()
}
