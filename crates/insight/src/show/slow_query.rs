//! `SLOW_QUERY`, which reads the slow log's files.

use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::{SystemTable, SystemTableBuilder};
use reckon_sql::Digest;

use super::columns::{Columns, MICROSECONDS, OWN_USER, view};
use crate::collect::recorder::Recorder;
use crate::keep::slow_log::LoggedQuery;

pub(super) fn table(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    with_columns(view("SLOW_QUERY", OWN_USER, recorder, |recorder| {
        recorder.records.slow_log.read()
    }))
}

pub(crate) fn latest(recorder: &Arc<Recorder>, digest: Digest, count: usize) -> Arc<SystemTable> {
    with_columns(view("", OWN_USER, recorder, move |recorder| {
        recorder.records.slow_log.latest(digest, count)
    }))
}

fn with_columns(table: SystemTableBuilder<LoggedQuery>) -> Arc<SystemTable> {
    let text = |key| move |row: &LoggedQuery| row.get::<String>(key);
    let count = |key| move |row: &LoggedQuery| row.get::<u64>(key);
    let real = |key| move |row: &LoggedQuery| row.get::<f64>(key);
    let flag = |key| move |row: &LoggedQuery| Some(i64::from(row.get::<String>(key)? == "Yes"));
    table
        .typed_column("TIME", MICROSECONDS, |row| row.get::<Timestamp>("Time"))
        .column("CONN_ID", count("Id"))
        .column("USER", text("User"))
        .column("HOST", text("Host"))
        .column("DB", text("Schema"))
        .column("QUERY_TIME", real("Query_time"))
        .column("CPU_NS", |row| Some((row.get::<f64>("Cpu_time")? * 1e9).round() as u64))
        .column("RU", real("Request_units"))
        .column("MEM_PEAK_BYTES", count("Mem_peak_bytes"))
        .column("DISK_PEAK_BYTES", count("Disk_peak_bytes"))
        .column("PROCESSED_KEYS", count("Rows_examined"))
        .column("SKIPPED_KEYS", count("Skipped_keys"))
        .column("READ_BYTES", count("Read_bytes"))
        .column("WRITTEN_KEYS", count("Written_keys"))
        .column("WRITTEN_BYTES", count("Written_bytes"))
        .column("COP_TASKS", count("Cop_tasks"))
        .column("COP_REQUESTS", count("Cop_requests"))
        .column("RESULT_ROWS", count("Rows_sent"))
        .column("AFFECTED_ROWS", count("Rows_affected"))
        .column("SUCC", flag("Succeeded"))
        .column("PLAN_FROM_CACHE", flag("Plan_from_cache"))
        .column("RESOURCE_GROUP", text("Resource_group"))
        .digest("DIGEST", |row| row.get("Digest"))
        .plan_digest(|row| Some(row.get("Plan_digest")))
        .text("QUERY", |row| Some(&row.sql))
        .finish()
}
