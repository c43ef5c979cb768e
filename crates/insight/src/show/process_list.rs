//! `PROCESSLIST` and `SHOW PROCESSLIST`.

use std::sync::Arc;

use reckon_catalog::{SystemTable, SystemTableBuilder};
use reckon_meter::{ServerArc, Totals};
use reckon_sql::Digest;
use reckon_types::DataType;

use super::columns::{Columns, OWN_USER, view};
use crate::collect::progress::Progress;
use crate::collect::recorder::Recorder;
use crate::collect::registry::Process;
use crate::identity::Client;

/// How much of a statement SHOW PROCESSLIST prints without FULL.
const BRIEF_CHARACTERS: usize = 100;

struct Row {
    process: ServerArc<Process>,
    client: ServerArc<Client>,
    command: &'static str,
    seconds: i64,
    state: &'static str,
    progress: Option<Progress>,
    sql: Option<String>,
    digest: Option<Digest>,
    /// The running statement's.
    totals: Totals,
}

pub(super) fn table(recorder: &Arc<Recorder>) -> Arc<SystemTable> {
    let names = ["ID", "USER", "HOST", "DB", "COMMAND", "TIME", "STATE", "INFO"];
    with_mysql_columns("PROCESSLIST", recorder, names, usize::MAX)
        .digest("DIGEST", |row| row.digest)
        .column("MEM", |row| row.totals.mem_bytes)
        .column("DISK", |row| row.totals.disk_peak_bytes)
        .column("CPU_NS", |row| row.totals.cpu_ns)
        .column("RU", |row| row.totals.request_units())
        .column("RESOURCE_GROUP", |row| row.client.group.clone())
        .finish()
}

pub(crate) fn show(recorder: &Arc<Recorder>, full: bool) -> Arc<SystemTable> {
    let names = ["Id", "User", "Host", "db", "Command", "Time", "State", "Info"];
    with_mysql_columns("", recorder, names, if full { usize::MAX } else { BRIEF_CHARACTERS })
        .finish()
}

fn with_mysql_columns(
    table: &str,
    recorder: &Arc<Recorder>,
    [id, user, host, db, command, time, state, info]: [&str; 8],
    max_characters: usize,
) -> SystemTableBuilder<Row> {
    view(table, OWN_USER, recorder, |recorder| Ok(recorder.processes().into_iter().map(row)))
        .column(id, |row| u64::from(row.process.id))
        .column(user, |row| row.client.user.clone())
        .column(host, |row| row.process.host.clone())
        .column(db, |row| row.client.schema.clone())
        .column(command, |row| row.command)
        .column(time, |row| row.seconds)
        .column(state, |row| row.progress.map_or_else(|| row.state.to_owned(), |it| it.to_string()))
        .typed_column(info, DataType::TEXT, move |row| {
            Some(row.sql.as_ref()?.chars().take(max_characters).collect::<String>())
        })
}

fn row(process: ServerArc<Process>) -> Row {
    let activity = process.activity.lock();
    let statement = activity.statement.as_ref();
    let sql = statement.and_then(|statement| statement.sql.as_deref());
    Row {
        process: process.clone(),
        client: activity.client.clone(),
        command: match statement {
            _ if activity.is_killed => "Killed",
            Some(_) => "Query",
            None if process.close.is_none() => "Daemon",
            None => "Sleep",
        },
        seconds: activity.since.elapsed().as_secs() as i64,
        state: match (statement, sql) {
            (None, _) => "",
            (Some(_), None) => "starting",
            (Some(_), Some(_)) => "executing",
        },
        progress: statement.and_then(|statement| statement.progress),
        sql: sql.map(|sql| sql.sample.clone()),
        digest: sql.map(|sql| sql.digest),
        totals: statement
            .map(|statement| statement.ledger.totals_with_running_jobs())
            .unwrap_or_default(),
    }
}
