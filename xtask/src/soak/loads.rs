//! What the clients do. Each repeats one round at a fixed pace, and none of them may fail.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mysql::prelude::Queryable;

use crate::client::Client;
use crate::wide_rows::{self, ROWS_PER_MIB, counting};

const ACCOUNTS: u64 = 10_000;
const OPENING_BALANCE: u64 = 1000;
const WAITING_JOBS: u64 = 1000;
const JOBS_PER_ROUND: u64 = 50;
const WIDE_ROWS: u64 = 24 * ROWS_PER_MIB;
/// Under it, a write of all the wide rows spills.
const QUOTA_BYTES: u64 = 32 << 20;
const SCRATCH_ROWS: u64 = 2 * ROWS_PER_MIB;
const IDLE_TIME: Duration = Duration::from_secs(45);
/// A statement that takes longer counts as hanging.
const PATIENCE: Duration = Duration::from_secs(60);
/// How soon a resting client notices the end.
const NAP: Duration = Duration::from_millis(100);

pub(super) struct Load {
    pub(super) name: &'static str,
    pub(super) clients: usize,
    /// From one round's start to the next. Each divides a minute, so that minutes are alike.
    period: Duration,
    round: fn(&mut Client, &Run) -> Result<()>,
}

pub(super) const LOADS: [Load; 6] = [
    Load { name: "Transfers", clients: 4, period: Duration::from_millis(50), round: transfer },
    Load { name: "Queue rounds", clients: 1, period: Duration::from_millis(200), round: churn },
    Load { name: "Large writes", clients: 1, period: Duration::from_secs(15), round: write_much },
    Load { name: "DDL rounds", clients: 1, period: Duration::from_secs(12), round: change_schema },
    Load { name: "Dumps", clients: 1, period: Duration::from_secs(20), round: dump },
    Load { name: "Idle transactions", clients: 1, period: Duration::from_secs(60), round: idle },
];

/// What the clients share.
pub(super) struct Run {
    port: u16,
    has_ended: AtomicBool,
    /// By load.
    pub(super) rounds: [AtomicU64; LOADS.len()],
    transfers_ms: Mutex<Vec<f64>>,
}

impl Run {
    pub(super) fn new(port: u16) -> Self {
        Self { port, has_ended: false.into(), rounds: <_>::default(), transfers_ms: <_>::default() }
    }

    /// Is one client of `LOADS[at]` until the run ends. A failure ends it for all.
    pub(super) fn repeat(&self, at: usize) -> Result<()> {
        let load = &LOADS[at];
        let outcome = Client::connect_within(self.port, PATIENCE).and_then(|mut client| {
            let mut due = Instant::now();
            while self.rest_until(due) {
                (load.round)(&mut client, self)?;
                self.rounds[at].fetch_add(1, Relaxed);
                due = Instant::now().max(due + load.period);
            }
            Ok(())
        });
        self.end();
        outcome.context(load.name)
    }

    pub(super) fn end(&self) {
        self.has_ended.store(true, Relaxed);
    }

    /// Returns whether the run goes on.
    pub(super) fn rest_until(&self, due: Instant) -> bool {
        while !self.has_ended.load(Relaxed) {
            let Some(left) = due.checked_duration_since(Instant::now()) else { return true };
            thread::sleep(left.min(NAP));
        }
        false
    }

    pub(super) fn take_transfer_times(&self) -> Vec<f64> {
        std::mem::take(&mut self.transfers_ms.lock().expect("a client panicked"))
    }
}

pub(super) fn create_tables(client: &mut Client) -> Result<()> {
    wide_rows::create_numbers(client)?;
    wide_rows::load(client, "wide", WIDE_ROWS)?;
    client.run(&format!(
        "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT, KEY (balance));
         INSERT INTO accounts SELECT i, {OPENING_BALANCE} FROM {};
         CREATE TABLE jobs (
             id BIGINT AUTO_INCREMENT PRIMARY KEY, state VARCHAR(10), body TEXT, KEY (state))",
        counting(ACCOUNTS)
    ))?;
    add_jobs(client, WAITING_JOBS)
}

