//! What Top SQL and the sampler cost the cheapest statement there is.
//!
//! A machine's speed drifts by more than the effect. So short rounds with the feature on and off
//! alternate, in pairs whose order alternates too, and the result is the median of the pairs' ratios.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use mysql::prelude::Queryable;

use super::{print_header, print_row, quantile};
use crate::client::Client;
use crate::server::Server;

const ROWS: u32 = 100_000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Pairs of rounds
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    pairs: u32,
    /// The length of a round. Switching Top SQL does a second's periodic work at once
    #[arg(long, default_value_t = 200)]
    round_ms: u64,
    #[arg(long, default_value_t = 8)]
    connections: usize,
}

#[derive(Default)]
struct Rounds {
    per_second: Vec<f64>,
    selects: u64,
    cpu_seconds: f64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    let mut admin = server.connect()?;
    let values: Vec<String> = (0..ROWS).map(|id| format!("({id}, '{id:0>120}')")).collect();
    admin.run("SET GLOBAL tidb_enable_auto_analyze = OFF; CREATE TABLE t (id INT PRIMARY KEY, c CHAR(120))")?;
    admin.run(&format!("INSERT INTO t VALUES {}", values.join(",")))?;
    let mut clients =
        (0..options.connections).map(|_| server.connect()).collect::<Result<Vec<_>>>()?;
    let length = Duration::from_millis(options.round_ms);
    round(&mut clients, length)?;

    let [mut off, mut on] = [Rounds::default(), Rounds::default()];
    for pair in 0..options.pairs {
        for enabled in [pair % 2 == 0, pair % 2 != 0] {
            admin.run(&format!("SET GLOBAL tidb_enable_top_sql = {enabled}"))?;
            let started = Instant::now();
            let cpu_before = server.cpu_seconds()?;
            let selects = round(&mut clients, length)?;
            let rounds = if enabled { &mut on } else { &mut off };
            rounds.per_second.push(selects as f64 / started.elapsed().as_secs_f64());
            rounds.selects += selects;
            rounds.cpu_seconds += server.cpu_seconds()? - cpu_before;
        }
    }

    print_header(&["Top SQL and sampler", "Selects a second, median", "Server CPU for each"]);
    for (name, rounds) in [("off", &off), ("on", &on)] {
        let each_us = rounds.cpu_seconds * 1e6 / rounds.selects as f64;
        print_row(&[
            name.into(),
            format!("{:.0}", quantile(&rounds.per_second, 0.5)),
            format!("{each_us:.2} µs"),
        ]);
    }
    let costs: Vec<f64> = on
        .per_second
        .iter()
        .zip(&off.per_second)
        .map(|(on, off)| 100.0 * (1.0 - on / off))
        .collect();
    // About 95% of repeated runs have their median between these two quantiles.
    let margin = (0.98 / (costs.len() as f64).sqrt()).min(0.5);
    println!(
        "\nThroughput lost: {:.2}% (median of {} pairs; 95% interval {:.2}% to {:.2}%)",
        quantile(&costs, 0.5),
        costs.len(),
        quantile(&costs, 0.5 - margin),
        quantile(&costs, 0.5 + margin),
    );
    Ok(())
}

/// Runs prepared point selects on every connection, and returns how many were answered.
fn round(clients: &mut [Client], length: Duration) -> Result<u64> {
    let end = Instant::now() + length;
    let select = |client: &mut Client| {
        let statement = client.0.prep("SELECT c FROM t WHERE id = ?")?;
        let mut done = 0;
        while Instant::now() < end {
            let row: Option<String> = client.0.exec_first(&statement, (fastrand::u32(..ROWS),))?;
            ensure!(row.is_some(), "a row is missing");
            done += 1;
        }
        Ok(done)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            clients.iter_mut().map(|client| scope.spawn(|| select(client))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| anyhow!("a client panicked"))?)
            .sum()
    })
}
