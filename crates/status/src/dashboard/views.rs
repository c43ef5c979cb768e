//! What each view shows. Rows keep the names of their SQL columns.

use reckon_insight::{Dimension, Metric, Selection};
use reckon_sql::Digest;
use reckon_sql::ast::ShowKind;
use reckon_types::Value;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::ViewResult;
use crate::database::{JsonTable, Row, TableReader, number};
use crate::http_error::HttpError;
use crate::profiles::parse_digest;
use crate::state::PortState;

const DEFAULT_RANGE_SECONDS: u32 = 300;
/// Of a list that can be long, so that an answer stays small.
const MAX_ROWS: usize = 200;
/// A group's rate is taken over this long.
const RATE_SECONDS: i64 = 10;
const SLOW_RUNS: usize = 50;
const TABLE_COLUMNS: [&str; 6] =
    ["Db_name", "Table_name", "Row_count", "Modify_count", "Last_analyze_time", "Healthy"];

#[derive(Deserialize)]
pub(super) struct NoParameters {}

#[derive(Deserialize)]
pub(super) struct OfStatement {
    sql_digest: String,
}

impl OfStatement {
    pub(super) fn digest(&self) -> Result<Digest, HttpError> {
        parse_digest(&self.sql_digest)
    }
}

/// The range is `from` and `to` in seconds since 1970, or else the `last` so many seconds.
#[derive(Deserialize)]
pub(super) struct Chart {
    from: Option<i64>,
    to: Option<i64>,
    last: Option<u32>,
    #[serde(default)]
    by: Dimension,
    #[serde(default)]
    metric: Metric,
    sql_digest: Option<String>,
    user: Option<String>,
    schema: Option<String>,
    group: Option<String>,
}

/// Whoever is let in holds PROCESS, and so sees every user's rows in SQL too.
fn chart(server: &PortState, chart: Chart) -> ViewResult {
    let to = chart.to.unwrap_or_else(|| server.insight.current_second());
    let last = chart.last.unwrap_or(DEFAULT_RANGE_SECONDS);
    let selection = Selection {
        seconds: chart.from.unwrap_or(to.saturating_sub(last.into()))..to,
        dimension: chart.by,
        metric: chart.metric,
        sql_digest: chart.sql_digest.as_deref().map(parse_digest).transpose()?,
        user: chart.user,
        schema: chart.schema,
        group: chart.group,
    };
    let mut answer = json!(server.insight.breakdown(&selection)?);
    answer["now"] = server.insight.current_second().into();
    answer["enabled"] = server.insight.is_top_sql_on().into();
    Ok(answer)
}

pub(super) fn top_sql(server: &PortState, reader: &TableReader, parameters: Chart) -> ViewResult {
    let regressed = reader.table("CLUSTER_TOP_SQL_PLANS")?.matching("REGRESSED", 1_i64)?;
    Ok(json!({
        "chart": chart(server, parameters)?,
        "regressed": regressed.select(&["SQL_DIGEST", "PLAN_DIGEST", "FIRST_SEEN", "LAST_SEEN"])?,
    }))
}

pub(super) fn statement(server: &PortState, reader: &TableReader, parameters: Chart) -> ViewResult {
    let digest = parse_digest(parameters.sql_digest.as_deref().unwrap_or_default())?.to_string();
    let of_statement = |table, column| reader.table(table)?.matching(column, digest.as_str());
    Ok(json!({
        "chart": chart(server, Chart { by: Dimension::Plan, ..parameters })?,
        "plans": last(of_statement("CLUSTER_TOP_SQL_PLANS", "SQL_DIGEST")?.rows()?),
        "summaries": last(of_statement("CLUSTER_STATEMENTS_SUMMARY_HISTORY", "DIGEST")?.rows()?),
        "watches": of_statement("RUNAWAY_WATCHES", "WATCH_TEXT")?.rows()?,
        "groups": reader.table("RESOURCE_GROUPS")?.select(&["NAME"])?,
    }))
}

