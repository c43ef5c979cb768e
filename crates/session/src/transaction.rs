//! When transactions begin and end.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::{TableId, keys};
use reckon_error::{Result, unsupported};
use reckon_meter::Ledger;
use reckon_sql::ast::{self, Isolation};
use reckon_txn::{LockMode, LockWait, Transaction};
use reckon_types::Completion;

use crate::analyze::PendingChanges;
use crate::{Session, errors};

const DEADLOCK: u16 = 1213;

/// What is `None` follows the session's variables.
#[derive(Clone, Copy, Default)]
pub(crate) struct Characteristics {
    pub(crate) isolation: Option<Isolation>,
    pub(crate) read_only: Option<bool>,
}

pub(crate) struct OpenTransaction {
    /// Operators that lock rows share it while a statement runs.
    pub(crate) inner: Arc<Mutex<Transaction>>,
    /// It began with BEGIN, or with autocommit off.
    pub(crate) outlasts_statement: bool,
    pub(crate) changes: PendingChanges,
    isolation: Isolation,
    read_only: bool,
}

impl Session {
    pub(crate) fn control_transaction(
        &mut self,
        command: &ast::Transaction,
        ledger: &Ledger,
    ) -> Result<()> {
        let (commits, chain) = match *command {
            ast::Transaction::Begin { consistent_snapshot, read_only } => {
                self.commit(ledger)?;
                self.next_transaction.read_only = read_only.or(self.next_transaction.read_only);
                let open = self.transaction();
                open.outlasts_statement = true;
                return if consistent_snapshot {
                    open.inner.lock().consistent_view().map(drop)
                } else {
                    Ok(())
                };
            }
            ast::Transaction::Commit { chain, release: false } => (true, chain),
            ast::Transaction::Rollback { chain, release: false } => (false, chain),
            ast::Transaction::Commit { .. } | ast::Transaction::Rollback { .. } => {
                return Err(unsupported("RELEASE"));
            }
            _ => return Err(unsupported("savepoints")),
        };
        if let Some(open) = self.transaction.as_ref().filter(|_| chain) {
            self.next_transaction = Characteristics {
                isolation: Some(open.isolation),
                read_only: Some(open.read_only),
            };
        }
        if commits {
            self.commit(ledger)?;
        }
        self.transaction = None;
        if chain {
            self.transaction().outlasts_statement = true;
        }
        Ok(())
    }

    /// The open transaction, which begins now if there is none.
    pub(crate) fn transaction(&mut self) -> &mut OpenTransaction {
        self.transaction.get_or_insert_with(|| {
            let next = std::mem::take(&mut self.next_transaction);
            OpenTransaction {
                inner: Arc::new(Mutex::new(self.server.transactions.begin())),
                outlasts_statement: !self.variables.autocommit,
                changes: PendingChanges::default(),
                isolation: next.isolation.unwrap_or(self.variables.transaction_isolation),
                read_only: next.read_only.unwrap_or(self.variables.transaction_read_only),
            }
        })
    }

    /// Keeps DDL off a table until the transaction ends.
    pub(crate) fn lock_table(
        &mut self,
        table: TableId,
        to_write: bool,
        ledger: &Ledger,
    ) -> Result<()> {
        let wait = LockWait { timeout: self.variables.lock_wait_timeout.seconds(), ledger };
        let mode = if to_write {
            self.check_writable().map(|()| LockMode::IntentionExclusive)?
        } else {
            LockMode::IntentionShared
        };
        self.transaction().inner.lock().lock(&[&keys::table_range(table).start], mode, &wait)
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        let next = self.next_transaction.read_only.unwrap_or(self.variables.transaction_read_only);
        if self.transaction.as_ref().map_or(next, |open| open.read_only) {
            return Err(errors::read_only_transaction());
        }
        Ok(())
    }

    /// The transaction is over afterwards, whether or not its writes were stored.
    pub(crate) fn commit(&mut self, ledger: &Ledger) -> Result<()> {
        let Some(mut open) = self.transaction.take() else { return Ok(()) };
        let inner =
            Arc::into_inner(open.inner).expect("a statement's operators end before it does");
        if let Some(version) = inner.into_inner().commit(ledger)? {
            self.server.statistics.committed(version, open.changes.keep_statement());
        }
        Ok(())
    }

    /// Keeps or undoes the statement's writes, and ends a transaction that it had to itself.
    pub(crate) fn end_statement(
        &mut self,
        outcome: Result<Completion>,
        ledger: &Ledger,
    ) -> Result<Completion> {
        let Some(open) = &mut self.transaction else { return outcome };
        match &outcome {
            Ok(_) if !open.outlasts_statement => self.commit(ledger)?,
            Err(error) if !open.outlasts_statement || error.code() == DEADLOCK => {
                self.transaction = None
            }
            _ => {
                open.changes.statement.take_if(|_| outcome.is_err());
                open.changes.keep_statement();
                let mut inner = open.inner.lock();
                if outcome.is_ok() {
                    inner.commit_statement()
                } else {
                    inner.rollback_statement()
                }
                if open.isolation != Isolation::RepeatableRead {
                    inner.forget_snapshot();
                }
            }
        }
        outcome
    }
}
