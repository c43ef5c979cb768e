//! How a transaction takes its locks.

use std::sync::atomic::Ordering::Relaxed;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_store::{Direction, KeyRange};

use crate::Transaction;
use crate::lock::{Claim, LockMode, LockOptions, LockTarget, LockWait, Manner};

/// Locks may take this share of the quota, and no more than [`MOST_LOCK_BYTES`].
const QUOTA_SHARE: u64 = 4;
const MOST_LOCK_BYTES: u64 = 256 << 20;

/// The locks that a transaction had at some moment.
#[derive(Clone, Copy, Default)]
pub struct LockMark(usize);

impl Transaction {
    /// Locks `target` until the transaction ends. It may be locked again, in any mode.
    ///
    /// Fails with 1205 when a wait times out, 1317 or 3024 when the statement is cancelled, and 1213
    /// for the victim of a deadlock. The locks taken so far stay held, so after 1213 the caller must
    /// roll the transaction back for the others to go on.
    pub fn lock(&mut self, target: LockTarget, mode: LockMode, wait: &LockWait) -> Result<()> {
        self.lock_all(&[Claim::new(target, mode)], wait)
    }

    /// Like [`Self::lock`], for each key in turn.
    pub fn lock_records(&mut self, keys: &[&[u8]], mode: LockMode, wait: &LockWait) -> Result<()> {
        self.lock_all(&Vec::from_iter(keys.iter().map(|key| Claim::key(key, mode))), wait)
    }

    /// Like [`Self::lock`], for each claim in turn. It keeps them all.
    pub fn lock_all(&mut self, claims: &[Claim], wait: &LockWait) -> Result<()> {
        self.request(claims, Manner::Wait(wait.timeout), wait.ledger).map(drop)
    }

    pub fn lock_mark(&self) -> LockMark {
        LockMark(self.locks.count())
    }

    /// Takes all of `claims` in place of the locks since `mark`, if that needs no wait. Otherwise it
    /// changes nothing, and gives the first keys that are in the way of a scan in `direction`.
    pub fn try_lock(
        &mut self,
        claims: &[Claim],
        LockMark(kept): LockMark,
        direction: Direction,
        ledger: &Ledger,
    ) -> Result<Option<KeyRange>> {
        self.request(claims, Manner::Try { kept, direction }, ledger)
    }

    /// Frees locks that turned out to be needless. A transaction with very many may keep them.
    pub fn unlock_since(&mut self, LockMark(kept): LockMark) {
        self.shared.locks.release(&mut self.locks, kept);
    }

    /// Frees the keys of inserts that have been undone.
    pub(crate) fn unlock_inserts_since(&mut self, LockMark(kept): LockMark) {
        if !self.only_reads && self.locks.count() > kept {
            // It fails only if the locks are lost anyway.
            let _ = self.request(&[], Manner::UndoInserts { kept }, Ledger::server());
        }
    }

    /// The victim of a deadlock is whoever has changed the fewest rows.
    pub fn count_changed_rows(&mut self, rows: usize) {
        self.weight.changed_rows += rows as u64;
    }

    fn request(
        &mut self,
        claims: &[Claim],
        manner: Manner,
        ledger: &Ledger,
    ) -> Result<Option<KeyRange>> {
        self.only_reads &= claims.iter().all(|claim| claim.mode == LockMode::IntentionShared);
        self.reusable = None;
        let budget_bytes = (ledger.quota_bytes() / QUOTA_SHARE).min(MOST_LOCK_BYTES) as usize;
        let options = LockOptions { manner, weight: self.weight, budget_bytes };
        let outcome = self.shared.locks.lock(&mut self.locks, claims, options, ledger);
        if self.locks.row_waits > 0 {
            self.shared
                .row_waits
                .fetch_add(std::mem::take(&mut self.locks.row_waits).into(), Relaxed);
        }
        // A ledger cannot be paid back, so locks that shrink and grow again are charged once.
        let growth = self.locks.bytes().saturating_sub(self.most_lock_bytes);
        self.most_lock_bytes += growth;
        ledger.add_taken_elsewhere(growth as u64);
        outcome
    }
}
