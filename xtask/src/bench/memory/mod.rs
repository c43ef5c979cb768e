//! Whether quotas hold, judged by what the kernel says of the process.
//!
//! The server's cache is small and is filled first, so that its growth hides in no figure.

mod accounts;
mod hogs;
mod hostile;
mod kills;
mod server_limit;
mod spills;

use anyhow::{Result, ensure};

use crate::client::Client;
use crate::server::Server;

const QUOTA_BYTES: u64 = 32 << 20;
/// How far past its quota a statement may raise the resident memory.
const ALLOWANCE_BYTES: u64 = 48 << 20;
/// Of 256 bytes each, so ten quotas.
const ROWS: u64 = 1_310_720;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Spills,
    Hostile,
    Accounts,
    ServerLimit,
    Kills,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "spills,hostile,accounts,server-limit,kills"
    )]
    parts: Vec<Part>,
}

struct Bench {
    server: Server,
    /// The targets that were missed.
    misses: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut bench =
        Bench { server: Server::start_with(&["--cache-size=32MB"])?, misses: Vec::new() };
    bench.load()?;
    for part in &options.parts {
        match part {
            Part::Spills => bench.spills(),
            Part::Hostile => bench.hostile(),
            Part::Accounts => bench.accounts(),
            Part::ServerLimit => bench.server_limit(),
            Part::Kills => bench.kills(),
        }?;
    }
    ensure!(bench.misses.is_empty(), "missed: {}", bench.misses.join("; "));
    Ok(())
}

impl Bench {
    /// In `big`, `twin` takes each value twice, and `skewed` is zero in half of the rows.
    fn load(&self) -> Result<()> {
        let mut client = self.server.connect()?;
        let numbers: Vec<String> = (0..1024).map(|n| format!("({n})")).collect();
        client.run(&format!(
            "SET GLOBAL tidb_enable_auto_analyze = OFF;
             CREATE TABLE n (n INT PRIMARY KEY); INSERT INTO n VALUES {};
             CREATE TABLE big (id INT PRIMARY KEY, twin INT, skewed INT, pad VARBINARY(244));
             CREATE TABLE wide (id INT PRIMARY KEY, a MEDIUMBLOB, b MEDIUMBLOB);
             INSERT INTO wide SELECT n, REPEAT(MD5(n), 4096), REPEAT(MD5(-n), 4096) FROM n",
            numbers.join(",")
        ))?;
        for first in (0..ROWS / 1024).step_by(256) {
            client.run(&format!(
                "INSERT INTO big SELECT id, id * 7919 % {}, IF(id % 2, id, 0), RPAD(MD5(id), 244, 'x')
                 FROM (SELECT ({first} + a.n) * 1024 + b.n AS id FROM n a, n b WHERE a.n < 256) ids",
                ROWS / 2
            ))?;
        }
        client.run("ANALYZE TABLE n, big; SELECT MAX(pad) FROM big")?;
        self.server.wait_until_idle()
    }

    fn connect(&self, quota_bytes: u64) -> Result<Client> {
        let mut client = self.server.connect()?;
        client.run(&format!("SET tidb_mem_quota_query = {quota_bytes}"))?;
        Ok(client)
    }

    /// How far `work` raised the resident memory, at its highest.
    fn rise<T>(&self, work: impl FnOnce() -> T) -> Result<(T, u64)> {
        self.server.wait_until_idle()?;
        self.server.reset_peak()?;
        let before = self.server.resident_bytes()?;
        let outcome = work();
        Ok((outcome, self.server.peak_resident_bytes()?.saturating_sub(before)))
    }

    fn expect(&mut self, holds: bool, target: String) {
        self.misses.extend((!holds).then_some(target));
    }
}
