//! A transaction from begin to commit.

use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_spill::Spilling;
use reckon_store::{Entries, Snapshot, Version};

use crate::buffer::{SavedLayers, WriteBuffer};
use crate::lock::{HeldLocks, Owner, Weight};
use crate::view::overlay;
use crate::{LockMark, Transactions, errors};

/// Bounds the rows that [`Transaction::changed_since_snapshot`] holds at a time.
const COMPARED_KEYS: usize = 256;

/// A point between two statements, to which a transaction can go back. It shares the writes so far.
pub struct Savepoint {
    snapshot_patches: SavedLayers,
    writes: SavedLayers,
    locks: LockMark,
}

/// Dropping a transaction rolls it back and frees its locks.
pub struct Transaction {
    pub(crate) shared: Arc<Transactions>,
    snapshot: Option<Arc<dyn Snapshot>>,
    /// What the next view takes for the latest commit, without asking the store.
    pub(crate) reusable: Option<Arc<dyn Snapshot>>,
    /// Lies between the snapshot and the writes, and is never committed.
    snapshot_patches: WriteBuffer,
    writes: WriteBuffer,
    pub(crate) locks: HeldLocks,
    statement_locks: LockMark,
    pub(crate) most_lock_bytes: usize,
    pub(crate) weight: Weight,
    /// Every lock that it asked for was `IntentionShared`.
    pub(crate) only_reads: bool,
}

impl Transaction {
    pub(crate) fn new(shared: Arc<Transactions>, owner: Owner) -> Self {
        Self {
            shared,
            snapshot: None,
            reusable: None,
            snapshot_patches: WriteBuffer::default(),
            writes: WriteBuffer::default(),
            locks: HeldLocks::new(owner),
            statement_locks: LockMark::default(),
            most_lock_bytes: 0,
            weight: Weight::default(),
            only_reads: true,
        }
    }

    /// For plain reads: the snapshot pinned at the first call, with the writes of earlier
    /// statements.
    pub fn consistent_view(&mut self) -> Result<Arc<dyn Snapshot>> {
        self.reusable.take_if(|_| self.snapshot.is_some());
        let snapshot = match &self.snapshot {
            Some(pinned) => pinned,
            None => {
                let latest = self.take_latest()?;
                self.snapshot.insert(latest)
            }
        };
        Ok(overlay(overlay(snapshot.clone(), self.snapshot_patches.layers()), self.writes.layers()))
    }

    /// For writes and locking reads: the latest commit, with the writes of earlier statements. The
    /// running statement's are left out, so that `INSERT ... SELECT` never reads its own rows.
    pub fn latest_view(&mut self) -> Result<Arc<dyn Snapshot>> {
        Ok(overlay(self.take_latest()?, self.writes.layers()))
    }

    /// Spares the next view the trip to the store. The caller has just taken `latest`, and makes that
    /// view before it takes any lock.
    pub fn reuse_snapshot(&mut self, latest: Arc<dyn Snapshot>) {
        self.reusable = Some(latest);
    }

    fn take_latest(&mut self) -> Result<Arc<dyn Snapshot>> {
        self.reusable.take().map_or_else(|| self.shared.store.snapshot(), Ok)
    }

    /// That of the snapshot which plain reads see, if one is pinned.
    pub fn pinned_version(&self) -> Option<Version> {
        self.snapshot.as_ref().map(|pinned| pinned.version())
    }

    /// Makes the next [`consistent_view`](Self::consistent_view) pin a new snapshot, as READ
    /// COMMITTED does for each statement.
    pub fn forget_snapshot(&mut self) {
        self.snapshot = None;
        self.snapshot_patches = WriteBuffer::default();
    }

    /// For uniqueness checks: adds the entries of `keys` as of the latest commit, with all of the
    /// transaction's writes, the running statement's too.
    pub fn read_current(&self, keys: &[&[u8]], out: &mut Entries) -> Result<()> {
        self.writes.read(&*self.shared.store.snapshot()?, keys, out)
    }

    /// Of the locked `keys` that others have changed since the snapshot was pinned: their entries in
    /// that snapshot, and in the latest. Reads nothing if none is pinned or no commit came between.
    pub fn changed_since_snapshot(&self, keys: &[&[u8]]) -> Result<[Entries; 2]> {
        let mut changed = [Entries::new(), Entries::new()];
        let Some(pinned) = &self.snapshot else { return Ok(changed) };
        let latest = self.shared.store.snapshot()?;
        if latest.version() == pinned.version() {
            return Ok(changed);
        }
        let mut then = Entries::new();
        let mut now = Entries::new();
        for keys in keys.chunks(COMPARED_KEYS) {
            then.clear();
            now.clear();
            pinned.get_many(keys, usize::MAX, &mut then)?;
            latest.get_many(keys, usize::MAX, &mut now)?;
            let mut then = then.iter().peekable();
            let mut now = now.iter().peekable();
            for &key in keys {
                let versions = [&mut then, &mut now].map(|all| all.next_if(|entry| entry.0 == key));
                if versions[0] != versions[1] {
                    for (version, changed) in versions.into_iter().zip(&mut changed) {
                        version.inspect(|(key, value)| changed.push(key, value));
                    }
                }
            }
        }
        Ok(changed)
    }

