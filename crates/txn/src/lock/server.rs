//! The lock table, for transactions that run on other nodes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_meter::Ledger;

use super::{Blocked, HeldLocks, LockAnswer, LockManager, LockRequest, LockTarget, Owner};

#[derive(Default)]
pub struct LockServer {
    manager: LockManager,
    /// Owners of different nodes may have the same serial, so each gets a new one here.
    next_serial: AtomicU32,
}

/// The locks of one node's term. Dropping it frees them. An owner makes one call at a time.
pub struct NodeLocks {
    server: Arc<LockServer>,
    owners: Mutex<HashMap<Owner, HeldLocks>>,
}

impl LockServer {
    pub fn admit(self: &Arc<Self>) -> NodeLocks {
        NodeLocks { server: self.clone(), owners: Mutex::default() }
    }

    pub fn blocked(&self) -> Vec<Blocked> {
        self.manager.blocked()
    }

    pub fn holder(&self, target: &LockTarget) -> Option<u32> {
        self.manager.any_holder(target).map(|owner| owner.connection)
    }
}

impl NodeLocks {
    /// Cancelling `ledger` ends the wait.
    pub fn lock(&self, request: &LockRequest, ledger: &Ledger) -> LockAnswer {
        self.with_locks_of(request.owner, |held| {
            let outcome = self.server.manager.lock(held, &request.claims, request.options, ledger);
            let row_waits = std::mem::take(&mut held.row_waits);
            LockAnswer { held: held.count(), held_bytes: held.bytes(), row_waits, outcome }
        })
    }

    pub fn release(&self, owner: Owner, kept: usize) {
        self.with_locks_of(owner, |held| self.server.manager.release(held, kept));
    }

    fn with_locks_of<T>(&self, owner: Owner, work: impl FnOnce(&mut HeldLocks) -> T) -> T {
        let known = self.owners.lock().remove(&owner);
        let mut held = known.unwrap_or_else(|| {
            HeldLocks::new(Owner { serial: self.server.next_serial.fetch_add(1, Relaxed), ..owner })
        });
        let done = work(&mut held);
        if held.count() > 0 {
            self.owners.lock().insert(owner, held);
        } else {
            self.server.manager.release(&mut held, 0);
        }
        done
    }
}

impl Drop for NodeLocks {
    fn drop(&mut self) {
        self.owners.get_mut().values_mut().for_each(|held| self.server.manager.release(held, 0));
    }
}
