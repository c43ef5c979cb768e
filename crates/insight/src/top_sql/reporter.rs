//! Files the collector's seconds. It may wait for the store.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use super::Interval;
use crate::insight::Shared;

pub(crate) struct Reporter {
    shared: Arc<Shared>,
    pub(crate) queue: Receiver<Interval>,
}

impl Reporter {
    pub(crate) fn new(shared: Arc<Shared>, queue: Receiver<Interval>) -> Reporter {
        Reporter { shared, queue }
    }

    /// Runs until the collector has closed, and then stores the unfinished minute.
    pub(crate) fn run(&self) {
        self.queue.iter().for_each(|second| self.file(second));
        self.shared.history.store_all();
    }

    pub(crate) fn file(&self, second: Interval) {
        let top = self.shared.tally.lock().second.top();
        self.shared.seconds.lock().add(second.clone(), top);
        self.shared.history.add(&second, top);
    }
}
