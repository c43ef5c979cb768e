//! The locks of `GET_LOCK`. They are in the table of row locks, so a deadlock across both is found.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_error::{Kind, Result, sql_errors};
use reckon_meter::{Ledger, MemoryScope, Reservation};
use reckon_txn::{LockMode, LockTarget, LockWait, Transaction, Transactions};

use super::table_locks::HELD_LOCK_BYTES;

sql_errors! {
    deadlock() = 3058, "HY000",
        "Deadlock found when trying to get user-level lock; try rolling back transaction/releasing locks and restarting lock acquisition.";
}

pub(crate) struct NamedLocks {
    connection_id: u32,
    transactions: Arc<Transactions>,
    /// The session's, since the locks outlive their statements.
    ledger: Arc<Ledger>,
    held: Mutex<HeldNames>,
}

/// A copy shares its locks, and keeps them held.
#[derive(Clone, Default)]
pub(crate) struct HeldNames(Arc<HashMap<String, HeldName>>);

#[derive(Clone)]
struct HeldName {
    _holder: Arc<(Transaction, Reservation)>,
    /// It must be released as often as it was taken.
    times: u64,
}

impl NamedLocks {
    pub(crate) fn new(
        connection_id: u32,
        transactions: &Arc<Transactions>,
        ledger: &Arc<Ledger>,
    ) -> Self {
        Self {
            connection_id,
            transactions: transactions.clone(),
            ledger: ledger.clone(),
            held: Mutex::default(),
        }
    }

    pub(crate) fn any(&self) -> bool {
        !self.held.lock().0.is_empty()
    }

    pub(crate) fn held(&self) -> HeldNames {
        self.held.lock().clone()
    }

    pub(crate) fn restore(&self, held: &HeldNames) {
        self.held.lock().clone_from(held);
    }

    fn change<T>(&self, change: impl FnOnce(&mut HashMap<String, HeldName>) -> T) -> T {
        let _scope = MemoryScope::enter(&self.ledger);
        change(Arc::make_mut(&mut self.held.lock().0))
    }
}

impl reckon_expr::NamedLocks for NamedLocks {
    fn acquire(&self, name: &str, timeout: Duration, ledger: &Ledger) -> Result<bool> {
        let memory = Reservation::try_new(&self.ledger, HELD_LOCK_BYTES)?;
        let mut holder = self.transactions.begin();
        match holder.lock(
            LockTarget::Named(name.into()),
            LockMode::Exclusive,
            &LockWait { timeout, ledger },
        ) {
            Err(error) if error.is(Kind::LockWaitTimeout) => return Ok(false),
            Err(error) if error.is(Kind::Aborted) => return Err(deadlock()),
            taken => taken?,
        }
        self.change(|held| {
            let new = || HeldName { _holder: Arc::new((holder, memory)), times: 0 };
            held.entry(name.into()).or_insert_with(new).times += 1;
        });
        Ok(true)
    }

    fn release(&self, name: &str) -> bool {
        self.change(|held| {
            let Some(lock) = held.get_mut(name) else { return false };
            lock.times -= 1;
            if lock.times == 0 {
                held.remove(name);
            }
            true
        })
    }

    fn release_all(&self) -> u64 {
        self.change(|held| std::mem::take(held).into_values().map(|lock| lock.times).sum())
    }

    fn holder(&self, name: &str) -> Result<Option<u32>> {
        let holder = self.transactions.holder(&LockTarget::Named(name.into()))?;
        // A checkpoint keeps a released lock from others until the statement can no longer run again.
        Ok(holder.filter(|id| *id != self.connection_id || self.held.lock().0.contains_key(name)))
    }
}
