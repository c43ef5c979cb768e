//! Runs the 22 queries of TPC-H on ReckonDB and on MySQL, and compares their answers and times.

mod load;
mod queries;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;
use mysql::{Row, Value};

use crate::client::Client;
use crate::peers;
use crate::server::Server;

const CACHE_MIB: u64 = 4096;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// At 1, lineitem has six million rows
    #[arg(long, default_value_t = 0.2)]
    scale: f64,
    /// The port of a running MySQL 8.4, where root has no password. Without it, one is started
    #[arg(long)]
    mysql_port: Option<u16>,
    /// The port of a running ReckonDB. Without it, a release build is started
    #[arg(long)]
    port: Option<u16>,
    /// Dropped and made again on both servers, unless it holds this scale already
    #[arg(long, default_value = "tpch")]
    database: String,
    /// Run only these queries, such as `9,18`
    #[arg(long, value_delimiter = ',')]
    only: Vec<usize>,
    /// Also print ReckonDB's EXPLAIN ANALYZE
    #[arg(long)]
    explain: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let ours = || Server::start_with(&[&format!("--cache-size={CACHE_MIB}MB")]);
    let (_ours, our_client) = connect(options.port, ours)?;
    let (_theirs, their_client) = connect(options.mysql_port, || peers::start_mysql(CACHE_MIB))?;
    let mut clients = [our_client, their_client];
    for client in &mut clients {
        load::load(client, &options.database, options.scale)?;
    }

    println!("| Query | Rows | ReckonDB ms | MySQL ms | Ratio |\n|---|--:|--:|--:|--:|");
    let mut totals = [0.0; 2];
    let mut ratios = Vec::new();
    let mut differing = Vec::new();
    for number in (1..=22).filter(|number| options.only.is_empty() || options.only.contains(number))
    {
        let sql = queries::query(number, options.scale)?;
        let [ours, theirs] = clients.each_mut().map(|client| measure(client, &sql));
        let (our_rows, our_ms) = ours?;
        let (their_rows, their_ms) = theirs?;
        let verdict = if our_rows == their_rows { "" } else { " DIFFERENT" };
        println!("| Q{number} | {}{verdict} | {} |", their_rows.len(), times([our_ms, their_ms]));
        ratios.push(their_ms / our_ms);
        differing.extend((our_rows != their_rows).then_some(number));
        totals = [totals[0] + our_ms, totals[1] + their_ms];
        if options.explain {
            let plan: Vec<String> =
                clients[0].0.query(format!("EXPLAIN ANALYZE FORMAT = tree {sql}"))?;
            println!("{}", plan.concat());
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("| All | | {} |\n| Geometric mean | | | | {mean:.2} |", times(totals));
    ensure!(differing.is_empty(), "the answers to queries {differing:?} differ");
    Ok(())
}

/// A server that is started here runs until it is dropped.
fn connect(
    port: Option<u16>,
    start: impl FnOnce() -> Result<Server>,
) -> Result<(Option<Server>, Client)> {
    let (port, server) = match port {
        Some(port) => (port, None),
        None => start().map(|server| (server.port, Some(server)))?,
    };
    Ok((server, Client::connect_to(port, None)?))
}

/// The rows, which every query orders, and the milliseconds of the second run.
fn measure(client: &mut Client, sql: &str) -> Result<(Vec<Vec<Value>>, f64)> {
    client.run(sql)?;
    let started = Instant::now();
    let rows = client.0.query_map(sql, Row::unwrap).with_context(|| sql.to_owned())?;
    Ok((rows, started.elapsed().as_secs_f64() * 1000.0))
}

fn times([ours, theirs]: [f64; 2]) -> String {
    format!("{ours:.1} | {theirs:.1} | {:.2}", theirs / ours)
}