    /// Makes plain reads see the `current` entries instead of the snapshot's `outdated` ones. It is
    /// kept or forgotten with the running statement's writes, and commits nothing.
    pub fn patch_snapshot(&mut self, outdated: &Entries, current: &Entries) -> Result<()> {
        for (key, _) in outdated.iter() {
            // An earlier call may have given the key a current entry.
            if !self.snapshot_patches.has_written(key)? {
                self.snapshot_patches.newest().delete(key);
            }
        }
        current.iter().for_each(|(key, value)| self.snapshot_patches.newest().put(key, value));
        Ok(())
    }

    /// A key or value that the store does not take fails the [`commit`](Self::commit).
    pub fn put(&mut self, key: &[u8], value: &[u8]) {
        self.writes.newest().put(key, value);
    }

    pub fn delete(&mut self, key: &[u8]) {
        self.writes.newest().delete(key);
    }

    /// Keeps the writes from here on apart, and in memory, until [`Self::return_to_mark`] or
    /// [`Self::forget_mark`]. Writing the old values again would not take them back: those are the
    /// latest commit's, which plain reads would then see in place of the snapshot's.
    pub fn mark(&mut self) {
        self.snapshot_patches.mark();
        self.writes.mark();
    }

    /// Makes the writes since the mark the running statement's.
    pub fn forget_mark(&mut self) {
        self.snapshot_patches.forget_mark();
        self.writes.forget_mark();
    }

    /// Forgets the writes since the mark. Their locks stay.
    pub fn return_to_mark(&mut self) {
        self.snapshot_patches.return_to_mark();
        self.writes.return_to_mark();
    }

    /// Moves the writes to disk if they take too much of the running statement's quota. Call it
    /// between writes. A failure loses none of them.
    pub fn spill_if_due(&mut self, spilling: Spilling, ledger: &Arc<Ledger>) -> Result<()> {
        self.snapshot_patches.spill_if_due(spilling, ledger)?;
        self.writes.spill_if_due(spilling, ledger)
    }

    /// The memory of its writes and its locks.
    pub fn held_bytes(&self) -> usize {
        self.writes.heap_bytes() + self.snapshot_patches.heap_bytes() + self.most_lock_bytes
    }

    /// The bytes that the running statement has written. They are charged when they are committed.
    pub fn statement_bytes(&self) -> usize {
        self.writes.statement_bytes()
    }

    /// Whether a commit would write anything.
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Whether dropping it does all that a commit would.
    pub fn has_only_read(&self) -> bool {
        self.only_reads && !self.has_writes()
    }

    /// Keeps the running statement's writes, and shows them to the views made from now on.
    pub fn commit_statement(&mut self) {
        self.snapshot_patches.commit_statement();
        self.writes.commit_statement();
        self.statement_locks = self.lock_mark();
    }

    /// Forgets the running statement's writes. As in InnoDB, only its inserts lose their locks.
    pub fn rollback_statement(&mut self) {
        self.snapshot_patches.rollback_statement();
        self.writes.rollback_statement();
        self.unlock_inserts_since(self.statement_locks);
        self.statement_locks = self.lock_mark();
    }

    pub fn savepoint(&mut self) -> Savepoint {
        Savepoint {
            snapshot_patches: self.snapshot_patches.save(),
            writes: self.writes.save(),
            locks: self.lock_mark(),
        }
    }

    /// Forgets the writes since `savepoint`. As in InnoDB, that frees the locks of its inserts, and the
    /// others only if it has done nothing but plain reads. A dump lets go of each table that way.
    pub fn rollback_to(&mut self, savepoint: &Savepoint) {
        self.snapshot_patches.restore(&savepoint.snapshot_patches);
        self.writes.restore(&savepoint.writes);
        if self.only_reads {
            self.unlock_since(savepoint.locks);
        }
        self.unlock_inserts_since(savepoint.locks);
        self.statement_locks = self.lock_mark();
    }

    /// Commits all writes, the running statement's too, and charges them to `ledger`. Returns
    /// `None` if there were none.
    ///
    /// The locks are freed only once the commit is published, so whoever gets one reads the new
    /// value.
    pub fn commit(mut self, ledger: &Ledger) -> Result<Option<Version>> {
        if !self.only_reads && self.shared.has_lost_locks() {
            return Err(errors::locks_lost());
        }
        self.forget_snapshot();
        self.shared.commit(self.writes.take(), ledger)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.shared.locks.release(&mut self.locks, 0);
    }
}
