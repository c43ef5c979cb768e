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
const ROUNDS: usize = 11;
/// For the scans to spend the units that their group starts with.
const WARM_UP: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How long each measurement takes
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..))]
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
        sleep(WARM_UP);
        Ok(())
    })?;
    let units_per_cpu_second = usage(&mut admin, "scans", "ru / cpu_ns * 1e9")?;
    let cores = available_parallelism()?.get() as f64;
    let mut limit =
        |rate: f64| admin.run(&format!("ALTER RESOURCE GROUP scans RU_PER_SEC = {rate}"));
    let guess = (units_per_cpu_second * cores * SHARE_OF_MACHINE).ceil();
    limit(guess)?;
    // A unit takes more CPU time in short steps on a busy machine, so the guess is corrected.
    let used = |_| Ok(measure(&server, "selects", &scans("scans", SCANNERS), options)?[3]);
    let used = quantile(&(0..3).map(used).collect::<Result<Vec<_>>>()?, 0.5);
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
        // The two that the targets compare come closest in time.
        for case in [1, 2, 0] {
            let (_, group, scans) = &cases[case];
            rounds[case].push(measure(&server, group, scans, options)?);
        }
    }
    let medians = rounds.each_ref().map(|rounds| {
        [0, 1, 2, 3].map(|at| quantile(&rounds.iter().map(|it| it[at]).collect::<Vec<_>>(), 0.5))
    });
    // Of the figure at `at`, to that of the selects alone in the same round.
    let ratio = |case: usize, at: usize| {
        let ratios = rounds[case].iter().zip(&rounds[0]).map(|(it, alone)| it[at] / alone[at]);
        quantile(&ratios.collect::<Vec<_>>(), 0.5)
    };
    print_header(&[
        "Point selects",
        "A second",
        "Kept",
        "p50",
        "p99",
        "p99 grew",
        "Scans' share of CPU",
    ]);
    for (case, [rate, p50, p99, scan_cores]) in medians.into_iter().enumerate() {
        print_row(&[
            cases[case].0.into(),
            format!("{rate:.0}"),
            format!("{:.0}%", 100.0 * ratio(case, 0)),
            format!("{:.0} µs", p50 * 1e6),
            format!("{:.0} µs", p99 * 1e6),
            format!("{:.2}×", ratio(case, 2)),
            format!("{:.0}%", 100.0 * scan_cores / cores),
        ]);
    }
    ensure!(ratio(2, 0) >= 0.8, "missed: the selects keep 80% of their throughput");
    ensure!(ratio(2, 2) <= 2.0, "missed: their p99 at most doubles");
    Ok(())
}

fn scans(group: &'static str, connections: usize) -> Load<'static> {
    Load { group, connections, work: &|client| client.run(SCAN) }
}

/// The selects a second, their p50 and p99 in seconds, and the cores that the scans kept busy.
fn measure(
    server: &Server,
    group: &'static str,
    scans: &Load,
    options: &Options,
) -> Result<[f64; 4]> {
    let warm_up =
        if scans.group == "scans" && scans.connections > 0 { WARM_UP } else { Duration::ZERO };
    let measured = scans.during(server, || {
        sleep(warm_up);
        measure_selects(server, group, options)
    });
    Ok(measured?.0)
}

fn measure_selects(server: &Server, group: &'static str, options: &Options) -> Result<[f64; 4]> {
    let mut admin = server.connect()?;
    let seconds = options.seconds as f64;
    let selects = Load { group, connections: options.connections.into(), work: &point_select };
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
