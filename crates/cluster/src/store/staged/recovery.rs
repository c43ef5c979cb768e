//! Finishes or discards the staged commits that nobody is working on.

use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::doc;
use parking_lot::Mutex;
use reckon_error::{Result, internal};
use reckon_meter::{NextRound, ServerOwned, Worker};
use reckon_store::{Coordinator, Term};
use reckon_txn::LockService;

use super::format::CommitId;
use crate::engine::{THREAD_NAME, parsed};
use crate::heads::{self, Head};
use crate::store::MongoStore;

const PAUSE: Duration = Duration::from_secs(1);

pub(in crate::store) struct Recovery {
    worker: Worker,
    /// The commits that this node's statements are making.
    running: Mutex<ServerOwned<Vec<CommitId>>>,
}

/// Dropping it hands whatever is left of the commit to the recovery.
pub(super) struct Running<'a> {
    recovery: &'a Recovery,
    id: CommitId,
}

impl Recovery {
    pub(in crate::store) fn new() -> Self {
        Self { worker: Worker::new(THREAD_NAME, THREAD_NAME), running: Mutex::default() }
    }

    pub(super) fn leave_alone(&self, id: CommitId) -> Running<'_> {
        self.running.lock().change(|running| running.push(id));
        Running { recovery: self, id }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.recovery.running.lock().change(|running| running.retain(|id| *id != self.id));
    }
}

impl MongoStore {
    pub(crate) fn start_recovery(self: &Arc<Self>) -> Result<()> {
        let round = |store: &Arc<Self>| match store.recover() {
            Ok(true) => NextRound::Now,
            Ok(false) => NextRound::After(PAUSE),
            Err(error) => {
                tracing::warn!(%error, "could not go on with a large commit that was left");
                NextRound::After(PAUSE)
            }
        };
        self.recovery.worker.start_on(self, NextRound::After(PAUSE), round).map_err(internal)
    }

    /// Takes one step, if there is one. It goes by the records of this node's latest snapshot, so it
    /// usually asks MongoDB nothing.
    fn recover(&self) -> Result<bool> {
        let records = self.barrier.known_records();
        if records.all.is_empty() {
            self.blocks.parts.clear();
            return Ok(false);
        }
        let engine = &self.blocks.engine;
        let read_heads = || parsed::<Head>(&engine.run(heads::find_all(doc! { "term": 1 }))?);
        let heads = engine.retry(None, read_heads)?;
        let is_left = |id: &CommitId| {
            let is_own = !self.locks.is_over(id.term);
            let is_running = self.recovery.running.lock().contains(id);
            !is_running && (is_own || heads.iter().all(|head| head.term as Term != id.term))
        };
        let Some(id) = records.all.iter().map(|record| record.id).find(is_left) else {
            return Ok(false);
        };
        // It only keeps the nodes from doing the same work.
        let turn = self.lock_change(b"staged commits")?;
        let term = turn.term.ok_or_else(|| internal("a lock without a term"))?;
        Ok(self.advance(term, id)?)
    }
}