pub(super) fn check_sum(client: &mut Client) -> Result<()> {
    let sum: u64 = client.text("SELECT SUM(balance) FROM accounts")?.parse()?;
    ensure!(sum == ACCOUNTS * OPENING_BALANCE, "the accounts hold {sum}");
    Ok(())
}

/// The lower id comes first, so there is no deadlock to excuse.
fn transfer(client: &mut Client, run: &Run) -> Result<()> {
    let low = fastrand::u64(..ACCOUNTS - 1);
    let high = fastrand::u64(low + 1..ACCOUNTS);
    let amount = fastrand::i64(-50..=50);
    let started = Instant::now();
    client.run("BEGIN")?;
    for (id, change) in [(low, -amount), (high, amount)] {
        client.run(&format!("UPDATE accounts SET balance = balance + {change} WHERE id = {id}"))?;
    }
    client.run("COMMIT")?;
    let elapsed_ms = started.elapsed().as_secs_f64() * 1e3;
    run.transfers_ms.lock().expect("a client panicked").push(elapsed_ms);
    Ok(())
}

fn add_jobs(client: &mut Client, jobs: u64) -> Result<()> {
    client.run(&format!(
        "INSERT INTO jobs (state, body) SELECT 'ready', REPEAT(MD5(n), 4) FROM numbers WHERE n < {jobs}"
    ))
}

fn churn(client: &mut Client, _: &Run) -> Result<()> {
    add_jobs(client, JOBS_PER_ROUND)?;
    client.run("BEGIN")?;
    let ids: Vec<String> = client.0.query(format!(
        "SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT {JOBS_PER_ROUND}
         FOR UPDATE SKIP LOCKED"
    ))?;
    ensure!(ids.len() as u64 == JOBS_PER_ROUND, "a poll gave {} jobs", ids.len());
    client.run(&format!("DELETE FROM jobs WHERE id IN ({}); COMMIT", ids.join(",")))
}

/// Overwrites every wide row, and moves the oldest quarter to new keys.
fn write_much(client: &mut Client, _: &Run) -> Result<()> {
    let oldest: u64 = client.text("SELECT MIN(id) FROM wide")?.parse()?;
    client.run(&format!(
        "SET tidb_mem_quota_query = {QUOTA_BYTES};
         UPDATE wide SET n = n + 1, id = IF(id < {}, id + {WIDE_ROWS}, id)",
        oldest + WIDE_ROWS / 4
    ))
}

fn change_schema(client: &mut Client, _: &Run) -> Result<()> {
    wide_rows::load(client, "scratch", SCRATCH_ROWS)?;
    client.run(
        "CREATE INDEX by_n ON scratch (n); ALTER TABLE scratch MODIFY n BIGINT;
         ALTER TABLE scratch ADD note TEXT; DROP INDEX by_n ON scratch; TRUNCATE TABLE scratch",
    )?;
    wide_rows::insert(client, "scratch (id, n, pad)", SCRATCH_ROWS, "i")?;
    client.run("DROP TABLE scratch")
}

/// Reads every table that lasts, in one snapshot.
fn dump(client: &mut Client, _: &Run) -> Result<()> {
    client.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")?;
    let mut read = |table: &str, expected: &[u64]| {
        let rows = client.fingerprint(&format!("SELECT * FROM {table}"))?.rows;
        ensure!(expected.contains(&rows), "the dump has {rows} rows of {table}");
        Ok(())
    };
    read("wide", &[WIDE_ROWS])?;
    read("jobs", &[WAITING_JOBS, WAITING_JOBS + JOBS_PER_ROUND])?;
    read("accounts", &[ACCOUNTS])?;
    check_sum(client)?;
    let versions = client.text("SELECT COUNT(DISTINCT n) FROM wide")?;
    ensure!(versions == "1", "the dump has a part of a large write");
    client.run("COMMIT")
}

fn idle(client: &mut Client, run: &Run) -> Result<()> {
    const READ: &str = "SELECT * FROM accounts ORDER BY id; SELECT MIN(id), SUM(n) FROM wide";
    client.run("BEGIN")?;
    let before = client.fingerprint(READ)?;
    run.rest_until(Instant::now() + IDLE_TIME);
    ensure!(client.fingerprint(READ)? == before, "the snapshot has changed");
    client.run("COMMIT")
}
