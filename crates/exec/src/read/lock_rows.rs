use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::Operator;
use reckon_plan::RowLock;
use reckon_store::Snapshot;
use reckon_txn::{LockMode, LockWait, Transaction};
use reckon_types::Batch;

use super::row_keys;
use crate::{Execution, errors};

const LOCK_WAIT_TIMEOUT: u16 = 1205;

/// Locks every row of its input before it lets any go on.
///
/// A row may have changed between the read and the lock. Judging that row again would not be enough
/// under a sort or a limit, so the whole statement runs again, and nothing may have reached the
/// client by then. All rows are locked even so, which keeps the next run from failing the same way.
pub(crate) struct LockRows {
    input: Option<Box<dyn Operator>>,
    key_column: usize,
    lock: RowLock,
    timeout: Duration,
    transaction: Arc<Mutex<Transaction>>,
    view: Arc<dyn Snapshot>,
    locked: VecDeque<Batch>,
    held_bytes: usize,
}

impl LockRows {
    pub(crate) fn new(
        run: &Execution,
        lock: RowLock,
        key_column: usize,
        input: Box<dyn Operator>,
    ) -> Self {
        Self {
            input: Some(input),
            key_column,
            lock,
            timeout: if lock.waits { run.tuning.lock_wait_timeout } else { Duration::ZERO },
            transaction: run.transaction.clone(),
            view: run.view.clone(),
            locked: VecDeque::new(),
            held_bytes: 0,
        }
    }

    fn lock_all(&mut self, mut input: Box<dyn Operator>, cx: &Context) -> Result<()> {
        let mode = if self.lock.exclusive { LockMode::Exclusive } else { LockMode::Shared };
        let wait = LockWait { timeout: self.timeout, ledger: &cx.ledger };
        let mut stale = false;
        while let Some(batch) = input.next(cx)? {
            let keys: Vec<&[u8]> = row_keys(&batch, self.key_column).collect();
            let mut transaction = self.transaction.lock();
            transaction.lock(&keys, mode, &wait).map_err(|error| match error.code() {
                LOCK_WAIT_TIMEOUT if !self.lock.waits => errors::lock_not_free(),
                _ => error,
            })?;
            stale = stale || transaction.changed_since(&*self.view, &keys)?;
            self.held_bytes += batch.heap_bytes();
            self.locked.push_back(batch);
        }
        if stale { Err(errors::stale_read()) } else { Ok(()) }
    }
}

impl Operator for LockRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        if let Some(input) = self.input.take() {
            self.lock_all(input, cx)?;
        }
        Ok(self.locked.pop_front())
    }

    fn held_bytes(&self) -> usize {
        self.held_bytes
    }
}
