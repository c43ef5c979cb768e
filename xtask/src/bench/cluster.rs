//! The many-regions table on a cluster of two nodes, beside the embedded store.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::many_regions::LOOK_UP;
use super::table::Size;
use super::{mib, print_header, print_row, quantile};
use crate::client::Client;
use crate::cluster::{DATABASE, Mongo, start_node};
use crate::server::Server;

const SCAN: &str = "SELECT /*+ IGNORE_INDEX(t, idx) */ SUM(a) FROM t";
const POINT_READS: usize = 2000;
const UPDATES: usize = 200;
/// Moving ranges would take the cores from what is measured.
const LONGEST_BALANCING: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    size: Size,
    /// Make and split the cluster's table `t` with this script. It must have --rows rows
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

/// Each with its name.
#[derive(Default)]
struct Figures(Vec<(String, String)>);

pub(crate) fn run(options: &Options) -> Result<()> {
    let mongo = Mongo::start()?;
    let mut nodes = [start_node(&mongo)?, start_node(&mongo)?];
    let mut cluster = Figures::default();
    // On the node that does not lead, whose locks cost a request.
    cluster.load(&nodes[1], &options.size, options.script.as_ref())?;
    let started = Instant::now();
    while !mongo.is_balanced(DATABASE)? && started.elapsed() < LONGEST_BALANCING {
        std::thread::sleep(Duration::from_secs(1));
    }
    let shards = mongo.spread(DATABASE)?;
    cluster.measure(&mut nodes, options.size.rows())?;
    drop((nodes, mongo));

    let mut server = [Server::start()?];
    let mut embedded = Figures::default();
    embedded.load(&server[0], &options.size, None)?;
    server[0].wait_until_idle()?;
    embedded.measure(&mut server, options.size.rows())?;

    print_header(&["Work", "Cluster", "Embedded"]);
    for ((name, cluster), (_, embedded)) in cluster.0.into_iter().zip(embedded.0) {
        print_row(&[name, cluster, embedded]);
    }
    let shards = Vec::from_iter(shards.iter().map(|(_, bytes)| mib(*bytes as u64)));
    println!("\nThe shards hold {}.", shards.join(" and "));
    Ok(())
}

/// Empties their caches, and connects to the last. It is never the one that leads.
fn restart(nodes: &mut [Server]) -> Result<Client> {
    nodes.iter_mut().try_for_each(Server::restart)?;
    let mut client = nodes[nodes.len() - 1].connect()?;
    // A node hears of another within a second.
    std::thread::sleep(Duration::from_secs(1));
    client.run("SET tidb_index_lookup_size = 10000").map(|()| client)
}

impl Figures {
    fn add(&mut self, name: &str, figure: String) {
        eprintln!("{name}: {figure}");
        self.0.push((name.into(), figure));
    }

    fn load(&mut self, server: &Server, size: &Size, script: Option<&PathBuf>) -> Result<()> {
        let mut client = server.connect()?;
        let started = Instant::now();
        client.run("SET GLOBAL tidb_enable_auto_analyze = OFF")?;
        match script {
            Some(path) => client.run(&std::fs::read_to_string(path)?)?,
            None => size.fill(&mut client).and_then(|()| size.split(&mut client))?,
        }
        self.add("Load", format!("{:.0} s", started.elapsed().as_secs_f64()));
        Ok(())
    }

    fn measure(&mut self, nodes: &mut [Server], rows: u64) -> Result<()> {
        for (name, sql, keys) in [
            ("Scan", SCAN, rows),
            ("Index look-up", LOOK_UP, 2 * rows),
            ("ANALYZE", "ANALYZE TABLE t", rows),
        ] {
            let mut client = restart(nodes)?;
            for run in ["cold", "again"] {
                client.run(sql)?;
                let ledger = client.ledger()?;
                ensure!(ledger.get("processed_keys")? == keys, "{name} must read each key once");
                let seconds = ledger.get("wall_ns")? as f64 / 1e9;
                let figures = [
                    format!("{seconds:.2} s"),
                    format!("{:.1}M rows/s", rows as f64 / seconds / 1e6),
                    format!("peak {}", mib(ledger.get("mem_peak_bytes")?)),
                    format!(
                        "statistics {:.1} KiB",
                        ledger.get("runtime_stats_bytes")? as f64 / 1024.0
                    ),
                    format!(
                        "{}% of CPU on the peer",
                        100 * ledger.get("peer_cpu_ns")? / ledger.get("cpu_ns")?
                    ),
                ];
                self.add(&format!("{name}, {run}"), figures[..3 + nodes.len().min(2)].join(", "));
            }
        }
        let mut client = restart(nodes)?;
        for (name, sql, count) in [
            ("Point read", "SELECT a FROM t", POINT_READS),
            ("Update of one row", "UPDATE t SET b = 1", UPDATES),
        ] {
            let time = |_| {
                let sql = format!("{sql} WHERE pk = {}", fastrand::u64(1..=rows));
                let started = Instant::now();
                client.run(&sql).map(|()| 1e3 * started.elapsed().as_secs_f64())
            };
            let times = (0..count).map(time).collect::<Result<Vec<_>>>()?;
            self.add(
                name,
                format!("{:.2} ms, p99 {:.2} ms", quantile(&times, 0.5), quantile(&times, 0.99)),
            );
        }
        Ok(())
    }
}
