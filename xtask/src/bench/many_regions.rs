use anyhow::{Result, ensure};

use super::table::Size;
use super::{mib, print_header, print_row};
use crate::server::Server;

pub(super) const LOOK_UP: &str = "SELECT /*+ USE_INDEX(t, idx) */ COUNT(b) FROM t";

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    size: Size,
    /// The values of tidb_store_batch_size to run with, in turn
    #[arg(long, value_delimiter = ',', default_value = "DEFAULT,DEFAULT,0")]
    batch_sizes: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    let rows = options.size.rows();
    let mut client = server.connect()?;
    options.size.load(&server, &mut client)?;
    options.size.split(&mut client)?;
    client.run("SET tidb_index_lookup_size = 10000")?;

    print_header(&[
        "Batch size",
        "Time",
        "CPU",
        "Tasks",
        "Requests",
        "Runtime statistics",
        "Ledger peak",
        "Process before",
        "Process peak",
    ]);
    for batch_size in &options.batch_sizes {
        client.run(&format!("SET tidb_store_batch_size = {batch_size}"))?;
        server.reset_peak()?;
        let before = server.resident_bytes()?;
        client.run(&format!("EXPLAIN ANALYZE {LOOK_UP}"))?;
        let ledger = client.ledger()?;
        ensure!(
            ledger.get("processed_keys")? == 2 * rows,
            "each row and each entry must be read once"
        );
        print_row(&[
            client.text("SELECT @@tidb_store_batch_size")?,
            format!("{:.1} s", ledger.get("wall_ns")? as f64 / 1e9),
            format!("{:.1} s", ledger.get("cpu_ns")? as f64 / 1e9),
            ledger.get("cop_tasks")?.to_string(),
            ledger.get("cop_requests")?.to_string(),
            format!("{:.1} KiB", ledger.get("runtime_stats_bytes")? as f64 / 1024.0),
            mib(ledger.get("mem_peak_bytes")?),
            mib(before),
            mib(server.peak_resident_bytes()?),
        ]);
    }

    client.run("SET tidb_store_batch_size = DEFAULT; UPDATE t SET b = a WHERE pk % 997 = 0")?;
    let answers =
        [client.text(LOOK_UP)?, client.text("SELECT /*+ IGNORE_INDEX(t, idx) */ COUNT(b) FROM t")?];
    ensure!(
        answers.iter().all(|answer| *answer == (rows / 997).to_string()),
        "wrong answers: {answers:?}"
    );
    let regions = client.count_rows("SHOW TABLE t REGIONS")?;
    println!(
        "\nThe table has {regions} regions. With some b set, the look-up and a scan both count {}.",
        answers[0]
    );
    Ok(())
}
