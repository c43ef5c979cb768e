//! The thread that commits small batches in groups.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_meter::{NextRound, ServerArc, ServerOwned, Worker};

use super::committer::{Committer, Outcome};
use crate::{CommitError, WriteBatch, errors};

const TIDY_INTERVAL: Duration = Duration::from_secs(1);
const PANICKED: &str = "the storage engine panicked";

/// Each caller waits for its reply, so the queue holds at most one request for each thread.
struct Request {
    batch: Arc<WriteBatch>,
    reply: ServerArc<OnceLock<Outcome>>,
}

pub(super) struct Journal {
    committer: Arc<Mutex<Committer>>,
    requests: ServerOwned<Sender<Request>>,
    worker: Worker,
}

impl Journal {
    pub(super) fn start(committer: &Arc<Mutex<Committer>>) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        let mut tidied = Instant::now();
        let round = move |committer: &Arc<Mutex<Committer>>| {
            let mut committer = committer.lock();
            // Whatever arrived during the last sync, or while a large commit had its turn.
            let group: Vec<_> = queue.try_iter().collect();
            if !group.is_empty() {
                commit_group(&mut committer, group);
            }
            if tidied.elapsed() >= TIDY_INTERVAL {
                tidy(&mut committer);
                tidied = Instant::now();
            }
            NextRound::After(TIDY_INTERVAL.saturating_sub(tidied.elapsed()))
        };
        let worker = Worker::new("journal", "journal");
        worker.start_on(committer, NextRound::After(TIDY_INTERVAL), round)?;
        Ok(Self { committer: committer.clone(), requests: ServerOwned::new(|| requests), worker })
    }

    pub(super) fn commit(&self, batch: &Arc<WriteBatch>) -> Outcome {
        let reply = ServerArc::share(OnceLock::new);
        let request = Request { batch: batch.clone(), reply: reply.clone() };
        if self.requests.with(|requests| requests.send(request)).is_err() {
            return Err(CommitError::Failed(errors::writes_stopped(PANICKED)));
        }
        self.worker.wake();
        reply.wait().clone()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.worker.stop();
        tidy(&mut self.committer.lock());
    }
}

/// An engine that has panicked must take no more writes.
fn tidy(committer: &mut Committer) {
    if catch_unwind(AssertUnwindSafe(|| committer.tidy())).is_err() {
        committer.stop_writes(PANICKED.into());
    }
}

fn commit_group(committer: &mut Committer, group: Vec<Request>) {
    let batches = group.iter().map(|request| &*request.batch);
    // fjall panics on the locks of a worker that panicked. The callers must still get a reply.
    let outcomes = catch_unwind(AssertUnwindSafe(|| committer.commit_group(batches)));
    let outcomes = outcomes.unwrap_or_else(|_| {
        committer.stop_writes(PANICKED.into());
        vec![Err(CommitError::Unknown(errors::outcome_unknown(PANICKED))); group.len()]
    });
    for (Request { batch, reply }, outcome) in group.into_iter().zip(outcomes) {
        // First, so that the caller is the one to free the batch.
        drop(batch);
        reply.get_or_init(|| outcome);
    }
}
