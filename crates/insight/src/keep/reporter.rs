//! Files each finished second under the last hour and under its minute. It may wait for the store.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{NextRound, ServerOwned, Worker};

use super::costs::Interval;
use super::records::Records;
use crate::errors;

const THREAD_NAME: &str = "top-sql-report";
const QUEUED_SECONDS: usize = 8;

/// The row of Top SQL for its own threads.
pub(crate) const TOP_SQL_ACCOUNT: &str = "top-sql";

pub(crate) struct Reporter {
    records: Arc<Records>,
    queue: Mutex<ServerOwned<VecDeque<Interval>>>,
    worker: Worker,
}

impl Reporter {
    pub(crate) fn new(records: Arc<Records>) -> Reporter {
        let worker = Worker::new(THREAD_NAME, TOP_SQL_ACCOUNT);
        Reporter { records, queue: Mutex::default(), worker }
    }

    pub(crate) fn start(self: &Arc<Self>) -> Result<()> {
        let round = |reporter: &Arc<Self>| {
            reporter.file_queued();
            NextRound::WhenWoken
        };
        let started = self.worker.start_on(self, NextRound::WhenWoken, round);
        started.map_err(|error| errors::cannot_start_thread(THREAD_NAME, error))
    }

    /// Ends the thread, and empties the queue.
    pub(crate) fn stop(&self) {
        self.worker.stop();
        self.file_queued();
    }

    /// Never waits. Gives the second back if the queue is full.
    pub(crate) fn try_enqueue(&self, second: Interval) -> Result<(), Interval> {
        let mut queue = self.queue.lock();
        if queue.len() >= QUEUED_SECONDS {
            return Err(second);
        }
        queue.change(|queue| queue.push_back(second));
        self.worker.wake();
        Ok(())
    }

    pub(crate) fn file_queued(&self) {
        let next = || self.queue.lock().change(VecDeque::pop_front);
        while let Some(second) = next() {
            self.file(second);
        }
    }

    pub(crate) fn file(&self, second: Interval) {
        let top = self.records.top();
        self.records.seconds.lock().change(|seconds| seconds.add(second.clone(), top));
        self.records.history.with(move |history| history.add(&second, top));
    }
}
