//! Locks, held until a transaction ends.

mod mode;
mod owner;
mod queue;
mod served;
mod server;
mod table;
mod target;

use std::hash::RandomState;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use reckon_error::Result;
use reckon_meter::{Ledger, ServerOwned};

use serde::{Deserialize, Serialize};

pub use self::mode::LockMode;
pub use self::owner::Owner;
use self::queue::{Grant, Request};
pub(crate) use self::served::Served;
pub use self::served::{LockAnswer, LockRequest, LockService};
pub use self::server::{LockServer, NodeLocks};
use self::table::{Attempt, LockTable};
use self::target::LockId;
pub use self::target::LockTarget;
pub(crate) use self::target::Lockable;
use crate::errors;

/// How often a waiter wakes to see whether it was cancelled. A grant wakes it at once.
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A large transaction lets others at the table after this many locks.
const LOCKS_PER_TURN: usize = 256;
/// About what a lock takes, in the table and in its owner's list.
const BYTES_PER_LOCK: usize = 48;

/// How long to wait for each lock, and the statement whose cancellation ends the wait.
#[derive(Clone, Copy)]
pub struct LockWait<'a> {
    /// Zero fails at once instead of waiting.
    pub timeout: Duration,
    pub ledger: &'a Ledger,
}

/// One connection waits for another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blocked {
    pub connection: u32,
    pub blocking_connection: u32,
    pub target: LockTarget,
    pub mode: LockMode,
    pub waited: Duration,
}

/// One transaction's locks. It must hand them to [`LockManager::release`].
pub(crate) struct HeldLocks {
    owner: Owner,
    /// In the order in which they were first taken.
    ids: Vec<LockId>,
    /// How many locks a [`LockService`] keeps for it instead.
    served: usize,
    pub(crate) survives_deadlocks: bool,
}

impl HeldLocks {
    pub(crate) fn new(owner: Owner) -> Self {
        Self { owner, ids: Vec::new(), served: 0, survives_deadlocks: false }
    }

    pub(crate) fn count(&self) -> usize {
        self.ids.len() + self.served
    }

    pub(crate) fn bytes(&self) -> usize {
        self.count() * BYTES_PER_LOCK
    }
}

/// Where a connection's transactions get their locks.
pub(crate) enum Locks {
    Own(Arc<LockManager>),
    Served(Served),
}

impl Locks {
    pub(crate) fn lock(
        &self,
        held: &mut HeldLocks,
        targets: &[impl Lockable],
        mode: LockMode,
        wait: &LockWait,
    ) -> Result<()> {
        match self {
            Self::Own(manager) => manager.lock(held, targets, mode, wait),
            Self::Served(served) => served.lock(held, targets, mode, wait),
        }
    }

    pub(crate) fn release(&self, held: &mut HeldLocks, kept: usize) {
        match self {
            Self::Own(manager) => manager.release(held, kept),
            Self::Served(served) => served.release(held, kept),
        }
    }
}

/// One mutex guards the whole table, so that deadlock detection sees a consistent picture. Locks
/// outlive statements, so their memory is the server's.
#[derive(Default)]
pub(crate) struct LockManager {
    /// Each owner's list of locks changes with it, and so is the server's memory too.
    table: ServerOwned<Mutex<LockTable>>,
    hasher: RandomState,
}

impl LockManager {
    pub(crate) fn blocked(&self) -> Vec<Blocked> {
        self.table.lock().blocked()
    }

    pub(crate) fn waiting(&self) -> usize {
        self.table.lock().waiting()
    }

    pub(crate) fn first_holder(&self, target: &LockTarget) -> Option<Owner> {
        self.table.lock().first_holder(target.id(&self.hasher))
    }

    pub(crate) fn lock(
        &self,
        held: &mut HeldLocks,
        targets: &[impl Lockable],
        mode: LockMode,
        wait: &LockWait,
    ) -> Result<()> {
        // The error is made outside the server's scope, because the statement will free it.
        self.lock_all(held, targets, mode, wait).map_err(|failure| match failure {
            Failure::Timeout => errors::lock_wait_timeout(),
            Failure::Deadlock => errors::deadlock(),
            Failure::Interrupted(interrupt) => interrupt.into(),
        })
    }

    /// Frees all but the `kept` oldest locks.
    pub(crate) fn release(&self, held: &mut HeldLocks, kept: usize) {
        if held.ids.len() <= kept {
            return;
        }
        self.table.with(|table| {
            let mut table = table.lock();
            // Newest first: a table's lock is then freed after those of its rows.
            for turn in held.ids[kept..].rchunks(LOCKS_PER_TURN) {
                turn.iter().rev().for_each(|&id| table.unlock(id, held.owner));
                if turn.len() == LOCKS_PER_TURN {
                    MutexGuard::bump(&mut table);
                }
            }
            table.shrink();
            drop(table);
            held.ids.truncate(kept);
            if kept == 0 {
                held.ids = Vec::new();
            }
        });
    }

    fn lock_all(
        &self,
        held: &mut HeldLocks,
        targets: &[impl Lockable],
        mode: LockMode,
        wait: &LockWait,
    ) -> Result<(), Failure> {
        self.table.with(|table| {
            let mut ids = [0; LOCKS_PER_TURN];
            for turn in targets.chunks(LOCKS_PER_TURN) {
                // Hashed first, to hold the mutex for less time and let the table's cache misses overlap.
                ids.iter_mut().zip(turn).for_each(|(id, target)| *id = target.id(&self.hasher));
                let mut table = table.lock();
                for (&id, target) in ids.iter().zip(turn) {
                    let is_new = match table.try_lock(id, held.owner, mode) {
                        Attempt::Acquired => true,
                        Attempt::Kept => false,
                        Attempt::Blocked(request) => {
                            wait_for(
                                &mut table,
                                id,
                                target.to_target(),
                                request,
                                held.survives_deadlocks,
                                wait,
                            )?;
                            request.is_new
                        }
                    };
                    if is_new {
                        held.ids.push(id);
                    }
                }
            }
            Ok(())
        })
    }
}

enum Failure {
    Timeout,
    Deadlock,
    Interrupted(reckon_meter::Interrupt),
}

fn wait_for(
    table: &mut MutexGuard<LockTable>,
    id: LockId,
    target: LockTarget,
    request: Request,
    survives_deadlocks: bool,
    wait: &LockWait,
) -> Result<(), Failure> {
    if wait.timeout.is_zero() {
        return Err(Failure::Timeout);
    }
    let grant = table
        .enqueue(id, target.to_target(), request, survives_deadlocks)
        .ok_or(Failure::Deadlock)?;
    let outcome = MutexGuard::unlocked(table, || sleep_until_decided(&grant, wait));
    // The decision may have come between giving up and getting the table back.
    if let Some(is_given) = grant.is_given() {
        return if is_given { Ok(()) } else { Err(Failure::Deadlock) };
    }
    table.stop_waiting(request.owner.party());
    outcome
}

fn sleep_until_decided(grant: &Grant, wait: &LockWait) -> Result<(), Failure> {
    let started = Instant::now();
    while grant.is_given().is_none() {
        wait.ledger.check().map_err(Failure::Interrupted)?;
        let left = wait.timeout.checked_sub(started.elapsed()).ok_or(Failure::Timeout)?;
        thread::park_timeout(left.min(CANCEL_CHECK_INTERVAL));
    }
    Ok(())
}
