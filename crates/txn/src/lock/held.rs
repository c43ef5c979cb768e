//! One transaction's side of the lock table.

use std::sync::Arc;

use super::tree::Lock;
use super::{LockMode, Owner};

/// Its owner must hand it to [`LockManager::release`](super::LockManager::release).
pub(crate) struct HeldLocks {
    pub(super) owner: Owner,
    /// In the order in which they were first taken.
    pub(super) locks: Vec<Held>,
    /// How many locks a [`LockService`](super::LockService) keeps for it instead.
    pub(super) served: usize,
    pub(super) single_bytes: usize,
    pub(super) bulk_bytes: usize,
    /// How often it has waited for keys, since that was last counted.
    pub(crate) row_waits: u32,
}

pub(super) enum Held {
    /// A table that it reads, in [`TableReaders`](super::readers::TableReaders).
    Signed(u32),
    Single(Arc<Lock>),
    /// All the keys that it has locked in bulk in this mode, from here on.
    Bulk(LockMode),
}

impl Held {
    pub(super) fn mode(&self) -> LockMode {
        match self {
            Self::Signed(_) => LockMode::IntentionShared,
            Self::Single(lock) => lock.mode,
            Self::Bulk(mode) => *mode,
        }
    }
}

impl HeldLocks {
    pub(crate) fn new(owner: Owner) -> Self {
        Self { owner, locks: Vec::new(), served: 0, single_bytes: 0, bulk_bytes: 0, row_waits: 0 }
    }

    pub(crate) fn count(&self) -> usize {
        self.locks.len() + self.served
    }

    pub(crate) fn bytes(&self) -> usize {
        self.single_bytes + self.bulk_bytes
    }

    pub(super) fn push(&mut self, lock: Arc<Lock>) {
        self.single_bytes += lock.bytes();
        self.locks.push(Held::Single(lock));
    }
}
