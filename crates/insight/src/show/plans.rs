//! `TOP_SQL_PLANS`.

use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::SystemTable;
use reckon_meter::ServerArc;

use super::columns::{Columns, MICROSECONDS, OWN_USER, view};
use crate::collect::recorder::Recorder;
use crate::identity::Example;
use crate::keep::summary::Executions;

struct Row {
    example: ServerArc<Example>,
    first_seen: Timestamp,
    last_seen: Timestamp,
    executions: u64,
    average_cpu_ns: u64,
    is_regressed: bool,
}

pub(super) fn table(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    view("TOP_SQL_PLANS", OWN_USER, recorder, |recorder| Ok(rows(recorder)))
        .digest("SQL_DIGEST", |row| Some(row.example.series.digests.sql))
        .plan_digest(|row| Some(row.example.series.digests.plan))
        .text("PLAN", |row| Some(&row.example.plan.as_ref()?.text))
        .typed_column("FIRST_SEEN", MICROSECONDS, |row| row.first_seen)
        .typed_column("LAST_SEEN", MICROSECONDS, |row| row.last_seen)
        .column("EXEC_COUNT", |row| row.executions)
        .column("AVG_CPU_NS", |row| row.average_cpu_ns)
        .column("REGRESSED", |row| i64::from(row.is_regressed))
        .hidden_column("USER", |row| row.example.series.client.user.clone())
        .finish()
}

fn rows(recorder: &Recorder) -> Vec<Row> {
    let row = |plan: &Executions| {
        Some(Row {
            example: plan.example.clone()?,
            first_seen: plan.first_seen,
            last_seen: plan.last_seen,
            executions: plan.count(),
            average_cpu_ns: plan.average(plan.sums.cpu_ns),
            is_regressed: false,
        })
    };
    let mut rows: Vec<_> =
        recorder.current_tally().summaries.plans.rows().filter_map(row).collect();
    // A plan replaces another when it first appears, and again if it comes back.
    mark_regressions(&mut rows, |row| row.last_seen);
    mark_regressions(&mut rows, |row| row.first_seen);
    rows
}

/// Compares each plan with the same statement's previous one by `time`.
fn mark_regressions(rows: &mut [Row], time: fn(&Row) -> Timestamp) {
    let statement = |row: &Row| row.example.series.digests.sql;
    rows.sort_by_key(|row| (statement(row), time(row)));
    for plans in rows.chunk_by_mut(|a, b| statement(a) == statement(b)) {
        let mut previous_ns = None;
        for plan in plans.iter_mut().filter(|plan| plan.executions > 0) {
            let cpu_ns = plan.average_cpu_ns;
            plan.is_regressed |= previous_ns.replace(cpu_ns).is_some_and(|ns| ns <= cpu_ns / 2);
        }
    }
}
