//! Writes published parts into their blocks, and clears away what is done with.

use std::sync::Arc;

use reckon_store::{CommitError, Direction, KeyRange, Term, WriteBatch};

use super::format::{CommitId, Marker, State};
use super::publish::while_staging;
use crate::store::MongoStore;
use crate::store::finder::Wanted;
use crate::store::lane::{Basis, Outcome, Refusal};
use crate::store::snapshot::MongoSnapshot;

impl MongoStore {
    /// Commits `batch`, after applying every published part that lies around one of the `keys`. Such a
    /// part would hide the batch's writes, and later undo them.
    pub(in crate::store) fn commit_over_published(
        &self,
        term: Term,
        batch: &Arc<WriteBatch>,
        keys: Wanted,
    ) -> Outcome {
        loop {
            let records = self.barrier.known_records();
            for (id, range) in records.published() {
                // Whatever became of the part, nothing of the batch is written.
                self.apply_around(term, id, range, keys).map_err(reckon_error::Error::from)?;
            }
            match self.commit_on_lane(Basis { term, record_changes: records.changes }, batch) {
                Err(Refusal::Outdated) => drop(self.barrier.pass()?),
                outcome => return outcome,
            }
        }
    }

    /// For a batch that no published part can be in the way of.
    pub(super) fn commit_own(&self, term: Term, batch: WriteBatch) -> Outcome {
        self.commit_on_lane(Basis { term, record_changes: u64::MAX }, &Arc::new(batch))
    }

    /// Takes one step towards the end of a commit that is not being staged any more. Returns false if
    /// there was none left.
    pub(super) fn advance(&self, term: Term, id: CommitId) -> Result<bool, Refusal> {
        let snapshot = self.barrier.pass()?;
        let Some(record) = snapshot.records().all.iter().find(|record| record.id == id) else {
            return Ok(false);
        };
        let mut batch = WriteBatch::of_store();
        match (&record.state, snapshot.marker_in(id, &KeyRange::all(), Direction::Forward)?) {
            (State::Staging, _) => {
                batch = while_staging(id);
                batch.put(&id.record_key(), &State::Discarded.encode());
            }
            (State::Published { .. }, Some(marker)) => {
                return self.apply(term, &snapshot, &marker).map(|()| true);
            }
            (State::Discarded, Some(marker)) => delete_part(&marker, &mut batch),
            (_, None) => batch.delete(&id.record_key()),
        }
        match self.commit_own(term, batch) {
            Ok(_) | Err(Refusal::Commit(CommitError::Conflict)) => Ok(true),
            Err(refusal) => Err(refusal),
        }
    }

    fn apply_around(
        &self,
        term: Term,
        id: CommitId,
        range: &KeyRange,
        keys: Wanted,
    ) -> Result<(), Refusal> {
        let mut from = range.start.clone();
        let mut latest = None;
        while let Some(key) = keys(&from).filter(|key| *key < range.end) {
            let snapshot = latest.take().map_or_else(|| self.barrier.pass(), Ok)?;
            let rest = KeyRange { start: key, end: range.end.clone() };
            let Some(marker) = snapshot.marker_in(id, &rest, Direction::Forward)? else { break };
            if keys(&marker.first).is_some_and(|key| key <= marker.last) {
                self.apply(term, &snapshot, &marker)?;
            } else {
                latest = Some(snapshot);
            }
            from = marker.last.successor();
        }
        Ok(())
    }

    /// Keys that each lie in a large block of their own may need several commits. The marker goes with
    /// the last, and until then nobody else writes these keys.
    fn apply(&self, term: Term, snapshot: &MongoSnapshot, marker: &Marker) -> Result<(), Refusal> {
        let part = snapshot.part(marker)?;
        let mut done = 0;
        let mut step = part.len();
        loop {
            let end = part.len().min(done + step);
            let mut batch = WriteBatch::of_store();
            batch.expect(&marker.key(), Some(&marker.value()));
            (done..end)
                .map(|rank| part.at_rank(rank))
                .for_each(|(key, value)| batch.write(key, value));
            if end == part.len() {
                delete_part(marker, &mut batch);
            }
            match self.commit_own(term, batch) {
                Ok(_) if end < part.len() => done = end,
                // In a conflict, another has applied it.
                Ok(_) | Err(Refusal::Commit(CommitError::Conflict)) => return Ok(()),
                Err(Refusal::TooLarge(_)) if step > 1 => step = step.div_ceil(4),
                Err(refusal) => return Err(refusal),
            }
        }
    }
}

fn delete_part(marker: &Marker, batch: &mut WriteBatch) {
    batch.delete(&marker.key());
    batch.delete(&marker.part_key());
}
