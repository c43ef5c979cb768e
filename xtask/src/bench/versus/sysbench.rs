//! sysbench's OLTP loads, with uniform keys.

use std::process::Command;

use anyhow::{Context, Result};

use super::{CONTENDERS, CommonOptions, Results, Unit};
use crate::programs::output_of;
use crate::server::Server;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    common: CommonOptions,
    /// In each of two tables
    #[arg(long, default_value_t = 200_000)]
    rows: u64,
    #[arg(long, default_value_t = 8)]
    threads: u16,
    /// The length of each run
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// sysbench's scripts, without `oltp_`
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "point_select,read_only,read_write,write_only"
    )]
    loads: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut servers = Vec::new();
    for who in CONTENDERS {
        let server = who.start(&options.common)?;
        options.sysbench(&server, "read_write", "prepare")?;
        server.connect()?.run("ANALYZE TABLE sbtest1, sbtest2")?;
        servers.push((who, server));
    }
    let mut results = Results::default();
    for load in &options.loads {
        for (who, server) in (0..options.common.rounds).flat_map(|_| &servers) {
            // One server's flushing must not run on another's time.
            servers.iter().try_for_each(|(_, other)| other.pause(other.port != server.port))?;
            let cpu_before = server.cpu_seconds()?;
            let report = options.sysbench(server, load, "run")?;
            let cpu = server.cpu_seconds()? - cpu_before;
            let count = figure(&report, "transactions:")?;
            results.add(*who, load, Unit::PerSecond, count / figure(&report, "total time:")?);
            let p99 = figure(&report, "99th percentile:")?;
            results.add(*who, &format!("{load}, p99"), Unit::Milliseconds, p99);
            results.add(
                *who,
                &format!("{load}, server CPU"),
                Unit::Microseconds,
                1e6 * cpu / count,
            );
        }
    }
    results.print();
    Ok(())
}

impl Options {
    fn sysbench(&self, server: &Server, load: &str, command: &str) -> Result<String> {
        let Self { rows, threads, seconds, .. } = self;
        let arguments = format!(
            "oltp_{load} --mysql-host=127.0.0.1 --mysql-port={} --mysql-user=root --mysql-db=test \
             --tables=2 --table-size={rows} --threads={threads} --time={seconds} \
             --rand-type=uniform --percentile=99 {command}",
            server.port
        );
        output_of(Command::new("sysbench").args(arguments.split_whitespace()))
    }
}

fn figure(report: &str, label: &str) -> Result<f64> {
    let word = report.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
    let word = word.with_context(|| format!("no `{label}` in:\n{report}"))?;
    Ok(word.trim_end_matches('s').parse()?)
}
