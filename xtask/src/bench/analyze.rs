use anyhow::{Result, ensure};

use super::table::Size;
use super::{mib, print_header, print_row};
use crate::server::Server;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    size: Size,
    /// The values of tidb_analyze_store_batch_size to run with, in turn
    #[arg(long, value_delimiter = ',', default_value = "0,1,2,4,8")]
    batch_sizes: Vec<u8>,
    /// tidb_analyze_distsql_scan_concurrency
    #[arg(long, default_value_t = 4)]
    concurrency: u8,
}

/// Runs first on the regions that growth made, then on regions of a thousand rows.
pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    let mut client = server.connect()?;
    options.size.load(&server, &mut client)?;
    client.run(&format!("SET tidb_analyze_distsql_scan_concurrency = {}", options.concurrency))?;
    // Every run then reads from the cache, and no region is still about to split.
    client.run("SHOW TABLE t REGIONS")?;

    print_header(&[
        "Regions",
        "Batch size",
        "Time",
        "CPU",
        "Requests",
        "Merged",
        "Peak scans",
        "Peak collectors",
        "Ledger peak",
    ]);
    for split in [false, true] {
        if split {
            options.size.split(&mut client)?;
        }
        for batch_size in &options.batch_sizes {
            client.run(&format!(
                "SET tidb_analyze_store_batch_size = {batch_size}; ANALYZE TABLE t"
            ))?;
            let ledger = client.ledger()?;
            ensure!(
                ledger.get("processed_keys")? == options.size.rows(),
                "each row must be read once"
            );
            print_row(&[
                ledger.get("cop_tasks")?.to_string(),
                batch_size.to_string(),
                format!("{:.2} s", ledger.get("wall_ns")? as f64 / 1e9),
                format!("{:.2} s", ledger.get("cpu_ns")? as f64 / 1e9),
                ledger.get("cop_requests")?.to_string(),
                ledger.get("merged_tasks")?.to_string(),
                ledger.get("peak_scans")?.to_string(),
                ledger.get("peak_collectors")?.to_string(),
                mib(ledger.get("mem_peak_bytes")?),
            ]);
        }
    }
    Ok(())
}
