//! The thread that commits small batches in groups.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reckon_meter::{NextRound, ServerArc, ServerOwned};

use super::committer::{Committer, Outcome};
use super::engine::Engine;
use super::trouble::without_panic;
use crate::{CommitError, WriteBatch, errors};

const TIDY_INTERVAL: Duration = Duration::from_secs(1);
/// A group ends with the batch that reaches this.
const GROUP_BYTES: usize = 1 << 20;
/// How often the disk's free space is looked at.
const LOOKS_PER_MEMTABLE: u64 = 32;

/// Each caller waits for its reply, so the queue holds at most one request for each thread.
struct Request {
    batch: Arc<WriteBatch>,
    reply: ServerArc<OnceLock<Outcome>>,
}

pub(super) struct CommitQueue(ServerOwned<Sender<Request>>);

impl CommitQueue {
    pub(super) fn start(engine: &Arc<Engine>) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        let mut tidied = Instant::now();
        let mut bytes_since_look = 0;
        let round = move |engine: &Arc<Engine>| {
            *engine.status.committing_since.lock() = Some(Instant::now());
            let mut committer = engine.committer.lock();
            // Whatever arrived during the last sync, or while another thread had its turn.
            let (group, bytes) = take_group(&queue);
            commit_group(&mut committer, group);
            engine.seal_memtable(&mut committer, engine.options.memtable_limit());
            bytes_since_look += bytes as u64;
            if tidied.elapsed() >= TIDY_INTERVAL {
                engine.tidy(&mut committer);
                tidied = Instant::now();
            } else if bytes_since_look >= engine.options.memtable_bytes / LOOKS_PER_MEMTABLE {
                engine.status.look_at_disk(&engine.files);
                bytes_since_look = 0;
            }
            *engine.status.committing_since.lock() = None;
            match bytes {
                GROUP_BYTES.. => NextRound::Now,
                _ => NextRound::After(TIDY_INTERVAL.saturating_sub(tidied.elapsed())),
            }
        };
        engine.journal_worker.start_on(engine, NextRound::After(TIDY_INTERVAL), round)?;
        Ok(Self(ServerOwned::new(|| requests)))
    }

    pub(super) fn commit(&self, engine: &Engine, batch: &Arc<WriteBatch>) -> Outcome {
        let reply = ServerArc::share(OnceLock::new);
        let request = Request { batch: batch.clone(), reply: reply.clone() };
        if self.0.with(|requests| requests.send(request)).is_err() {
            return Err(CommitError::Failed(errors::write_failed("the store has closed")));
        }
        engine.journal_worker.wake();
        reply.wait().clone()
    }
}

/// Also returns the group's bytes.
fn take_group(queue: &Receiver<Request>) -> (Vec<Request>, usize) {
    let mut group = Vec::new();
    let mut bytes = 0;
    while bytes < GROUP_BYTES
        && let Ok(request) = queue.try_recv()
    {
        bytes += request.batch.bytes();
        group.push(request);
    }
    (group, bytes)
}

fn commit_group(committer: &mut Committer, group: Vec<Request>) {
    let batches: Vec<_> = group.iter().map(|request| &*request.batch).collect();
    let outcomes = without_panic(|| Ok(committer.commit_group(&batches))).unwrap_or_else(|error| {
        committer.doubt(&error);
        vec![Err(CommitError::Unknown(errors::outcome_unknown(error))); group.len()]
    });
    for (Request { batch, reply }, outcome) in group.into_iter().zip(outcomes) {
        // First, so that the caller is the one to free the batch.
        drop(batch);
        reply.get_or_init(|| outcome);
    }
}
