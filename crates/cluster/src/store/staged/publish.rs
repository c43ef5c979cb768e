//! Stages a commit's parts, and publishes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::current_ledger;
use reckon_store::{CommitError, Key, KeyRange, Term, Version, WriteBatch};
use reckon_txn::locks_lost;

use super::format::{CommitId, Marker, State, encode_part};
use crate::engine::check;
use crate::errors;
use crate::store::MongoStore;
use crate::store::lane::{Outcome, Refusal};
use crate::store::rewrite::LARGEST_COMMIT_BYTES;

/// Only a long value makes a part this large. Once published it must fit in a commit, with its block.
const LARGEST_PART_BYTES: usize = LARGEST_COMMIT_BYTES - (4 << 20);

impl MongoStore {
    /// Returns once the parts are applied, so that the commit's statement pays for that.
    pub(in crate::store) fn commit_staged(
        &self,
        term: Term,
        batches: &mut dyn Iterator<Item = Result<WriteBatch>>,
    ) -> Result<Version, CommitError> {
        let id = CommitId { term, serial: fastrand::u64(..) };
        let _running = self.recovery.leave_alone(id);
        let not_published = |refusal: Refusal| CommitError::Failed(refusal.into());
        let (range, families) = self.stage(id, batches).map_err(|refusal| match refusal {
            Refusal::Commit(CommitError::Conflict) => CommitError::Failed(locks_lost()),
            refusal => not_published(refusal),
        })?;
        let mut record = while_staging(id);
        record.put(&id.record_key(), &State::Published { range: range.clone(), families }.encode());
        let next_key =
            |from: &[u8]| Some(Key::from(from.max(&range.start))).filter(|next| *next < range.end);
        let version = self.commit_over_published(term, &Arc::new(record), &next_key)?;
        if let Err(refusal) = self.apply_while_wanted(id) {
            let error = reckon_error::Error::from(refusal);
            tracing::warn!(%error, "a large commit will be written into its blocks later");
        }
        Ok(version)
    }

    /// Returns a range that has all the keys, and their families.
    fn stage(
        &self,
        id: CommitId,
        batches: &mut dyn Iterator<Item = Result<WriteBatch>>,
    ) -> Result<(KeyRange, BTreeSet<u16>), Refusal> {
        let mut record = WriteBatch::of_store();
        record.put(&id.record_key(), &State::Staging.encode());
        self.commit_own(id.term, record)?;
        let mut range = KeyRange::new(Key::default(), Key::default());
        let mut families = BTreeSet::new();
        for (part, number) in batches.zip(0..) {
            check(current_ledger().as_ref())?;
            let part = part?;
            part.validate()?;
            let ends = part.iter().next().zip(part.iter().next_back());
            let Some(((first, _), (last, _))) = ends else { continue };
            let marker = Marker { id, number, first: first.into(), last: last.into() };
            if range.is_empty() {
                range.start = marker.first.clone();
            }
            range.end = marker.last.successor();
            families.extend(part.iter().map(|(key, _)| (self.blocks.family)(key)));
            self.stage_part(&marker, part)?;
        }
        Ok((range, families))
    }

    fn stage_part(&self, marker: &Marker, part: WriteBatch) -> Outcome {
        if part.bytes() > LARGEST_PART_BYTES {
            let reason = format_args!("a row takes about {} MB or more", LARGEST_PART_BYTES >> 20);
            return Err(errors::too_large(reason).into());
        }
        let mut batch = while_staging(marker.id);
        batch.put(&marker.key(), &marker.value());
        batch.put(&marker.part_key(), &encode_part(&part));
        drop(part);
        self.commit_own(marker.id.term, batch)
    }

    /// A `KILL` leaves the rest to the recovery.
    fn apply_while_wanted(&self, id: CommitId) -> Result<(), Refusal> {
        while self.advance(id.term, id)? {
            check(current_ledger().as_ref())?;
        }
        Ok(())
    }
}

/// A batch that conflicts once the commit is published or discarded.
pub(super) fn while_staging(id: CommitId) -> WriteBatch {
    let mut batch = WriteBatch::of_store();
    batch.expect(&id.record_key(), Some(&State::Staging.encode()));
    batch
}
