//! Whether the store keeps up, and gives back memory and disk, judged from outside the process.
//!
//! Each part has a server of its own.

mod burst;
mod churn;
mod dropping;
mod old_snapshot;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::{mib, print_header, print_row};
use crate::client::Client;
use crate::server::Server;
use crate::wide_rows;

/// A statement that takes longer counts as hanging.
const PATIENCE: Duration = Duration::from_secs(120);
/// How many times its live data a folder may hold at rest.
const MOST_OVERHEAD: f64 = 1.3;
/// For what the server stores of its own accord, such as Top SQL's history.
const OWN_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// A commit of 1.1 GB, then 36 of 17 MB at once, then a small one
    Burst,
    /// 10 GB of updates to a 4 MB table, with a snapshot open and a limit of 256 MB
    OldSnapshot,
    /// How soon the disk of a dropped table of 500 MB is back
    Drop,
    /// A queue's poll after 10 million jobs, a purge, and the folder at rest
    Churn,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// All of them, if none is named
    parts: Vec<Part>,
    /// Divide the amounts of data by this
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    shrink: u64,
}

struct Bench {
    server: Server,
    shrink: u64,
    /// The folder's size before there was any data.
    empty_bytes: u64,
    /// The targets that were missed.
    misses: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    let mut misses = Vec::new();
    for part in parts {
        let mut bench = Bench::start(options.shrink)?;
        let (title, measure): (_, fn(&mut Bench) -> Result<()>) = match part {
            Part::Burst => ("A burst of commits", Bench::burst),
            Part::OldSnapshot => ("An old snapshot", Bench::old_snapshot),
            Part::Drop => ("A dropped table", Bench::dropping),
            Part::Churn => ("Churn", Bench::churn),
        };
        print_header(&[title, "Measured", "Target"]);
        // The other parts still have something to tell.
        if let Err(error) = measure(&mut bench) {
            misses.push(format!("{title}: {error:#}"));
        }
        misses.append(&mut bench.misses);
    }
    ensure!(misses.is_empty(), "missed: {}", misses.join("; "));
    Ok(())
}

impl Bench {
    fn start(shrink: u64) -> Result<Self> {
        let server = Server::start()?;
        let mut client = server.connect()?;
        client.run("SET GLOBAL tidb_enable_auto_analyze = OFF")?;
        wide_rows::create_numbers(&mut client)?;
        Ok(Self { empty_bytes: server.disk_bytes()?, server, shrink, misses: Vec::new() })
    }

    fn connect(&self) -> Result<Client> {
        Client::connect_within(self.server.port, PATIENCE)
    }

    /// How many wide rows stand for `size_mib`.
    fn rows(&self, size_mib: u64) -> u64 {
        (size_mib * wide_rows::ROWS_PER_MIB).div_ceil(self.shrink)
    }

    fn judge(&mut self, what: &str, measured: String, target: &str, is_met: bool) {
        let verdict = if is_met { "" } else { ": **missed**" };
        self.misses.extend((!is_met).then(|| format!("{what}: {measured}")));
        print_row(&[what.into(), measured, format!("{target}{verdict}")]);
    }

    /// Waits for the folder to shrink to its live data. It sends the server nothing meanwhile.
    fn judge_disk(&mut self, what: &str, live_bytes: u64, within: Duration) -> Result<()> {
        let most_bytes = self.empty_bytes + OWN_BYTES + (live_bytes as f64 * MOST_OVERHEAD) as u64;
        let started = Instant::now();
        let mut bytes = self.server.disk_bytes()?;
        while bytes > most_bytes && started.elapsed() < within {
            thread::sleep(Duration::from_millis(100));
            bytes = self.server.disk_bytes()?;
        }
        let measured =
            format!("{} for {} of data, after {}", mib(bytes), mib(live_bytes), since(started));
        let target = format!("{} within {} s", mib(most_bytes), within.as_secs());
        self.judge(what, measured, &target, bytes <= most_bytes);
        Ok(())
    }
}

/// Prints a figure that has no target.
fn show(what: &str, measured: String) {
    print_row(&[what.into(), measured, String::new()]);
}

fn since(started: Instant) -> String {
    match started.elapsed().as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{seconds:.1} s"),
    }
}
