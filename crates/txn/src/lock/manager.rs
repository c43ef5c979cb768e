//! The lock table behind its mutex, and the waiting.

use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use reckon_error::Result;
use reckon_meter::{Interrupt, Ledger, ServerOwned};
use reckon_store::{Direction, KeyRange};

use super::held::{Held, HeldLocks};
use super::mode::Modes;
use super::readers::TableReaders;
use super::table::{LockTable, Request, Waiter};
use super::{
    Blocked, Claim, LockMode, LockOptions, LockTarget, LockWait, Manner, Owner, Standing, Weight,
};
use crate::errors;

/// How often a waiter wakes to see whether it was cancelled. A grant wakes it at once.
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A transaction that needs more locks on keys takes them in bulk.
const MOST_SINGLE_LOCKS: usize = 512;

/// One mutex guards the whole table, so that deadlock detection sees a consistent picture. Locks
/// outlive statements, so their memory is the server's.
#[derive(Default)]
pub(crate) struct LockManager {
    /// Each owner's list of locks changes with it, and so is the server's memory too.
    table: ServerOwned<Mutex<LockTable>>,
    readers: ServerOwned<Box<TableReaders>>,
}

enum Failure {
    Timeout,
    Deadlock,
    Interrupted(Interrupt),
    Obstacle(ServerOwned<KeyRange>),
}

impl LockManager {
    pub(crate) fn blocked(&self) -> Vec<Blocked> {
        self.table.lock().blocked()
    }

    pub(crate) fn waiting(&self) -> usize {
        self.table.lock().waiting.len()
    }

    pub(crate) fn any_holder(&self, target: &LockTarget) -> Option<Owner> {
        let mut found = None;
        self.table.lock().holders.any(&target.keys(), Modes::ALL, Direction::Forward, |it, _| {
            found = Some(it);
            true
        });
        found
    }

    pub(crate) fn lock(
        &self,
        held: &mut HeldLocks,
        claims: &[Claim],
        LockOptions { manner, weight, budget_bytes }: LockOptions,
        ledger: &Ledger,
    ) -> Result<Option<KeyRange>> {
        if let ([claim], Manner::Wait(_), Standing::Usual) = (claims, manner, weight.standing)
            && let (LockTarget::Table(id), LockMode::IntentionShared) = (&claim.target, claim.mode)
            && self.readers.with(|readers| readers.sign(held, *id))
        {
            return Ok(None);
        }
        let in_bulk =
            held.count() + claims.iter().filter(|it| it.is_kept).count() > MOST_SINGLE_LOCKS;
        let outcome = self.table.with(|table| {
            let table = &mut table.lock();
            let outcome = match manner {
                Manner::Wait(timeout) => claims.iter().try_for_each(|claim| {
                    self.readers.close_for(claim, table);
                    take(table, held, claim, in_bulk, weight, &LockWait { timeout, ledger })
                }),
                Manner::Try { kept, direction } => {
                    claims.iter().for_each(|claim| self.readers.close_for(claim, table));
                    try_all(table, held, claims, in_bulk, kept, direction)
                }
                Manner::UndoInserts { kept } => {
                    let (hopeful, _sets) = table.remove(held, kept, Modes::INSERTS);
                    table.wake(hopeful);
                    Ok(())
                }
            };
            if in_bulk {
                if table.holders.bulk_bytes(held.owner) > budget_bytes {
                    table.holders.coarsen(held.owner);
                }
                held.bulk_bytes = table.holders.bulk_bytes(held.owner);
            }
            self.readers.reopen_if_unwanted(table);
            outcome
        });
        // What the statement will free is made outside the server's scope.
        match outcome {
            Ok(()) => Ok(None),
            Err(Failure::Obstacle(keys)) => Ok(Some(KeyRange::clone(&keys))),
            Err(Failure::Timeout) => Err(errors::lock_wait_timeout()),
            Err(Failure::Deadlock) => Err(errors::deadlock()),
            Err(Failure::Interrupted(interrupt)) => Err(interrupt.into()),
        }
    }

