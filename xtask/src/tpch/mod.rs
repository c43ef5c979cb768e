//! Runs the 22 queries of TPC-H on ReckonDB and on MySQL, and compares their answers and times.

mod load;
mod queries;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;
use mysql::{Row, Value};

use crate::client::Client;
use crate::server::Server;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// At 1, lineitem has six million rows
    #[arg(long, default_value_t = 0.2)]
    scale: f64,
    /// The port of a MySQL 8.4 on 127.0.0.1, where root has no password
    #[arg(long, default_value_t = 3306)]
    mysql_port: u16,
    /// The port of a running ReckonDB. Without it, a release build is started
    #[arg(long)]
    port: Option<u16>,
    /// Dropped and made again on both servers, unless it holds this scale already
    #[arg(long, default_value = "tpch")]
    database: String,
    /// How often each query runs. The shortest time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Run only these queries, such as `9,18`
    #[arg(long, value_delimiter = ',')]
    only: Vec<usize>,
    /// Also print ReckonDB's EXPLAIN ANALYZE
    #[arg(long)]
    explain: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server;
    let port = match options.port {
        Some(port) => port,
        None => {
            server = Server::start()?;
            server.port
        }
    };
    let mut clients =
        [Client::connect_to(port, None)?, Client::connect_to(options.mysql_port, None)?];
    for client in &mut clients {
        load::load(client, &options.database, options.scale)?;
    }

    println!("query     rows  ReckonDB ms     MySQL ms   ratio");
    let (mut totals, mut differing) = ([0.0; 2], Vec::new());
    for number in (1..=22).filter(|number| options.only.is_empty() || options.only.contains(number))
    {
        let sql = queries::query(number, options.scale)?;
        let [ours, theirs] = clients.each_mut().map(|client| measure(client, &sql, options.runs));
        let ((our_rows, our_ms), (their_rows, their_ms)) = (ours?, theirs?);
        let verdict = if our_rows == their_rows { "" } else { "  DIFFERENT" };
        println!("Q{number:<4} {:>8} {}{verdict}", their_rows.len(), times([our_ms, their_ms]));
        differing.extend((our_rows != their_rows).then_some(number));
        totals = [totals[0] + our_ms, totals[1] + their_ms];
        if options.explain {
            let plan: Vec<String> =
                clients[0].0.query(format!("EXPLAIN ANALYZE FORMAT = tree {sql}"))?;
            println!("{}", plan.concat());
        }
    }
    println!("all            {}", times(totals));
    ensure!(differing.is_empty(), "the answers to queries {differing:?} differ");
    Ok(())
}

/// The rows, which every query orders, and the shortest time in milliseconds.
fn measure(client: &mut Client, sql: &str, runs: u32) -> Result<(Vec<Vec<Value>>, f64)> {
    let (mut rows, mut shortest) = (Vec::new(), f64::MAX);
    for _ in 0..runs {
        let started = Instant::now();
        rows = client.0.query_map(sql, Row::unwrap).with_context(|| sql.to_owned())?;
        shortest = shortest.min(started.elapsed().as_secs_f64() * 1000.0);
    }
    Ok((rows, shortest))
}

fn times([ours, theirs]: [f64; 2]) -> String {
    format!("{ours:>12.1} {theirs:>12.1} {:>7.2}", theirs / ours)
}
