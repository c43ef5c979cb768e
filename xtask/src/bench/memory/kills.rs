//! How soon a statement stops, whatever it is doing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::Bench;
use crate::bench::{print_header, print_row};
use crate::client::{Client, server_error};
use crate::server::Server;

const KILLED: u16 = 1317;
const TIMED_OUT: u16 = 3024;
const TARGET: Duration = Duration::from_millis(100);
/// Each statement is stopped at each of these moments, and the slowest stop counts.
const MOMENTS_MS: [u64; 3] = [50, 250, 600];

const STATEMENTS: [(&str, &str); 8] = [
    ("Scan", "SELECT MAX(SHA2(SHA2(pad, 512), 512)) FROM big"),
    ("Cross join", "SELECT SUM(a.n + b.n + c.n + d.n) FROM n a, n b, n c, n d"),
    ("Sort", "SELECT pad FROM big ORDER BY CONVERT(pad USING utf8mb4)"),
    ("Hash aggregate", "SELECT COUNT(*) FROM big GROUP BY CONVERT(pad USING utf8mb4)"),
    (
        "Recursive CTE",
        "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r) SELECT COUNT(*) FROM r",
    ),
    (
        "Regular expression",
        "SELECT SUM(REGEXP_LIKE(REPEAT(MD5(n), 500000), '([0-9a-f]*[0-7]){40}[0-9a-f]{24}x')) FROM n",
    ),
    ("Lock wait", "SELECT * FROM n WHERE n = 0 FOR UPDATE"),
    ("UPDATE", "UPDATE big SET pad = REVERSE(pad)"),
];

impl Bench {
    pub(super) fn kills(&mut self) -> Result<()> {
        let mut client = self.connect(0)?;
        let mut holder = self.server.connect()?;
        client.run("SET cte_max_recursion_depth = 4000000000")?;
        holder.run("BEGIN; DELETE FROM n WHERE n = 0")?;
        print_header(&["Stops within", "KILL QUERY", "max_execution_time"]);
        for (name, sql) in STATEMENTS {
            let mut by_kill = Duration::ZERO;
            let mut by_time = None;
            for moment in MOMENTS_MS.map(Duration::from_millis) {
                by_kill = by_kill.max(kill_after(&self.server, &mut client, sql, moment)?);
                if !sql.starts_with("UPDATE") {
                    by_time = by_time.max(Some(time_out_after(&mut client, sql, moment)?));
                }
            }
            self.expect(
                by_time.unwrap_or_default().max(by_kill) <= TARGET,
                format!("{name}: stops"),
            );
            let shown = |delay: Duration| format!("{} ms", delay.as_millis());
            print_row(&[name.into(), shown(by_kill), by_time.map(shown).unwrap_or_default()]);
        }
        Ok(())
    }
}

/// The time from sending KILL until the statement's error arrives.
pub(super) fn kill_after(
    server: &Server,
    client: &mut Client,
    sql: &str,
    moment: Duration,
) -> Result<Duration> {
    let mut killer = server.connect()?;
    let kill = format!("KILL QUERY {}", client.0.connection_id());
    std::thread::scope(|scope| {
        let killing = scope.spawn(|| {
            std::thread::sleep(moment);
            let sent = Instant::now();
            killer.run(&kill).map(|()| sent)
        });
        let ended = run_until(client, sql, KILLED)?;
        Ok(ended - killing.join().map_err(|_| anyhow!("the killer panicked"))??)
    })
}

fn time_out_after(client: &mut Client, sql: &str, moment: Duration) -> Result<Duration> {
    client.run(&format!("SET max_execution_time = {}", moment.as_millis()))?;
    let due = Instant::now() + moment;
    let ended = run_until(client, sql, TIMED_OUT)?;
    client.run("SET max_execution_time = 0").map(|()| ended - due)
}

fn run_until(client: &mut Client, sql: &str, code: u16) -> Result<Instant> {
    let error = client.fingerprint(sql).err().with_context(|| format!("ran to its end: {sql}"))?;
    let error = server_error(error)?;
    ensure!(error.code == code, "{sql}: {error}");
    Ok(Instant::now())
}
