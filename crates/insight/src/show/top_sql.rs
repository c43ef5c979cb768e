//! `TOP_SQL`, `TOP_SQL_RECENT` and `TOP_SQL_HISTORY`.

use std::sync::Arc;

use reckon_catalog::{SystemTable, SystemTableBuilder};

use super::columns::{Columns, OWN_USER, view};
use crate::clock::timestamp;
use crate::collect::recorder::Recorder;
use crate::keep::costs::{Cost, Interval, Subject};

struct Row {
    start_second: i64,
    subject: Subject,
    cost: Cost,
}

pub(super) fn seconds(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    latest_seconds("TOP_SQL", recorder, usize::MAX)
}

/// For those who ask every few seconds, and should not pay for reading an hour.
pub(super) fn recent(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    latest_seconds("TOP_SQL_RECENT", recorder, 60)
}

fn latest_seconds(name: &str, recorder: &Arc<Recorder>, count: usize) -> Arc<SystemTable> {
    with_columns(view(name, OWN_USER, recorder, move |recorder| {
        let seconds = recorder.records.seconds.lock().latest(count);
        Ok(seconds.into_iter().flat_map(|second| rows(Interval::clone(&second))))
    }))
}

pub(super) fn history(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    with_columns(view("TOP_SQL_HISTORY", OWN_USER, recorder, |recorder| {
        Ok(recorder.records.history.minutes()?.flat_map(rows))
    }))
}

fn rows(Interval { start_second, rows }: Interval) -> impl Iterator<Item = Row> {
    rows.into_iter().map(move |(subject, cost)| Row { start_second, subject, cost })
}

fn with_columns(table: SystemTableBuilder<Row>) -> Arc<SystemTable> {
    table
        .column("TIME", |row| timestamp(row.start_second))
        .column("KIND", |row| match row.subject {
            Subject::Statement(_) => "statement",
            Subject::Others => "others",
            Subject::Background(_) => "background",
        })
        .digest("SQL_DIGEST", |row| Some(row.subject.series()?.digests.sql))
        .plan_digest(|row| Some(row.subject.series()?.digests.plan))
        .text("DIGEST_TEXT", |row| match &row.subject {
            Subject::Statement(series) => Some(&series.normalized),
            Subject::Others => None,
            Subject::Background(name) => Some(name),
        })
        .column("USER", |row| Some(row.subject.series()?.client.user.clone()))
        .column("SCHEMA_NAME", |row| row.subject.series()?.client.schema.clone())
        .column("RESOURCE_GROUP", |row| Some(row.subject.series()?.client.group.clone()))
        .column("CPU_NS", |row| row.cost.cpu_ns)
        .column("EXEC_COUNT", |row| row.cost.executions)
        .column("DURATION_NS", |row| row.cost.duration_ns)
        .column("PROCESSED_KEYS", |row| row.cost.processed_keys)
        .column("MEM_PEAK_BYTES", |row| row.cost.mem_peak_bytes)
        .column("RU", |row| row.cost.request_units)
        .finish()
}
