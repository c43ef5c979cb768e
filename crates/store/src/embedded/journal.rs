//! The thread that commits small batches in groups.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, iter};

use parking_lot::Mutex;
use reckon_meter::MemoryScope;

use super::committer::{Committer, Outcome};
use crate::{CommitError, WriteBatch, errors};

const TIDY_INTERVAL: Duration = Duration::from_secs(1);
const PANICKED: &str = "the storage engine panicked";

/// Each caller waits for its reply, so the queue holds at most one request for each thread.
struct Request {
    batch: Arc<WriteBatch>,
    reply: Arc<OnceLock<Outcome>>,
}

pub(super) struct Journal {
    running: Option<(Sender<Request>, JoinHandle<()>)>,
}

impl Journal {
    pub(super) fn start(committer: Arc<Mutex<Committer>>) -> io::Result<Self> {
        let (requests, queue) = mpsc::channel();
        let thread =
            thread::Builder::new().name("journal".into()).spawn(move || run(&committer, &queue))?;
        Ok(Self { running: Some((requests, thread)) })
    }

    pub(super) fn commit(&self, batch: &Arc<WriteBatch>) -> Outcome {
        let reply = Arc::new(OnceLock::new());
        let request = Request { batch: batch.clone(), reply: reply.clone() };
        match &self.running {
            Some((requests, _)) if requests.send(request).is_ok() => reply.wait().clone(),
            _ => Err(CommitError::Failed(errors::writes_stopped(PANICKED))),
        }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.running.take() {
            drop(requests);
            // A panic of the thread has been printed already.
            let _ = thread.join();
        }
    }
}

fn run(committer: &Mutex<Committer>, queue: &Receiver<Request>) {
    let mut tidied = Instant::now();
    loop {
        let _scope = MemoryScope::server();
        match queue.recv_timeout(TIDY_INTERVAL.saturating_sub(tidied.elapsed())) {
            Ok(first) => {
                // Whatever arrived during the last sync, or while a large commit had its turn.
                let mut committer = committer.lock();
                commit_group(&mut committer, iter::once(first).chain(queue.try_iter()).collect());
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return committer.lock().tidy(),
        }
        if tidied.elapsed() >= TIDY_INTERVAL {
            committer.lock().tidy();
            tidied = Instant::now();
        }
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
