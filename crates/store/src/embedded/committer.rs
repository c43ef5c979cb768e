//! Applies commits one at a time, and publishes snapshots between them.

use std::sync::Arc;

use parking_lot::RwLock;

use super::engine::{Engine, Tables, describe};
use super::mark::CommitMark;
use super::snapshot::{EmbeddedSnapshot, read_error};
use crate::batch::can_be_stored;
use crate::{CommitError, Version, WriteBatch, errors};

pub(super) type Published = RwLock<Arc<EmbeddedSnapshot>>;
pub(super) type Outcome = Result<Version, CommitError>;

/// The only one to write to the engine or to take its snapshots.
///
/// A fjall snapshot that is taken during a commit can show half of the batch, and one taken before
/// the sync shows what a crash would undo. So readers only ever get what is published here.
pub(super) struct Committer {
    engine: Engine,
    /// The last commit applied, which is durable once it is published.
    version: Version,
    mark: CommitMark,
    published: Arc<Published>,
    /// Replaced snapshots that readers still hold. They are freed here, under the server's ledger.
    retired: Vec<Arc<EmbeddedSnapshot>>,
    /// Why writes are refused. After a failed write or sync, only recovery can tell what is on disk.
    failure: Option<String>,
}

impl Committer {
    pub(super) fn new(engine: Engine, version: Version, mark: CommitMark) -> Self {
        let published =
            Arc::new(RwLock::new(Arc::new(EmbeddedSnapshot::take(&engine, version, None))));
        Self { engine, version, mark, published, retired: Vec::new(), failure: None }
    }

    pub(super) fn published(&self) -> Arc<Published> {
        self.published.clone()
    }

    /// Commits `batches` in order, with one sync for them all.
    pub(super) fn commit_group<'a>(
        &mut self,
        batches: impl Iterator<Item = &'a WriteBatch>,
    ) -> Vec<Outcome> {
        let durable = self.version;
        let mut outcomes: Vec<_> = batches.map(|batch| self.append(batch)).collect();
        if self.version > durable && self.failure.is_none() {
            match self.engine.sync() {
                Ok(()) => self.acknowledge(),
                Err(error) => self.stop_writes(describe(&error)),
            }
        }
        if let Some(reason) = &self.failure
            && self.published.read().version < self.version
        {
            for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_ok()) {
                *outcome = Err(CommitError::Unknown(errors::outcome_unknown(reason)));
            }
        }
        outcomes
    }

    /// Commits `tables`, if the preconditions of `batch` hold.
    pub(super) fn commit_tables(&mut self, batch: &WriteBatch, tables: impl Tables) -> Outcome {
        self.check_writable()?;
        self.check_preconditions(batch)?;
        tables(self.version + 1).map_err(|error| self.fail_commit(&error))?;
        self.version += 1;
        self.acknowledge();
        Ok(self.version)
    }

    /// To be called now and then. A snapshot reads the tables that existed when it was taken, so
    /// without a new one an idle store would never profit from a flush or a compaction.
    pub(super) fn tidy(&mut self) {
        if self.failure.is_none() {
            self.publish();
            if let Err(error) = self.mark.sync() {
                self.stop_writes(error.to_string());
            }
        }
    }

    pub(super) fn check_writable(&self) -> Result<(), CommitError> {
        match &self.failure {
            Some(reason) => Err(CommitError::Failed(errors::writes_stopped(reason))),
            None => Ok(()),
        }
    }

    pub(super) fn stop_writes(&mut self, reason: String) {
        tracing::error!("the store refuses writes until it is restarted: {reason}");
        self.failure.get_or_insert(reason);
    }

    fn append(&mut self, batch: &WriteBatch) -> Outcome {
        self.check_writable()?;
        self.check_preconditions(batch)?;
        if !batch.is_empty() {
            let appended = self.engine.append(batch, self.version + 1);
            appended.map_err(|error| self.fail_commit(&error))?;
            self.version += 1;
        }
        Ok(self.version)
    }

    /// Reads past the published snapshot, to see the earlier commits of the same group.
    fn check_preconditions(&self, batch: &WriteBatch) -> Result<(), CommitError> {
        for (key, expected) in batch.preconditions() {
            let found = if can_be_stored(key) { self.engine.keyspace.get(key) } else { Ok(None) };
            let found = found.map_err(|error| CommitError::Failed(read_error(&error)))?;
            if found.as_deref() != expected {
                return Err(CommitError::Conflict);
            }
        }
        Ok(())
    }

    fn fail_commit(&mut self, error: &fjall::Error) -> CommitError {
        let reason = describe(error);
        self.stop_writes(reason.clone());
        match error {
            // The engine had failed before, and did not try this write.
            fjall::Error::Poisoned => CommitError::Failed(errors::writes_stopped(reason)),
            _ => CommitError::Unknown(errors::outcome_unknown(reason)),
        }
    }

    /// Everything applied is durable now, and stays committed even if the mark cannot be written.
    fn acknowledge(&mut self) {
        self.publish();
        if let Err(error) = self.mark.advance(self.version) {
            self.stop_writes(error.to_string());
        }
    }

    fn publish(&mut self) {
        let next = EmbeddedSnapshot::take(&self.engine, self.version, Some(&self.published.read()));
        let previous = std::mem::replace(&mut *self.published.write(), Arc::new(next));
        self.retired.push(previous);
        self.retired.retain(|snapshot| Arc::strong_count(snapshot) > 1);
    }
}
