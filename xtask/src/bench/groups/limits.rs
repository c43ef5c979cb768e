//! Four kinds of load under a rate, and how soon a runaway is killed.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::{Load, create_tables, join, point_select, usage};
use crate::bench::{print_header, print_row};
use crate::client::{Client, server_error};
use crate::server::Server;

const RATE: u64 = 100;
const PAD_BYTES: u64 = 600;
/// Reading this many rows costs more than a second's units, so one scan lasts the whole run.
const ROWS_PER_SECOND: u64 = 12_000;
const SCAN: &str = "SELECT SUM(k + LENGTH(pad)) FROM t";
const COMPUTATION: &str = "DO BENCHMARK(100000000000, SQRT(RAND()))";

const THRESHOLD: Duration = Duration::from_millis(100);
const KILL_WITHIN: Duration = Duration::from_millis(100);
const KILLS: usize = 5;
const RUNAWAY: u16 = 8253;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How long each load runs. A group starts with one second's units in hand
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    create_tables(&mut server.connect()?, options.seconds * ROWS_PER_SECOND, PAD_BYTES)?;
    let mut misses = rates(&server, options.seconds)?;
    misses.extend(kills(&server)?);
    ensure!(misses.is_empty(), "missed: {}", misses.join("; "));
    Ok(())
}

/// Returns the loads that missed their targets.
fn rates(server: &Server, seconds: u64) -> Result<Vec<&'static str>> {
    let mut admin = server.connect()?;
    let mut misses = Vec::new();
    admin.run("CREATE TABLE written (v BLOB)")?;
    let write = |client: &mut Client| client.run("INSERT INTO written VALUES (REPEAT('x', 2000))");
    let loads = [
        Load { group: "short statements", connections: 4, work: &point_select },
        Load { group: "one long scan", connections: 1, work: &|client| client.run(SCAN) },
        Load { group: "computation", connections: 2, work: &|client| client.run(COMPUTATION) },
        Load { group: "writes", connections: 4, work: &write },
    ];
    print_header(&[
        "Load",
        "Statements",
        "RU a second",
        "Of the limit",
        "Group's RU",
        "Statements' RU",
    ]);
    for load in loads {
        let group = load.group;
        admin.run(&format!("CREATE RESOURCE GROUP `{group}` RU_PER_SEC = {RATE}"))?;
        let (rate, _) = load.during(server, || {
            let started = Instant::now();
            sleep(Duration::from_secs(seconds));
            Ok(usage(&mut admin, group, "ru")? / started.elapsed().as_secs_f64())
        })?;
        // A statement is booked just after its reply has been sent.
        sleep(Duration::from_millis(100));
        let total = usage(&mut admin, group, "ru")?;
        let summed: f64 = admin
            .text(&format!(
                "SELECT SUM(sum_ru) FROM information_schema.statements_summary_history
                 WHERE resource_group = '{group}'"
            ))?
            .parse()?;
        let share = rate / RATE as f64;
        print_row(&[
            group.into(),
            usage(&mut admin, group, "statements")?.to_string(),
            format!("{rate:.1}"),
            format!("{:.1}%", 100.0 * share),
            format!("{total:.6}"),
            format!("{summed:.6}"),
        ]);
        misses
            .extend(((share - 1.0).abs() > 0.1 || (total - summed).abs() > 1e-6).then_some(group));
    }
    Ok(misses)
}

/// Returns the statements that were killed too late.
fn kills(server: &Server) -> Result<Vec<&'static str>> {
    let mut holder = server.connect()?;
    let mut misses = Vec::new();
    holder.run(&format!(
        "CREATE RESOURCE GROUP runaways QUERY_LIMIT = (EXEC_ELAPSED = '{THRESHOLD:?}' ACTION = KILL);
         BEGIN; SELECT * FROM t WHERE id = 0 FOR UPDATE"
    ))?;
    let mut client = join(server, "runaways")?;
    print_header(&["Runaway", &format!("Killed after its threshold, the latest of {KILLS}")]);
    for (name, sql) in [
        ("computation", COMPUTATION),
        ("a cross join", "SELECT SUM(a.n + b.n + c.n + d.n + e.n) FROM n a, n b, n c, n d, n e"),
        ("a costly scan", "SELECT MAX(SHA2(REPEAT(pad, 20), 256)) FROM t"),
        ("SLEEP", "DO SLEEP(1000)"),
        ("a lock wait", "UPDATE t SET k = 1 WHERE id = 0"),
    ] {
        let mut latest = Duration::ZERO;
        for _ in 0..KILLS {
            let started = Instant::now();
            let Err(error) = client.run(sql) else { bail!("{name} was not killed") };
            latest = latest.max(started.elapsed().saturating_sub(THRESHOLD));
            let error = server_error(error)?;
            ensure!(error.code == RUNAWAY, error);
        }
        print_row(&[name.into(), format!("{:.1} ms", latest.as_secs_f64() * 1e3)]);
        misses.extend((latest > KILL_WITHIN).then_some(name));
    }
    Ok(misses)
}