pub(super) fn slow_runs(server: &PortState, _: &TableReader, statement: OfStatement) -> ViewResult {
    Ok(json!(JsonTable(server.insight.latest_slow_runs(statement.digest()?, SLOW_RUNS)).rows()?))
}

pub(super) fn now(_: &PortState, reader: &TableReader, _: NoParameters) -> ViewResult {
    let clients = reader.table("CLUSTER_PROCESSLIST")?.filtered("HOST", |it| *it != "".into())?;
    let running = running(reader.table("CLUSTER_PROCESSLIST")?)?;
    Ok(json!({
        "connections": clients.select(&["ID"])?.len(),
        "running_count": running.len(),
        "running": greatest(running, "time"),
        "lock_waits": greatest(reader.table("DATA_LOCK_WAITS")?.rows()?, "wait_ns"),
    }))
}

pub(super) fn memory(_: &PortState, reader: &TableReader, _: NoParameters) -> ViewResult {
    Ok(json!({
        "usage": reader.table("MEMORY_USAGE")?.rows()?.pop(),
        "consumers": reader.table("MEMORY_CONSUMERS")?.rows()?,
        "running": greatest(running(reader.table("PROCESSLIST")?)?, "mem"),
        "cancelled": reader.table("MEMORY_USAGE_OPS_HISTORY")?.rows()?,
    }))
}

pub(super) fn store(_: &PortState, reader: &TableReader, _: NoParameters) -> ViewResult {
    Ok(reader.store_status()?.into())
}

/// The runaways take a privilege of their own. Without it, the reason stands in their place.
pub(super) fn groups(server: &PortState, reader: &TableReader, _: NoParameters) -> ViewResult {
    let now = server.insight.current_second();
    let recent = Selection {
        seconds: now - RATE_SECONDS..now,
        dimension: Dimension::Group,
        metric: Metric::Ru,
        ..Selection::default()
    };
    let runaways = reader.table_in("mysql", "tidb_runaway_queries").and_then(|it| it.rows());
    Ok(json!({
        "groups": reader.table("RESOURCE_GROUPS")?.rows()?,
        "usage": summed_by_name(reader.table("CLUSTER_RESOURCE_GROUP_USAGE")?.rows()?),
        "recent": server.insight.breakdown(&recent)?,
        "watches": last(reader.table("RUNAWAY_WATCHES")?.rows()?),
        "runaways": runaways.map_or_else(|error| error.message().into(), last),
    }))
}

pub(super) fn statistics(_: &PortState, reader: &TableReader, _: NoParameters) -> ViewResult {
    Ok(json!({
        "tables": reader.show(ShowKind::StatsMeta)?.select(&TABLE_COLUMNS)?,
        "health": reader.show(ShowKind::StatsHealthy)?.select(&TABLE_COLUMNS)?,
        "jobs": reader.show(ShowKind::AnalyzeStatus)?.rows()?,
    }))
}

fn running(processes: JsonTable) -> reckon_error::Result<Vec<Row>> {
    let idle = Value::from("");
    processes.filtered("STATE", move |state| *state != idle)?.rows()
}

/// One row for each name, with the sums of the nodes' numbers.
fn summed_by_name(rows: Vec<Row>) -> Vec<Row> {
    let mut sums = Vec::<Row>::new();
    for mut row in rows {
        row.remove("instance");
        let Some(sum) = sums.iter_mut().find(|sum| sum["name"] == row["name"]) else {
            sums.push(row);
            continue;
        };
        for (column, total) in sum {
            total.as_f64().inspect(|before| *total = (before + number(&row, column)).into());
        }
    }
    sums
}

fn last(mut rows: Vec<Row>) -> Json {
    json!(rows.split_off(rows.len().saturating_sub(MAX_ROWS)))
}

fn greatest(mut rows: Vec<Row>, column: &str) -> Json {
    rows.sort_by(|a, b| number(a, column).total_cmp(&number(b, column)));
    last(rows)
}
