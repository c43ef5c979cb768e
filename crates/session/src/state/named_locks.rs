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
    transactions: Arc<Transactions>,
    /// The session's, since the locks outlive their statements.
    ledger: Arc<Ledger>,
    held: Mutex<HashMap<String, HeldName>>,
}

struct HeldName {
    _holder: (Transaction, Reservation),
    /// It must be released as often as it was taken.
    times: u64,
}

impl NamedLocks {
    pub(crate) fn new(transactions: &Arc<Transactions>, ledger: &Arc<Ledger>) -> Self {
        Self { transactions: transactions.clone(), ledger: ledger.clone(), held: Mutex::default() }
    }

    pub(crate) fn any(&self) -> bool {
        !self.held.lock().is_empty()
    }

    fn change<T>(&self, change: impl FnOnce(&mut HashMap<String, HeldName>) -> T) -> T {
        let _scope = MemoryScope::enter(&self.ledger);
        change(&mut self.held.lock())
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
            let new = || HeldName { _holder: (holder, memory), times: 0 };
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
        self.transactions.holder(&LockTarget::Named(name.into()))
    }
}
