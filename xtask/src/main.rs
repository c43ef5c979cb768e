//! Developer commands.

mod bench;
mod client;
mod cluster;
mod diff;
mod dist;
mod interop;
mod peers;
mod programs;
mod server;
mod soak;
mod tpch;
mod wide_rows;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Build the server for release, and measure it. Run nothing else meanwhile
    #[command(subcommand)]
    Bench(Bench),
    /// A sharded MongoDB cluster with two nodes, to try and to test
    #[command(subcommand)]
    Cluster(cluster::Action),
    /// Send random statements or transactions to ReckonDB and to MySQL, and compare the answers
    Diff(diff::Options),
    /// Build the server for release, pack it under target/dist, and try the archive out
    Dist,
    /// Install real drivers, ORMs and tools, and have each work with the server
    Interop(interop::Options),
    /// Run a mixed load for a long time, and fail if memory, disk, descriptors or latency grow
    Soak(soak::Options),
    /// Run the TPC-H queries on ReckonDB and on MySQL, and compare their answers and times
    Tpch(tpch::Options),
}

#[derive(Subcommand)]
enum Bench {
    /// Load a table of many regions, and read all of it through an index
    ManyRegions(bench::many_regions::Options),
    /// Statements that write far more than their quota: time, memory, and other writers
    LargeWrites(bench::large_writes::Options),
    /// Point selects with Top SQL and the sampler on, against off
    Overhead(bench::overhead::Options),
    /// ANALYZE of the many-regions table, by batch size
    Analyze(bench::analyze::Options),
    /// Quotas, spilling, the server's limit and KILL, as seen from outside the process
    Memory(bench::memory::Options),
    /// Four loads against their group's rate, and how soon a runaway is killed
    ResourceGroups(bench::groups::limits::Options),
    /// Point selects beside heavy scans, with resource groups and without
    NoisyNeighbour(bench::groups::neighbour::Options),
    /// An index build and a change of type under sysbench's read-write load
    OnlineDdl(bench::online_ddl::Options),
    /// Workers that poll a table of jobs with SKIP LOCKED
    Queue(bench::queue::Options),
    /// The store under bursts, old snapshots, drops and deletions: time, memory and disk
    Store(bench::store::Options),
    /// The dashboard's answers, with a day of history
    Dashboard,
    /// The many-regions table on a cluster of two nodes, beside the embedded store
    Cluster(bench::cluster::Options),
    /// sysbench, beside MySQL and MariaDB
    Sysbench(bench::versus::sysbench::Options),
    /// The many-regions table's load, look-up, GROUP BY and ANALYZE, beside MySQL and MariaDB
    Scans(bench::versus::scans::Options),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Bench(Bench::ManyRegions(options)) => bench::many_regions::run(&options),
        Command::Bench(Bench::LargeWrites(options)) => bench::large_writes::run(&options),
        Command::Bench(Bench::Overhead(options)) => bench::overhead::run(&options),
        Command::Bench(Bench::Analyze(options)) => bench::analyze::run(&options),
        Command::Bench(Bench::Memory(options)) => bench::memory::run(&options),
        Command::Bench(Bench::ResourceGroups(options)) => bench::groups::limits::run(&options),
        Command::Bench(Bench::NoisyNeighbour(options)) => bench::groups::neighbour::run(&options),
        Command::Bench(Bench::OnlineDdl(options)) => bench::online_ddl::run(&options),
        Command::Bench(Bench::Cluster(options)) => bench::cluster::run(&options),
        Command::Bench(Bench::Queue(options)) => bench::queue::run(&options),
        Command::Bench(Bench::Store(options)) => bench::store::run(&options),
        Command::Bench(Bench::Dashboard) => bench::dashboard::run(),
        Command::Bench(Bench::Sysbench(options)) => bench::versus::sysbench::run(&options),
        Command::Bench(Bench::Scans(options)) => bench::versus::scans::run(&options),
        Command::Cluster(action) => cluster::run(&action),
        Command::Diff(options) => diff::run(&options),
        Command::Dist => dist::run(),
        Command::Interop(options) => interop::run(&options),
        Command::Soak(options) => soak::run(&options),
        Command::Tpch(options) => tpch::run(&options),
    }
}
