//! The transaction that a statement writes in.

use std::time::Duration;

use parking_lot::Mutex;
use reckon_catalog::Catalog;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_meter::{Counts, Usage};
use reckon_store::Entries;
use reckon_txn::{LockMode, LockWait, Transaction};

#[derive(Clone, Copy)]
pub struct WriteContext<'a> {
    pub cx: &'a Context,
    pub catalog: &'a Catalog,
    pub transaction: &'a Mutex<Transaction>,
    pub lock_timeout: Duration,
    /// For the row whose key a new one repeats: exclusive if the statement goes on to change it.
    pub duplicate_lock: LockMode,
}

impl WriteContext<'_> {
    pub(crate) fn lock(&self, keys: &[&[u8]], mode: LockMode) -> Result<()> {
        self.transaction.lock().lock_records(keys, mode, &self.lock_wait())
    }

    pub(crate) fn lock_wait(&self) -> LockWait<'_> {
        LockWait { timeout: self.lock_timeout, ledger: &self.cx.ledger }
    }

    /// The entries of those keys that exist, in the order asked.
    pub(crate) fn lock_and_read(&self, keys: &[&[u8]], mode: LockMode) -> Result<Entries> {
        let mut found = Entries::new();
        if !keys.is_empty() {
            self.lock(keys, mode)?;
            self.transaction.lock().read_current(keys, &mut found)?;
        }
        Ok(found)
    }

    pub(crate) fn spill_if_due(&self) -> Result<()> {
        let Some(spilling) = self.cx.spilling else { return Ok(()) };
        self.transaction.lock().spill_if_due(spilling, &self.cx.ledger)
    }

    pub(crate) fn charge_read(&self, entries: &Entries) {
        self.cx.ledger.charge(Usage::new(Counts {
            processed_keys: entries.len() as u64,
            read_bytes: entries.bytes() as u64,
            ..Counts::default()
        }));
    }
}
