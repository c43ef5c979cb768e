//! A table as a queue of jobs, which workers poll with `SKIP LOCKED`.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::fixtures::in_parallel;
use crate::harness::{Client, Server};
use crate::transactions::seed;

const WORKERS: usize = 8;
const POLL: &str =
    "SELECT id, body FROM jobs WHERE state = 'ready' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";

/// The first half of them is done already, so a scan in the order of ids would be long.
fn create_jobs(client: &mut Client, jobs: usize) {
    let state = |id| if id < jobs / 2 { "done" } else { "ready" };
    let rows = Vec::from_iter((0..jobs).map(|id| format!("({id}, '{}', 'body')", state(id))));
    client.run("CREATE TABLE jobs (id INT PRIMARY KEY, state CHAR(5), body TEXT, KEY (state))");
    client.run(&format!("INSERT INTO jobs VALUES {}", rows.join(",")));
}

fn take(worker: &mut Client) -> Option<usize> {
    worker.run("BEGIN");
    Some(worker.rows(POLL).first()?[0].parse().unwrap())
}

fn finish(worker: &mut Client, job: usize) {
    worker.run(&match job % 2 {
        0 => format!("UPDATE jobs SET state = 'done' WHERE id = {job}"),
        _ => format!("DELETE FROM jobs WHERE id = {job}"),
    });
}

/// One thread drives all workers, so a wait could only end with a timeout.
#[test]
fn a_poll_reads_few_keys_and_no_worker_waits() {
    #[derive(Clone, Copy)]
    enum Stage {
        Idle,
        Holds(usize),
        Finished,
    }
    let server = Server::start();
    let mut random = Rng::with_seed(seed());
    create_jobs(&mut server.connect(), 4000);
    let mut workers = [(); WORKERS].map(|()| (server.connect(), Stage::Idle));
    for (worker, _) in &mut workers {
        worker.run("SET innodb_lock_wait_timeout = 1");
    }
    let mut next = 2000;
    while next < 2200 {
        let (worker, stage) = &mut workers[random.usize(..WORKERS)];
        *stage = match *stage {
            Stage::Idle => {
                assert_eq!(take(worker), Some(next));
                let keys = worker.last_query_info()["processed_keys"].as_u64().unwrap();
                assert!(keys < 100, "the poll for job {next} read {keys} keys");
                next += 1;
                Stage::Holds(next - 1)
            }
            Stage::Holds(job) => {
                finish(worker, job);
                Stage::Finished
            }
            Stage::Finished => {
                worker.run("COMMIT");
                Stage::Idle
            }
        };
    }
}

#[test]
fn each_job_goes_to_one_worker() {
    let server = Server::start();
    create_jobs(&mut server.connect(), 800);
    let taken = in_parallel(&server, WORKERS as u64, |_, worker| {
        let mut taken = Vec::new();
        while let Some(job) = take(worker) {
            finish(worker, job);
            worker.run("COMMIT");
            taken.push(job);
        }
        worker.run("COMMIT");
        taken
    });
    assert_eq!(taken.concat().len(), 400);
    assert_eq!(BTreeSet::from_iter(taken.concat()), (400..800).collect());
}
