//! Keeps a copy in memory true to the spaces that it was read from, whichever node changes them.
//!
//! The owner of the copy passes a function that reads it afresh. On one server that is never called.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::{Mutex, MutexGuard};
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_store::{ChangeLock, Snapshot, Store, Term, WriteBatch};

use crate::keys::Space;

pub struct Mirror {
    store: Arc<dyn Store>,
    spaces: &'static [Space],
    /// The copy has every commit that this stamp counts.
    stamp: AtomicU64,
    writing: Mutex<()>,
}

/// The sole right, in the whole cluster, to change the spaces and the copy.
pub struct Change<'a> {
    store: &'a dyn Store,
    _writing: MutexGuard<'a, ()>,
    lock: ChangeLock,
}

impl Mirror {
    /// The copy is to be read from `first`.
    pub fn new(store: Arc<dyn Store>, spaces: &'static [Space], first: &dyn Snapshot) -> Self {
        Self { store, spaces, stamp: stamp(spaces, first).into(), writing: Mutex::new(()) }
    }

    /// Makes the copy at least as new as `seen`. Returns whether it had to be read.
    pub fn follow(
        &self,
        seen: &dyn Snapshot,
        read: impl FnOnce(&dyn Snapshot) -> Result<()>,
    ) -> Result<bool> {
        if !self.is_behind(seen) {
            return Ok(false);
        }
        let _writing = self.writing.lock();
        self.read_latest(read).map(|()| true)
    }

    /// Waits for its turn, and brings the copy up to date. Keep a change short.
    pub fn change(&self, read: impl FnOnce(&dyn Snapshot) -> Result<()>) -> Result<Change<'_>> {
        let name = self.spaces[0].key(&[]);
        let lock = self.store.coordinator().lock_change(&name)?;
        let writing = self.writing.lock();
        self.read_latest(read)?;
        Ok(Change { store: &*self.store, _writing: writing, lock })
    }

    /// An older snapshot could undo a change that this node has made since.
    fn read_latest(&self, read: impl FnOnce(&dyn Snapshot) -> Result<()>) -> Result<()> {
        let latest = self.store.snapshot()?;
        if self.is_behind(&*latest) {
            let _server = MemoryScope::server();
            read(&*latest)?;
            self.stamp.store(stamp(self.spaces, &*latest), Release);
        }
        Ok(())
    }

    fn is_behind(&self, snapshot: &dyn Snapshot) -> bool {
        stamp(self.spaces, snapshot) > self.stamp.load(Acquire)
    }
}

impl Change<'_> {
    pub fn commit(&self, batch: WriteBatch) -> Result<()> {
        self.commit_in(None, batch)
    }

    /// For a change that also relies on other locks, of `term`.
    pub(crate) fn commit_in(&self, term: Option<Term>, batch: WriteBatch) -> Result<()> {
        let oldest = term.into_iter().chain(self.lock.term).min();
        self.store.commit_in(oldest, &Arc::new(batch))?;
        Ok(())
    }
}

fn stamp(spaces: &[Space], snapshot: &dyn Snapshot) -> u64 {
    spaces.iter().filter_map(|space| snapshot.stamp(&space.key(&[]))).sum()
}
