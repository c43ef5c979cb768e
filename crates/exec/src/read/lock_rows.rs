use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reckon_error::{Kind, Result};
use reckon_expr::Context;
use reckon_operators::{Operator, Spool};
use reckon_plan::RowLock;
use reckon_sql::ast;
use reckon_store::Snapshot;
use reckon_txn::{LockMode, LockWait, Transaction};
use reckon_types::{Batch, Column};

use crate::{Execution, errors};

/// Locks every row of its input before it lets any go on.
///
/// A row may have changed between the read and the lock. Judging that row again would not be enough
/// under a sort or a limit, so the whole statement runs again, and nothing may have reached the
/// client by then. All rows are locked even so, which keeps the next run from failing the same way.
///
/// SKIP LOCKED is the exception. It passes over a changed row too, and so never has to run again.
pub(crate) struct LockRows {
    input: Option<Box<dyn Operator>>,
    key_column: usize,
    lock: RowLock,
    timeout: Duration,
    transaction: Arc<Mutex<Transaction>>,
    view: Arc<dyn Snapshot>,
    /// For SKIP LOCKED: the rows that are still to be tried.
    rows: VecDeque<Batch>,
    locked: Spool,
    returned_batches: usize,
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
            timeout: match lock.wait {
                ast::LockWait::Wait => run.tuning.lock_wait_timeout,
                _ => Duration::ZERO,
            },
            transaction: run.transaction.clone(),
            view: run.view.clone(),
            rows: VecDeque::new(),
            locked: Spool::default(),
            returned_batches: 0,
        }
    }

    fn mode(&self) -> LockMode {
        if self.lock.exclusive { LockMode::Exclusive } else { LockMode::Shared }
    }

    /// A row that an outer join made up has no key.
    fn keys<'b>(&self, batch: &'b Batch) -> impl Iterator<Item = &'b [u8]> + use<'b> {
        let keys =
            if let Column::Bytes(keys) = batch.column(self.key_column) { Some(keys) } else { None };
        keys.into_iter().flatten().flatten()
    }

    /// One row at a time, so that a limit above leaves the rest to others.
    fn next_free(&mut self, cx: &Context) -> Result<Option<Batch>> {
        loop {
            cx.check()?;
            let Some(batch) = self.rows.pop_front() else {
                match self.input.as_mut().map(|input| input.next(cx)).transpose()?.flatten() {
                    Some(batch) => {
                        self.rows.extend((0..batch.len()).map(|row| batch.slice(row, 1)))
                    }
                    None => return Ok(None),
                }
                continue;
            };
            let mut transaction = self.transaction.lock();
            let is_free = match self.keys(&batch).next() {
                Some(key) => transaction.lock_if_free(&*self.view, key, self.mode(), &cx.ledger)?,
                None => true,
            };
            if is_free {
                return Ok(Some(batch));
            }
        }
    }

    fn lock_all(&mut self, mut input: Box<dyn Operator>, cx: &Context) -> Result<()> {
        let wait = LockWait { timeout: self.timeout, ledger: &cx.ledger };
        let mut stale = false;
        while let Some(batch) = input.next(cx)? {
            let keys: Vec<&[u8]> = self.keys(&batch).collect();
            let mut transaction = self.transaction.lock();
            transaction.lock_records(&keys, self.mode(), &wait).map_err(|error| {
                match error.kind() {
                    Kind::LockWaitTimeout if self.timeout.is_zero() => errors::lock_not_free(),
                    _ => error,
                }
            })?;
            stale = stale || transaction.changed_since(&*self.view, &keys)?;
            drop(transaction);
            self.locked.push(batch, cx)?;
        }
        if stale { Err(errors::stale_read()) } else { Ok(()) }
    }
}

impl Operator for LockRows {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        if self.lock.wait == ast::LockWait::SkipLocked {
            return self.next_free(cx);
        }
        if let Some(input) = self.input.take() {
            self.lock_all(input, cx)?;
        }
        Ok(self.locked.get(self.returned_batches)?.inspect(|_| self.returned_batches += 1))
    }

    fn held_bytes(&self) -> usize {
        self.locked.held_bytes()
    }

    fn spilled_bytes(&self) -> u64 {
        self.locked.spilled_bytes()
    }
}