    /// Frees all but the `kept` oldest locks.
    pub(crate) fn release(&self, held: &mut HeldLocks, kept: usize) {
        if held.locks.capacity() == 0 || kept > 0 && held.locks.len() <= kept {
            return;
        }
        self.table.with(|table| {
            self.readers.sign_off(held, kept);
            if held.locks.len() > kept {
                let mut table = table.lock();
                let (hopeful, _sets) = table.remove(held, kept, Modes::ALL);
                table.wake(hopeful);
                drop(table);
            }
            if kept == 0 {
                held.locks = Vec::new();
            }
        });
    }
}

fn try_all(
    table: &mut LockTable,
    held: &mut HeldLocks,
    claims: &[Claim],
    in_bulk: bool,
    kept: usize,
    direction: Direction,
) -> Result<(), Failure> {
    let owner = held.owner;
    for claim in claims {
        let keys = claim.target.keys();
        if let Some(obstacle) = table.obstacle(Request::new(owner, &keys, claim.mode), direction)
            && !table.holders.has(owner, &keys, claim.mode)
        {
            return Err(Failure::Obstacle(ServerOwned::new(|| obstacle)));
        }
    }
    let wanted = || claims.iter().filter(|claim| claim.is_kept);
    // Mostly it has waited for just these. Replacing them would look at all who wait behind it.
    let replaced = held.locks.get(kept..).unwrap_or_default();
    let is_same = |(old, new): (&Held, &Claim)| match old {
        Held::Single(old) => old.mode == new.mode && old.keys == *new.target.keys(),
        Held::Signed(_) | Held::Bulk(_) => false,
    };
    if replaced.len() == wanted().count() && replaced.iter().zip(wanted()).all(is_same) {
        return Ok(());
    }
    let (hopeful, _sets) = table.remove(held, kept, Modes::ALL);
    for claim in wanted() {
        let keys = claim.target.keys();
        // A new key is hardly ever held already, and a set takes it twice at no cost.
        let is_new = in_bulk && Modes::INSERTS.contains(claim.mode);
        if is_new || !table.holders.has(owner, &keys, claim.mode) {
            table.grant(held, keys.into_owned(), claim.mode, in_bulk && is_of_keys(claim));
        }
    }
    table.wake(hopeful);
    Ok(())
}

fn take(
    table: &mut MutexGuard<LockTable>,
    held: &mut HeldLocks,
    claim: &Claim,
    in_bulk: bool,
    weight: Weight,
    wait: &LockWait,
) -> Result<(), Failure> {
    let keys = claim.target.keys();
    let is_blocked = || table.is_blocked(Request::new(held.owner, &keys, claim.mode));
    let may_be_lent = weight.standing != Standing::Usual;
    if table.holders.has(held.owner, &keys, claim.mode) && !(may_be_lent && is_blocked()) {
        return Ok(());
    }
    if !is_blocked() {
        table.grant(held, keys.into_owned(), claim.mode, in_bulk && is_of_keys(claim));
        return Ok(());
    }
    if wait.timeout.is_zero() {
        return Err(Failure::Timeout);
    }
    let party = held.owner.party();
    held.row_waits += u32::from(is_of_keys(claim));
    let waiter = table.enqueue(held, claim, weight);
    table.break_cycles_through(party);
    let outcome = MutexGuard::unlocked(table, || sleep_until_decided(&waiter, wait));
    // The decision may have come between giving up and getting the table back.
    match waiter.is_granted.get() {
        Some(true) => held.push(waiter.lock.clone()),
        Some(false) => return Err(Failure::Deadlock),
        None => {
            table.stop_waiting(party, false);
            return outcome;
        }
    }
    Ok(())
}

fn is_of_keys(claim: &Claim) -> bool {
    matches!(claim.target, LockTarget::Keys(_))
}

fn sleep_until_decided(waiter: &Waiter, wait: &LockWait) -> Result<(), Failure> {
    let started = Instant::now();
    while waiter.is_granted.get().is_none() {
        wait.ledger.check().map_err(Failure::Interrupted)?;
        let left = wait.timeout.checked_sub(started.elapsed()).ok_or(Failure::Timeout)?;
        thread::park_timeout(left.min(CANCEL_CHECK_INTERVAL));
    }
    Ok(())
}
