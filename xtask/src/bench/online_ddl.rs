//! What an index build and a change of type cost sysbench's read-write load on the same table.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;

use super::{print_header, print_row};
use crate::programs::output_of;
use crate::server::Server;

const LEAST_SHARE: f64 = 0.5;
const LONGEST_WRITE_MS: f64 = 1000.0;
/// For the caches to fill, before anything counts.
const WARM_UP: Duration = Duration::from_secs(3);
/// A transaction that the change's last step holds up is reported only after it.
const AFTERMATH: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value_t = 10_000_000)]
    rows: u64,
    #[arg(long, default_value_t = 8)]
    threads: u16,
    /// How long the load is measured alone, before each change
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(2..))]
    seconds: u64,
    /// What to do to sbtest1. It may be given several times
    #[arg(long, default_values = ["ADD INDEX by_pad (pad)", "MODIFY k BIGINT UNSIGNED NOT NULL"])]
    change: Vec<String>,
}

/// A line of sysbench's running report.
struct Second {
    end: Instant,
    transactions: f64,
    /// Of a whole transaction, so no write took longer.
    longest_ms: f64,
    errors: f64,
}

/// It is killed when it is dropped.
struct Sysbench(Child);

impl Drop for Sysbench {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    output_of(options.sysbench(&server).arg("prepare"))?;
    let mut client = server.connect()?;
    client.run("ANALYZE TABLE sbtest1")?;
    print_header(&[
        "Change",
        "Time",
        "Alone",
        "Meanwhile",
        "Kept",
        "Longest transaction",
        "Errors",
    ]);
    let mut meets_goals = true;
    for change in &options.change {
        server.wait_until_idle()?;
        meets_goals &= options.measure(&server, change)?;
    }
    let check: Vec<(String, String, String, String)> = client.0.query("CHECK TABLE sbtest1")?;
    ensure!(check.len() == 1 && check[0].3 == "OK", "CHECK TABLE says {check:?}");
    let rows = client.text("SELECT COUNT(*) FROM sbtest1")?;
    ensure!(rows == options.rows.to_string(), "the table has {rows} rows");
    ensure!(meets_goals, "a change kept under half of the throughput, or held a write for 1 s");
    Ok(())
}

impl Options {
    /// Prints a row, and returns whether it meets the goals.
    fn measure(&self, server: &Server, change: &str) -> Result<bool> {
        let mut command = self.sysbench(server);
        command.args(["--time=0", "--report-interval=1", "--percentile=100", "run"]);
        let mut load = Sysbench(command.stdout(Stdio::piped()).spawn()?);
        let lines = BufReader::new(load.0.stdout.take().context("no output")?).lines();
        let reader = thread::spawn(|| {
            Vec::from_iter(lines.map_while(Result::ok).map(|line| (Instant::now(), line)))
        });
        thread::sleep(WARM_UP);
        let warm = Instant::now();
        thread::sleep(Duration::from_secs(self.seconds));
        let started = Instant::now();
        server.connect()?.run(&format!("ALTER TABLE sbtest1 {change}, LOCK = NONE"))?;
        let ended = Instant::now();
        thread::sleep(AFTERMATH);
        let has_failed = load.0.try_wait()?.is_some();
        drop(load);
        let lines = reader.join().ok().context("the reader failed")?;
        ensure!(!has_failed, "sysbench has stopped: {:?}", &lines[lines.len().saturating_sub(4)..]);

        let seconds = Vec::from_iter(lines.iter().filter_map(|(end, line)| Second::of(*end, line)));
        let alone = rate(&seconds, warm, started);
        let meanwhile = rate(&seconds, started, ended);
        let since_start = || seconds.iter().filter(|second| second.end > started);
        let longest_ms = since_start().map(|second| second.longest_ms).fold(0.0, f64::max);
        print_row(&[
            format!("`{change}`"),
            format!("{:.1} s", (ended - started).as_secs_f64()),
            format!("{alone:.0}/s"),
            format!("{meanwhile:.0}/s"),
            format!("{:.0}%", 100.0 * meanwhile / alone),
            format!("{longest_ms:.0} ms"),
            format!("{:.0}", since_start().map(|second| second.errors).sum::<f64>()),
        ]);
        Ok(meanwhile >= LEAST_SHARE * alone && longest_ms < LONGEST_WRITE_MS)
    }

    fn sysbench(&self, server: &Server) -> Command {
        let Self { rows, threads, .. } = self;
        let arguments = format!(
            "oltp_read_write --mysql-host=127.0.0.1 --mysql-port={} --mysql-user=root \
             --mysql-db=test --tables=1 --table-size={rows} --threads={threads} --rand-type=uniform",
            server.port
        );
        let mut command = Command::new("sysbench");
        command.args(arguments.split_whitespace());
        command
    }
}

impl Second {
    fn of(end: Instant, line: &str) -> Option<Self> {
        let after = |label| line.split_once(label)?.1.split_whitespace().next()?.parse().ok();
        let transactions = after("tps:")?;
        Some(Self { end, transactions, longest_ms: after("100%):")?, errors: after("err/s:")? })
    }
}

/// Transactions a second. Each report counts by how much of its second lies between the two times.
fn rate(seconds: &[Second], from: Instant, to: Instant) -> f64 {
    let inside = |second: &Second| {
        let start = from.max(second.end - Duration::from_secs(1));
        second.transactions * to.min(second.end).saturating_duration_since(start).as_secs_f64()
    };
    seconds.iter().map(inside).sum::<f64>() / (to - from).as_secs_f64()
}
