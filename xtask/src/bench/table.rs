//! The many-regions table, at any size.
//!
//! `a` cycles through 1,024 values, and a region holds about as many rows. So the index on `a` leads
//! to another region with almost every entry, which makes nearly one task for each row.

use std::time::Instant;

use anyhow::Result;

use super::mib;
use crate::client::Client;
use crate::server::Server;

const LOADS: u64 = 12;
const DISTINCT_VALUES: u64 = 1024;
const LEAST_REGION_ROWS: u64 = 1000;
const MOST_REGIONS_PER_SPLIT: u64 = 1000;

#[derive(clap::Args)]
pub(crate) struct Size {
    /// Rounded down to a multiple of 12
    #[arg(long, default_value_t = 12_582_912, value_parser = clap::value_parser!(u64).range(LOADS..=i32::MAX as u64))]
    rows: u64,
}

impl Size {
    pub(super) fn rows(&self) -> u64 {
        self.rows / LOADS * LOADS
    }

    /// Creates and fills the table `t`, and prints what that took.
    pub(super) fn load(&self, server: &Server, client: &mut Client) -> Result<()> {
        let started = Instant::now();
        let cpu_before = server.cpu_seconds()?;
        client.run("SET GLOBAL tidb_enable_auto_analyze = OFF")?;
        self.fill(client)?;
        println!(
            "Loaded {} rows in {:.1} s, with {:.1} s of CPU. The last INSERT peaked at {}, and the process at {}.",
            self.rows(),
            started.elapsed().as_secs_f64(),
            server.cpu_seconds()? - cpu_before,
            mib(client.ledger()?.get("mem_peak_bytes")?),
            mib(server.peak_resident_bytes()?),
        );
        Ok(())
    }

    /// The part of the load that any server understands.
    pub(super) fn fill(&self, client: &mut Client) -> Result<()> {
        client.run(
            "CREATE TABLE ones (n INT); INSERT INTO ones VALUES (1); CREATE TABLE source (a INT)",
        )?;
        let each = self.rows / LOADS;
        grow(client, "ones", 1, DISTINCT_VALUES.min(each))?;
        client.run("INSERT INTO source SELECT ROW_NUMBER() OVER () FROM ones")?;
        grow(client, "source", DISTINCT_VALUES.min(each), each)?;
        client.run(
            "CREATE TABLE t (pk INT PRIMARY KEY AUTO_INCREMENT, a INT, b INT, INDEX idx (a))",
        )?;
        for _ in 0..LOADS {
            client.run("INSERT INTO t (a) SELECT a FROM source")?;
        }
        Ok(())
    }

    /// Cuts the rows into regions of about a thousand.
    pub(super) fn split(&self, client: &mut Client) -> Result<()> {
        let span = (self.rows / LOADS).min(DISTINCT_VALUES * DISTINCT_VALUES);
        let regions = (span / LEAST_REGION_ROWS).min(MOST_REGIONS_PER_SPLIT);
        if regions == 0 {
            return Ok(());
        }
        for low in (0..self.rows()).step_by(span as usize) {
            client.run(&format!(
                "SPLIT TABLE t BETWEEN ({low}) AND ({}) REGIONS {regions}",
                low + span
            ))?;
        }
        Ok(())
    }
}

/// Copies a table into itself until it has `wanted` rows.
pub(super) fn grow(client: &mut Client, table: &str, mut rows: u64, wanted: u64) -> Result<()> {
    while rows < wanted {
        let added = rows.min(wanted - rows);
        client.run(&format!("INSERT INTO {table} SELECT * FROM {table} LIMIT {added}"))?;
        rows += added;
    }
    Ok(())
}
