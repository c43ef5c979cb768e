//! Point selects beside heavy scans, with and without a group around the scans.
//!
//! A machine's speed drifts, so the three cases take turns, and each figure is the median of its rounds.

use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Load, create_tables, point_select, usage};
use crate::bench::{print_header, print_row, quantile};
use crate::client::Client;
use crate::server::Server;

const SCAN: &str = "SELECT k, COUNT(*), MAX(MD5(pad)) FROM t WHERE id % 7 <> 0 GROUP BY k";
const SCANNERS: usize = 8;
const SHARE_OF_MACHINE: f64 = 0.1;
const ROUNDS: usize = 3;
/// For the scans to spend the units that their group starts with.
const WARM_UP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How long each of the nine measurements takes
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// Of the point selects
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
    #[arg(long, default_value_t = 1 << 20, value_parser = clap::value_parser!(u64).range(1..))]
    rows: u64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    let mut admin = server.connect()?;
    create_tables(&mut admin, options.rows, 120)?;
    admin.run(&format!("{SCAN}; CREATE RESOURCE GROUP scans PRIORITY = LOW"))?;
    admin.run("CREATE RESOURCE GROUP selects RU_PER_SEC = UNLIMITED")?;

    scans("scans", SCANNERS).during(&server, || {
        sleep(2 * WARM_UP);
        Ok(())
    })?;
    let units_per_cpu_second = usage(&mut admin, "scans", "ru / cpu_ns * 1e9")?;
    let cores = available_parallelism()?.get() as f64;
    let mut limit =
        |rate: f64| admin.run(&format!("ALTER RESOURCE GROUP scans RU_PER_SEC = {rate}"));
    let guess = (units_per_cpu_second * cores * SHARE_OF_MACHINE).ceil();
    limit(guess)?;
    // A unit takes more CPU time in short steps on a busy machine, so the guess is corrected.
    let ([.., used], _) =
        scans("scans", SCANNERS).during(&server, || measure(&server, "selects", options))?;
    let rate = (guess * cores * SHARE_OF_MACHINE / used).ceil();
    limit(rate)?;
    println!("A tenth of {cores} cores is {rate} RU a second for these scans.");

    let cases = [
        ("alone", "selects", scans("scans", 0)),
        ("beside scans, no groups", "default", scans("default", SCANNERS)),
        ("beside scans in a limited group", "selects", scans("scans", SCANNERS)),
    ];
    let mut rounds = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for ((_, group, scans), rounds) in cases.iter().zip(&mut rounds) {
            rounds.push(scans.during(&server, || measure(&server, group, options))?.0);
        }
    }
    let medians = rounds.map(|rounds| {
        [0, 1, 2, 3].map(|at| quantile(&rounds.iter().map(|it| it[at]).collect::<Vec<_>>(), 0.5))
    });
    let [[rate_alone, _, p99_alone, _], _, [rate_limited, _, p99_limited, _]] = medians;
    print_header(&[
        "Point selects",
        "A second",
        "Kept",
        "p50",
        "p99",
        "p99 grew",
        "Scans' share of CPU",
    ]);
    for ((name, ..), [rate, p50, p99, scan_cores]) in cases.iter().zip(medians) {
        print_row(&[
            name.to_string(),
            format!("{rate:.0}"),
            format!("{:.0}%", 100.0 * rate / rate_alone),
            format!("{:.0} µs", p50 * 1e6),
            format!("{:.0} µs", p99 * 1e6),
            format!("{:.2}×", p99 / p99_alone),
            format!("{:.0}%", 100.0 * scan_cores / cores),
        ]);
    }
    ensure!(rate_limited >= 0.8 * rate_alone, "missed: the selects keep 80% of their throughput");
    ensure!(p99_limited <= 2.0 * p99_alone, "missed: their p99 at most doubles");
    Ok(())
}

fn scans(group: &'static str, connections: usize) -> Load<'static> {
    Load { group, connections, work: &|client| client.run(SCAN) }
}

/// The selects a second, their p50 and p99 in seconds, and the cores that the scans kept busy.
fn measure(server: &Server, group: &'static str, options: &Options) -> Result<[f64; 4]> {
    let (mut admin, seconds) = (server.connect()?, options.seconds as f64);
    let selects = Load { group, connections: options.connections.into(), work: &point_select };
    sleep(WARM_UP);
    let before = scan_cpu_seconds(&mut admin)?;
    let (after, latencies) = selects.during(server, || {
        sleep(Duration::from_secs(options.seconds));
        scan_cpu_seconds(&mut admin)
    })?;
    ensure!(!latencies.is_empty(), "no select was answered");
    let [p50, p99] = [0.5, 0.99].map(|fraction| quantile(&latencies, fraction));
    Ok([latencies.len() as f64 / seconds, p50, p99, (after - before) / seconds])
}

/// Of the scans that have ended and of those that run.
fn scan_cpu_seconds(client: &mut Client) -> Result<f64> {
    let sum = |column, view, digest| {
        let digest = format!("{digest} = STATEMENT_DIGEST('{SCAN}')");
        format!("(SELECT IFNULL(SUM({column}), 0) FROM information_schema.{view} WHERE {digest})")
    };
    let ended = sum("sum_cpu_time", "statements_summary_history", "digest");
    let running = sum("cpu_ns", "processlist", "digest");
    Ok(client.text(&format!("SELECT ({ended} + {running}) / 1e9"))?.parse()?)
}
