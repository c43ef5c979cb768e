//! Locks, held until a transaction ends.
//!
//! Every lock is a mode on a range of keys. A row is a range of one key, and a table or a name has a
//! key that no row can have. So there is one rule for conflicts, one queue and one wait graph.

mod deadlock;
mod held;
mod holders;
mod manager;
mod mode;
mod owner;
mod range_set;
mod readers;
mod request;
mod served;
mod server;
mod table;
mod target;
mod tree;

use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_store::KeyRange;

pub(crate) use self::held::HeldLocks;
pub(crate) use self::manager::LockManager;
pub use self::mode::LockMode;
pub use self::owner::Owner;
pub use self::request::{Blocked, Claim, LockOptions, LockWait};
pub(crate) use self::request::{Manner, Standing, Weight};
pub(crate) use self::served::Served;
pub use self::served::{LockAnswer, LockRequest, LockService};
pub use self::server::{LockServer, NodeLocks};
pub use self::target::LockTarget;

/// Where a connection's transactions get their locks.
pub(crate) enum Locks {
    Own(Arc<LockManager>),
    Served(Served),
}

impl Locks {
    /// A request that only tries gives the keys that were in its way.
    pub(crate) fn lock(
        &self,
        held: &mut HeldLocks,
        claims: &[Claim],
        options: LockOptions,
        ledger: &Ledger,
    ) -> Result<Option<KeyRange>> {
        match self {
            Self::Own(manager) => manager.lock(held, claims, options, ledger),
            Self::Served(served) => served.lock(held, claims, options, ledger),
        }
    }

    /// Frees all but the `kept` oldest locks.
    pub(crate) fn release(&self, held: &mut HeldLocks, kept: usize) {
        match self {
            Self::Own(manager) => manager.release(held, kept),
            Self::Served(served) => served.release(held, kept),
        }
    }
}
