//! Where transactions begin.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use reckon_store::{Store, Version, WriteBatch};

use crate::Transaction;
use crate::lock::{Blocked, LockManager, Owner};

/// Hears of every commit that wrote something, on the committing thread, while its locks are held.
/// Commits of different threads may be reported out of order.
pub trait CommitObserver: Send + Sync {
    fn committed(&self, writes: &WriteBatch, version: Version);
}

/// Observes nothing.
impl CommitObserver for () {
    fn committed(&self, _: &WriteBatch, _: Version) {}
}

/// A handle to what the transactions on one store share.
pub struct Transactions {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) observer: Arc<dyn CommitObserver>,
    pub(crate) locks: Arc<LockManager>,
    connection: u32,
    next_serial: AtomicU32,
}

impl Transactions {
    pub fn new(store: Arc<dyn Store>, observer: Arc<dyn CommitObserver>) -> Arc<Self> {
        let locks = Arc::default();
        Arc::new(Self { store, observer, locks, connection: 0, next_serial: 0.into() })
    }

    /// A handle for one connection, whose id is not zero. Its transactions never wait for each
    /// other, so one of them can hold locks that outlast the rest, as LOCK TABLES does.
    pub fn for_connection(&self, connection: u32) -> Arc<Self> {
        let (store, observer) = (self.store.clone(), self.observer.clone());
        let locks = self.locks.clone();
        Arc::new(Self { store, observer, locks, connection, next_serial: 0.into() })
    }

    /// Allocates nothing, and takes no snapshot yet.
    pub fn begin(self: &Arc<Self>) -> Transaction {
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        Transaction::new(self.clone(), Owner { connection: self.connection, serial })
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// How many transactions are waiting for a lock.
    pub fn lock_waits(&self) -> usize {
        self.locks.waiting()
    }

    /// Who waits for whom.
    pub fn blocked(&self) -> Vec<Blocked> {
        self.locks.blocked()
    }

    /// A connection that holds the lock on `key`.
    pub fn holder(&self, key: &[u8]) -> Option<u32> {
        self.locks.first_holder(key).map(|owner| owner.connection)
    }
}
