//! A transaction from begin to commit.

use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::{Counts, Ledger, Usage};
use reckon_store::{Entries, Snapshot, Store, Version, WriteBatch};

use crate::buffer::WriteBuffer;
use crate::lock::{HeldLocks, LockManager, LockMode, LockWait};
use crate::view::{get_many_over, overlay};

/// Bounds the rows that [`Transaction::changed_since`] holds at a time.
const COMPARED_KEYS: usize = 256;

/// Hears of every commit that wrote something, on the committing thread, while its locks are held.
/// Commits of different threads may be reported out of order.
pub trait CommitObserver: Send + Sync {
    fn committed(&self, writes: &WriteBatch, version: Version);
}

/// Observes nothing.
impl CommitObserver for () {
    fn committed(&self, _: &WriteBatch, _: Version) {}
}

/// What the transactions on one store share.
pub struct Transactions {
    store: Arc<dyn Store>,
    observer: Arc<dyn CommitObserver>,
    locks: LockManager,
}

impl Transactions {
    pub fn new(store: Arc<dyn Store>, observer: Arc<dyn CommitObserver>) -> Arc<Self> {
        Arc::new(Self { store, observer, locks: LockManager::default() })
    }

    /// Allocates nothing, and takes no snapshot yet.
    pub fn begin(self: &Arc<Self>) -> Transaction {
        Transaction {
            shared: self.clone(),
            snapshot: None,
            caught_up: WriteBuffer::default(),
            writes: WriteBuffer::default(),
            locks: self.locks.new_owner(),
        }
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// How many transactions are waiting for a lock.
    pub fn lock_waits(&self) -> usize {
        self.locks.waiting()
    }
}

/// Dropping a transaction rolls it back and frees its locks.
pub struct Transaction {
    shared: Arc<Transactions>,
    snapshot: Option<Arc<dyn Snapshot>>,
    /// Lies between the snapshot and the writes, and is never committed.
    caught_up: WriteBuffer,
    writes: WriteBuffer,
    locks: HeldLocks,
}

impl Transaction {
    /// For plain reads: the snapshot pinned at the first call, with the writes of earlier
    /// statements.
    pub fn consistent_view(&mut self) -> Result<Arc<dyn Snapshot>> {
        let snapshot = match &self.snapshot {
            Some(pinned) => pinned,
            None => self.snapshot.insert(self.shared.store.snapshot()?),
        };
        Ok(overlay(overlay(snapshot.clone(), self.caught_up.layers()), self.writes.layers()))
    }

    /// For writes and locking reads: the latest commit, with the writes of earlier statements. The
    /// running statement's are left out, so that `INSERT ... SELECT` never reads its own rows.
    pub fn latest_view(&mut self) -> Result<Arc<dyn Snapshot>> {
        Ok(overlay(self.shared.store.snapshot()?, self.writes.layers()))
    }

    /// Makes the next [`consistent_view`](Self::consistent_view) pin a new snapshot, as READ
    /// COMMITTED does for each statement.
    pub fn forget_snapshot(&mut self) {
        (self.snapshot, self.caught_up) = (None, WriteBuffer::default());
    }

    /// Locks `keys` in order, until the transaction ends. A key need not exist, and may be locked
    /// again, in any mode.
    ///
    /// Fails with 1205 when a wait times out, 1317 or 3024 when the statement is cancelled, and 1213
    /// when waiting would deadlock. The locks taken so far stay held, so after 1213 the caller must
    /// roll the transaction back for the others to go on.
    pub fn lock(&mut self, keys: &[&[u8]], mode: LockMode, wait: &LockWait) -> Result<()> {
        let before = self.locks.bytes();
        let outcome = self.shared.locks.lock(&mut self.locks, keys, mode, wait);
        wait.ledger.add_held_elsewhere((self.locks.bytes() - before) as u64);
        outcome
    }

    /// For uniqueness checks: adds the entries of `keys` as of the latest commit, with all of the
    /// transaction's writes, the running statement's too.
    pub fn read_current(&self, keys: &[&[u8]], out: &mut Entries) -> Result<()> {
        let latest = self.shared.store.snapshot()?;
        get_many_over(&*latest, |key| self.writes.get(key), keys, usize::MAX, out).map(drop)
    }

    /// After locking `keys` that were read from `view`, a view of the running statement: whether
    /// another transaction has changed any of them since. Reads nothing if no commit came between.
    pub fn changed_since(&self, view: &dyn Snapshot, keys: &[&[u8]]) -> Result<bool> {
        let latest = self.shared.store.snapshot()?;
        if latest.version() == view.version() {
            return Ok(false);
        }
        let latest = overlay(latest, self.writes.layers());
        let (mut then, mut now) = (Entries::new(), Entries::new());
        for keys in keys.chunks(COMPARED_KEYS) {
            then.clear();
            now.clear();
            view.get_many(keys, usize::MAX, &mut then)?;
            latest.get_many(keys, usize::MAX, &mut now)?;
            if then != now {
                return Ok(true);
            }
        }
        Ok(false)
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
        let (mut then, mut now) = (Entries::new(), Entries::new());
        for keys in keys.chunks(COMPARED_KEYS) {
            then.clear();
            now.clear();
            pinned.get_many(keys, usize::MAX, &mut then)?;
            latest.get_many(keys, usize::MAX, &mut now)?;
            let (mut then, mut now) = (then.iter().peekable(), now.iter().peekable());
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
    pub fn catch_up(&mut self, outdated: &Entries, current: &Entries) {
        for (key, _) in outdated.iter() {
            // An earlier call may have given the key a current entry.
            if self.caught_up.get(key).is_none() {
                self.caught_up.statement.delete(key);
            }
        }
        current.iter().for_each(|(key, value)| self.caught_up.statement.put(key, value));
    }

    /// A key or value that the store does not take fails the [`commit`](Self::commit).
    pub fn put(&mut self, key: &[u8], value: &[u8]) {
        self.writes.statement.put(key, value);
    }

    pub fn delete(&mut self, key: &[u8]) {
        self.writes.statement.delete(key);
    }

    /// The memory of its writes and its locks.
    pub fn held_bytes(&self) -> usize {
        self.writes.heap_bytes() + self.caught_up.heap_bytes() + self.locks.bytes()
    }

    /// Whether a commit would write anything.
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Keeps the running statement's writes, and shows them to the views made from now on.
    pub fn commit_statement(&mut self) {
        self.caught_up.commit_statement();
        self.writes.commit_statement();
    }

    /// Forgets the running statement's writes. Its locks stay held, as they do in InnoDB.
    pub fn rollback_statement(&mut self) {
        self.caught_up.rollback_statement();
        self.writes.rollback_statement();
    }

    /// Commits all writes, the running statement's too, and charges them to `ledger`. Returns
    /// `None` if there were none.
    ///
    /// The locks are freed only once the commit is published, so whoever gets one reads the new
    /// value.
    pub fn commit(mut self, ledger: &Ledger) -> Result<Option<Version>> {
        let Some(batch) = self.writes.take() else { return Ok(None) };
        self.forget_snapshot();
        let version = self.shared.store.commit_shared(&batch)?;
        ledger.charge(Usage::new(Counts {
            written_keys: batch.len() as u64,
            written_bytes: batch.bytes() as u64,
            commits: 1,
            ..Counts::default()
        }));
        self.shared.observer.committed(&batch, version);
        Ok(Some(version))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.shared.locks.release(&mut self.locks);
    }
}
