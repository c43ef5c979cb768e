//! A table as a queue of jobs, which workers poll with `SKIP LOCKED` through an index that does
//! not cover the read.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;

use super::table::grow;
use super::{print_header, print_row, quantile};
use crate::client::Client;
use crate::server::Server;

const POLL: &str =
    "SELECT id, body FROM jobs WHERE state = ? ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
const MOST_KEYS: f64 = 100.0;
/// The run is shown in parts, since polls may slow down behind the jobs that are gone.
const PARTS: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    jobs: u64,
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    workers: u64,
    /// Stop after this long, though jobs are left
    #[arg(long, default_value_t = 600)]
    seconds: u64,
}

/// A poll that gave a job.
struct Poll {
    job: u64,
    keys: f64,
    cpu_micros: f64,
    /// Since the workers started.
    ended: Duration,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let server = Server::start()?;
    let mut client = server.connect()?;
    client.run(
        "CREATE TABLE ones (n INT); INSERT INTO ones VALUES (1);
         CREATE TABLE jobs (id INT AUTO_INCREMENT PRIMARY KEY, state VARCHAR(10), body TEXT, KEY (state))",
    )?;
    grow(&mut client, "ones", 1, options.jobs)?;
    client.run("INSERT INTO jobs (state, body) SELECT 'ready', REPEAT('x', 100) FROM ones")?;
    server.wait_until_idle()?;

    let started = Instant::now();
    let limit = Duration::from_secs(options.seconds);
    let polls = std::thread::scope(|scope| {
        let start = |_| scope.spawn(|| work(&mut server.connect()?, started, limit));
        let workers = Vec::from_iter((0..options.workers).map(start));
        let polls = workers.into_iter().map(|worker| worker.join().expect("a worker panicked"));
        polls.collect::<Result<Vec<_>>>()
    })?;
    let mut polls = Vec::from_iter(polls.into_iter().flatten());
    ensure!(!polls.is_empty(), "no job was taken");
    polls.sort_by_key(|poll| poll.ended);
    print_parts(&polls);

    let mut jobs = Vec::from_iter(polls.iter().map(|poll| poll.job));
    jobs.sort_unstable();
    jobs.dedup();
    let twice = polls.len() - jobs.len();
    let status = client.0.query_first("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_waits'")?;
    let (_, waits): (String, u64) = status.context("the server does not count its lock waits")?;
    let left: u64 = client.text("SELECT COUNT(*) FROM jobs WHERE state = 'ready'")?.parse()?;
    println!(
        "\n{} jobs were taken, {twice} of them twice. There were {waits} lock waits.",
        jobs.len()
    );
    ensure!(jobs.len() as u64 + left == options.jobs, "{left} jobs are left");
    ensure!(left == 0 || started.elapsed() >= limit, "the workers overlooked {left} jobs");
    ensure!(twice == 0 && waits == 0, "workers got in each other's way");
    ensure!(polls.iter().all(|poll| poll.keys < MOST_KEYS), "a poll read {MOST_KEYS} keys or more");
    Ok(())
}

fn work(client: &mut Client, started: Instant, limit: Duration) -> Result<Vec<Poll>> {
    let mut polls = Vec::new();
    client.run("SET autocommit = 0")?;
    while started.elapsed() < limit {
        let Some((job, _)) = client.0.exec_first::<(u64, String), _, _>(POLL, ("ready",))? else {
            break;
        };
        let ledger = client.ledger()?;
        let finish = match job % 2 {
            0 => "UPDATE jobs SET state = 'done' WHERE id = ?",
            _ => "DELETE FROM jobs WHERE id = ?",
        };
        client.0.exec_drop(finish, (job,))?;
        client.run("COMMIT")?;
        polls.push(Poll {
            job,
            keys: ledger.get("processed_keys")? as f64,
            cpu_micros: ledger.get("cpu_ns")? as f64 / 1e3,
            ended: started.elapsed(),
        });
    }
    client.run("COMMIT")?;
    Ok(polls)
}

fn print_parts(polls: &[Poll]) {
    print_header(&["Jobs taken", "Jobs/s", "Keys a poll, median", "Most", "CPU a poll, median"]);
    let mut taken = 0;
    let mut began = Duration::ZERO;
    for part in polls.chunks(polls.len().div_ceil(PARTS)) {
        let ended = part[part.len() - 1].ended;
        let keys = Vec::from_iter(part.iter().map(|poll| poll.keys));
        let cpu = Vec::from_iter(part.iter().map(|poll| poll.cpu_micros));
        taken += part.len();
        print_row(&[
            taken.to_string(),
            format!("{:.0}", part.len() as f64 / (ended - began).as_secs_f64()),
            quantile(&keys, 0.5).to_string(),
            quantile(&keys, 1.0).to_string(),
            format!("{:.0} µs", quantile(&cpu, 0.5)),
        ]);
        began = ended;
    }
}
