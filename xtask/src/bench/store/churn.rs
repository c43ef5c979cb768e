//! What rows cost after they have been deleted.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Bench, show, since};
use crate::bench::quantile;
use crate::client::Client;
use crate::wide_rows::{self, ROWS_PER_MIB, counting};

const FEW_JOBS: u64 = 1000;
const MANY_JOBS: u64 = 10_000_000;
const BATCH_ROWS: u64 = 50_000;
const POLLS: u64 = 1000;
/// Slow polls are cut short, since a few of them tell enough.
const POLLING_TIME: Duration = Duration::from_secs(10);
const POLL: &str =
    "SELECT id, body FROM jobs WHERE state = 'ready' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
const PURGED_ROWS: u64 = 1_000_000;
const PURGE_STEPS: u64 = 1000;
/// The data that stays, so that the folder at rest has something to be compared with.
const KEPT_MIB: u64 = 200;
/// Two medians count as the same up to this factor, which leaves room for a noisy machine.
const MOST_SLOWDOWN: f64 = 2.0;
/// So many more are too few to matter, whatever their factor is.
const HARMLESS_SKIPPED_KEYS: f64 = 100.0;
const AT_REST_WITHIN: Duration = Duration::from_secs(60);

/// From one statement's ledger, or the medians of several.
#[derive(Clone, Copy)]
struct Cost {
    cpu_micros: f64,
    skipped_keys: f64,
}

impl Bench {
    pub(super) fn churn(&mut self) -> Result<()> {
        let mut client = self.connect()?;
        let kept_rows = self.rows(KEPT_MIB);
        let live_bytes = wide_rows::load(&mut client, "kept", kept_rows)?;
        self.queue(&mut client)?;
        self.purge(&mut client)?;
        // The old versions of these rows have to go too.
        for first in (0..kept_rows).step_by(ROWS_PER_MIB as usize) {
            let last = first + ROWS_PER_MIB - 1;
            client.run(&format!("UPDATE kept SET n = 1 WHERE id BETWEEN {first} AND {last}"))?;
        }
        self.judge_disk("The folder at rest", live_bytes, AT_REST_WITHIN)
    }

    fn queue(&mut self, client: &mut Client) -> Result<()> {
        client.run(
            "CREATE TABLE jobs (id BIGINT PRIMARY KEY, state VARCHAR(10), body TEXT, KEY (state))",
        )?;
        let mut queue = Queue { client, next_id: 0 };
        queue.pass(FEW_JOBS)?;
        let early = Cost::median(&queue.poll()?);
        show(&format!("A poll after {FEW_JOBS} jobs, median"), early.to_string());

        let jobs = MANY_JOBS / self.shrink;
        let started = Instant::now();
        queue.pass(jobs)?;
        show(&format!("{jobs} jobs pass"), since(started));
        let polls = queue.poll()?;
        show("The first poll after them", polls[0].to_string());
        self.judge_cost("A poll after them, median", Cost::median(&polls), early);
        Ok(())
    }

    fn purge(&mut self, client: &mut Client) -> Result<()> {
        let step_rows = PURGED_ROWS / PURGE_STEPS / self.shrink;
        let rows = step_rows * PURGE_STEPS;
        client.run("CREATE TABLE events (id BIGINT PRIMARY KEY, day INT, KEY (day))")?;
        for first in (0..rows).step_by(BATCH_ROWS as usize) {
            let numbers = counting(BATCH_ROWS.min(rows - first));
            let id = format!("({first} + i)");
            client.run(&format!("INSERT INTO events SELECT {id}, {id} DIV 1000 FROM {numbers}"))?;
        }
        let mut steps = Vec::new();
        for _ in 0..PURGE_STEPS {
            client.run(&format!("DELETE FROM events ORDER BY id LIMIT {step_rows}"))?;
            steps.push(Cost::of_last(client)?);
        }
        let tenth = steps.len() / 10;
        let early = Cost::median(&steps[..tenth]);
        let late = Cost::median(&steps[steps.len() - tenth..]);
        let what = format!("DELETE ... LIMIT {step_rows} of {rows} rows");
        show(&format!("{what}: the first tenth, median"), early.to_string());
        self.judge_cost("The purge's last tenth, median", late, early);
        ensure!(client.count_rows("SELECT * FROM events LIMIT 1")? == 0, "the purge left rows");
        show("LIMIT 1 on the empty table", Cost::of_last(client)?.to_string());
        Ok(())
    }

    fn judge_cost(&mut self, what: &str, late: Cost, early: Cost) {
        let most = Cost {
            cpu_micros: early.cpu_micros * MOST_SLOWDOWN,
            skipped_keys: early.skipped_keys * MOST_SLOWDOWN + HARMLESS_SKIPPED_KEYS,
        };
        let is_met = late.cpu_micros <= most.cpu_micros && late.skipped_keys <= most.skipped_keys;
        self.judge(what, late.to_string(), &most.to_string(), is_met);
    }
}

struct Queue<'a> {
    client: &'a mut Client,
    next_id: u64,
}

impl Queue<'_> {
    /// Returns the id of the first.
    fn add(&mut self, jobs: u64) -> Result<u64> {
        let first = self.next_id;
        self.next_id += jobs;
        let numbers = counting(jobs);
        self.client
            .run(&format!("INSERT INTO jobs SELECT {first} + i, 'ready', 'x' FROM {numbers}"))?;
        Ok(first)
    }

    /// Adds and deletes jobs in large batches. That leaves what workers would, much sooner.
    fn pass(&mut self, jobs: u64) -> Result<()> {
        for passed in (0..jobs).step_by(BATCH_ROWS as usize) {
            let first = self.add(BATCH_ROWS.min(jobs - passed))?;
            self.client.run(&format!("DELETE FROM jobs WHERE id >= {first}"))?;
        }
        Ok(())
    }

    /// Adds jobs, and takes them one by one as a worker does.
    fn poll(&mut self) -> Result<Vec<Cost>> {
        let first = self.add(POLLS)?;
        let started = Instant::now();
        let mut costs = Vec::new();
        for id in first..first + POLLS {
            self.client.run("BEGIN")?;
            ensure!(self.client.count_rows(POLL)? == 1, "the poll missed job {id}");
            costs.push(Cost::of_last(self.client)?);
            self.client.run(&format!("DELETE FROM jobs WHERE id = {id}; COMMIT"))?;
            if started.elapsed() > POLLING_TIME {
                break;
            }
        }
        self.client.run(&format!("DELETE FROM jobs WHERE id >= {first}"))?;
        Ok(costs)
    }
}

impl Cost {
    fn of_last(client: &mut Client) -> Result<Self> {
        let ledger = client.ledger()?;
        Ok(Self {
            cpu_micros: ledger.get("cpu_ns")? as f64 / 1e3,
            skipped_keys: ledger.get("skipped_keys")? as f64,
        })
    }

    fn median(costs: &[Self]) -> Self {
        let of = |get: fn(&Self) -> f64| quantile(&Vec::from_iter(costs.iter().map(get)), 0.5);
        Self { cpu_micros: of(|it| it.cpu_micros), skipped_keys: of(|it| it.skipped_keys) }
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.0} µs of CPU, {} skipped keys", self.cpu_micros, self.skipped_keys)
    }
}
