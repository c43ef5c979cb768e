//! The locks of `GET_LOCK`. They are in the table of row locks, so a deadlock across both is found.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_error::{Kind, Result, sql_errors};
use reckon_meter::{Ledger, MemoryScope};
use reckon_txn::{LockMode, LockWait, Transaction, Transactions};

/// Starts the key of a named lock. No stored key starts with it.
pub(crate) const NAMED_LOCK_PREFIX: &[u8] = b"name:";

sql_errors! {
    deadlock() = 3058, "HY000",
        "Deadlock found when trying to get user-level lock; try rolling back transaction/releasing locks and restarting lock acquisition.";
}

pub(crate) struct NamedLocks {
    transactions: Arc<Transactions>,
    /// The session's, since the locks outlive their statements.
    ledger: Arc<Ledger>,
    /// Each lock with the number of times that it was taken.
    held: Mutex<HashMap<String, (Transaction, u64)>>,
}

impl NamedLocks {
    pub(crate) fn new(transactions: &Arc<Transactions>, ledger: &Arc<Ledger>) -> Self {
        Self { transactions: transactions.clone(), ledger: ledger.clone(), held: Mutex::default() }
    }

    pub(crate) fn any(&self) -> bool {
        !self.held.lock().is_empty()
    }
}

impl reckon_expr::NamedLocks for NamedLocks {
    fn acquire(&self, name: &str, timeout: Duration, ledger: &Ledger) -> Result<bool> {
        let mut holder = self.transactions.begin();
        match holder.lock(&[&key(name)], LockMode::Exclusive, &LockWait { timeout, ledger }) {
            Err(error) if error.is(Kind::LockWaitTimeout) => return Ok(false),
            Err(error) if error.is(Kind::Aborted) => return Err(deadlock()),
            taken => taken?,
        }
        let _scope = MemoryScope::enter(&self.ledger);
        self.held.lock().entry(name.into()).or_insert((holder, 0)).1 += 1;
        Ok(true)
    }

    fn release(&self, name: &str) -> bool {
        let (_scope, mut held) = (MemoryScope::enter(&self.ledger), self.held.lock());
        let Some((_, times)) = held.get_mut(name) else { return false };
        *times -= 1;
        if *times == 0 {
            held.remove(name);
        }
        true
    }

    fn release_all(&self) -> u64 {
        let _scope = MemoryScope::enter(&self.ledger);
        std::mem::take(&mut *self.held.lock()).into_values().map(|(_, times)| times).sum()
    }

    fn holder(&self, name: &str) -> Result<Option<u32>> {
        self.transactions.holder(&key(name))
    }
}

fn key(name: &str) -> Vec<u8> {
    [NAMED_LOCK_PREFIX, name.as_bytes()].concat()
}
