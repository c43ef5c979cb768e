//! What the server is doing, read over the MySQL protocol.

use std::fmt;

use mysql::prelude::Queryable;
use mysql::{Conn, Result, Row};

use crate::text::{bytes, count, duration, printable};

/// Rates are averages over the last this many whole seconds, or as many as the server has run.
pub(crate) const WINDOW_SECONDS: u32 = 10;
/// How far back `TOP_SQL_RECENT` goes.
pub(crate) const CHART_SECONDS: usize = 60;
const PRINTED_STATEMENTS: usize = 10;
const PRINTED_CHARACTERS: usize = 100;

/// One reading. It prints as a plain table of the costliest statements.
#[derive(Default)]
pub struct Snapshot {
    /// The server's CPU nanoseconds in each of the last seconds, newest first.
    pub(crate) cpu_ns: Vec<u64>,
    pub(crate) statements: Vec<TopSqlRow>,
    pub(crate) running: Vec<RunningRow>,
}

/// Its figures are for each second.
pub(crate) struct TopSqlRow {
    /// Empty for the rows that are no statement.
    pub(crate) digest: String,
    pub(crate) text: String,
    pub(crate) cpu_ns: f64,
    pub(crate) executions: f64,
    pub(crate) duration_ns: f64,
    pub(crate) keys: f64,
    pub(crate) request_units: f64,
}

pub(crate) struct RunningRow {
    pub(crate) id: u64,
    pub(crate) digest: String,
    pub(crate) text: String,
    user: String,
    seconds: f64,
    cpu_ns: f64,
    memory_bytes: f64,
}

impl Snapshot {
    pub fn read(connection: &mut Conn) -> Result<Snapshot> {
        let by_second: Vec<(i64, u64)> = connection.query(
            "SELECT TIMESTAMPDIFF(SECOND, time, NOW()), SUM(cpu_ns) \
             FROM information_schema.cluster_top_sql_recent GROUP BY 1",
        )?;
        let mut cpu_ns = Vec::new();
        for (age, spent_ns) in by_second {
            if let Ok(age @ 1..=CHART_SECONDS) = usize::try_from(age) {
                cpu_ns.resize(cpu_ns.len().max(age), 0);
                cpu_ns[age - 1] = spent_ns;
            }
        }
        let seconds = cpu_ns.len().clamp(1, WINDOW_SECONDS as usize) as f64;
        let statements = connection.query_map(
            format!(
                "SELECT kind, sql_digest, MIN(digest_text), SUM(cpu_ns), SUM(exec_count), \
                 SUM(duration_ns), SUM(processed_keys), SUM(ru) \
                 FROM information_schema.cluster_top_sql_recent \
                 WHERE time >= NOW() - INTERVAL {WINDOW_SECONDS} SECOND \
                 GROUP BY kind, sql_digest ORDER BY 4 DESC"
            ),
            |row: Row| TopSqlRow {
                text: match text(&row, 0).as_str() {
                    "statement" => text(&row, 2),
                    kind => format!("({kind})"),
                },
                digest: text(&row, 1),
                cpu_ns: number(&row, 3) / seconds,
                executions: number(&row, 4) / seconds,
                duration_ns: number(&row, 5) / seconds,
                keys: number(&row, 6) / seconds,
                request_units: number(&row, 7) / seconds,
            },
        )?;
        let running = connection.query_map(
            "SELECT id, digest, info, user, time, cpu_ns, mem FROM information_schema.cluster_processlist \
             WHERE info IS NOT NULL AND id <> CONNECTION_ID() ORDER BY time DESC, id LIMIT 200",
            |row: Row| RunningRow {
                id: number(&row, 0) as u64,
                digest: text(&row, 1),
                text: text(&row, 2),
                user: text(&row, 3),
                seconds: number(&row, 4),
                cpu_ns: number(&row, 5),
                memory_bytes: number(&row, 6),
            },
        )?;
        Ok(Snapshot { cpu_ns, statements, running })
    }
}

/// The lines of the plan that a statement used last.
pub(crate) fn plan(connection: &mut Conn, digest: &str) -> Result<Vec<String>> {
    let plan: Option<Option<String>> = connection.exec_first(
        "SELECT plan FROM information_schema.top_sql_plans WHERE sql_digest = ? \
         ORDER BY last_seen DESC LIMIT 1",
        (digest,),
    )?;
    let plan = plan.flatten().unwrap_or_default();
    Ok(plan.lines().map(|line| printable(&line.replace('\t', "  "))).collect())
}

/// Whether it was still running. If not, its connection may be at another, and is left alone.
pub(crate) fn kill(connection: &mut Conn, id: u64, digest: &str) -> Result<bool> {
    let still: Option<u64> = connection.exec_first(
        "SELECT id FROM information_schema.cluster_processlist WHERE id = ? AND digest = ?",
        (id, digest),
    )?;
    still.map_or(Ok(false), |id| connection.query_drop(format!("KILL QUERY {id}")).map(|()| true))
}

/// Every text from the server passes through here.
fn text(row: &Row, column: usize) -> String {
    match row.as_ref(column) {
        Some(mysql::Value::Bytes(bytes)) => printable(&String::from_utf8_lossy(bytes)),
        _ => String::new(),
    }
}

fn number(row: &Row, column: usize) -> f64 {
    text(row, column).parse().unwrap_or_default()
}

impl TopSqlRow {
    pub(crate) const HEADINGS: [&str; 6] =
        ["CPU", "RUNS/S", "LATENCY", "KEYS/S", "RU/S", "STATEMENT"];

    pub(crate) fn latency_ns(&self) -> Option<f64> {
        (self.executions > 0.0).then(|| self.duration_ns / self.executions)
    }

    pub(crate) fn cells(&self) -> [String; 6] {
        [
            format!("{:.1}%", self.cpu_ns / 1e7),
            count(self.executions),
            self.latency_ns().map_or("-".into(), duration),
            count(self.keys),
            count(self.request_units),
            self.text.clone(),
        ]
    }
}

impl RunningRow {
    pub(crate) const HEADINGS: [&str; 6] = ["ID", "USER", "TIME", "CPU", "MEMORY", "STATEMENT"];

    pub(crate) fn cells(&self) -> [String; 6] {
        [
            self.id.to_string(),
            self.user.clone(),
            format!("{}s", self.seconds),
            duration(self.cpu_ns),
            bytes(self.memory_bytes),
            self.text.clone(),
        ]
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.statements.iter().take(PRINTED_STATEMENTS).map(TopSqlRow::cells);
        print(f, TopSqlRow::HEADINGS, rows)?;
        if !self.running.is_empty() {
            writeln!(f)?;
            print(f, RunningRow::HEADINGS, self.running.iter().map(RunningRow::cells))?;
        }
        Ok(())
    }
}

fn print(
    f: &mut fmt::Formatter,
    headings: [&str; 6],
    rows: impl Iterator<Item = [String; 6]>,
) -> fmt::Result {
    for [figures @ .., text] in [headings.map(String::from)].into_iter().chain(rows) {
        figures.iter().try_for_each(|figure| write!(f, "{figure:>8} "))?;
        let more = if text.chars().count() > PRINTED_CHARACTERS { "…" } else { "" };
        writeln!(f, " {text:.PRINTED_CHARACTERS$}{more}")?;
    }
    Ok(())
}
