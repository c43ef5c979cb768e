//! When transactions begin and end.

use std::sync::Arc;

use parking_lot::Mutex;
use reckon_catalog::{Table, keys};
use reckon_error::{Kind, Result};
use reckon_meter::Ledger;
use reckon_sql::ast::{self, Isolation};
use reckon_txn::{LockMode, Transaction};
use reckon_types::Completion;

use crate::analyze::PendingChanges;
use crate::savepoints::Savepoint;
use crate::{Session, errors};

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
    /// Oldest first.
    pub(crate) savepoints: Vec<Savepoint>,
    /// Temporary tables that it dropped, and may have written to before.
    pub(crate) dropped_tables: Vec<reckon_catalog::Unlisted>,
    isolation: Isolation,
    read_only: bool,
}

impl Session {
    pub(crate) fn control_transaction(
        &mut self,
        command: &ast::Transaction,
        ledger: &Ledger,
    ) -> Result<()> {
        let (commits, chain, release) = match *command {
            ast::Transaction::Begin { consistent_snapshot, read_only } => {
                self.commit(ledger)?;
                self.next_transaction.read_only = read_only.or(self.next_transaction.read_only);
                let latest = if consistent_snapshot { self.server.catch_up()? } else { None };
                let mut inner = self.begin().inner.lock();
                latest.into_iter().for_each(|latest| inner.offer(latest));
                if consistent_snapshot {
                    inner.consistent_view()?;
                }
                return Ok(());
            }
            ast::Transaction::Commit { chain, release } => (true, chain, release),
            ast::Transaction::Rollback { chain, release } => (false, chain, release),
            ast::Transaction::Savepoint(ref name) => {
                self.set_savepoint(name);
                return Ok(());
            }
            ast::Transaction::RollbackTo(ref name) => return self.rollback_to_savepoint(name),
            ast::Transaction::Release(ref name) => return self.release_savepoint(name),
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
            self.begin();
        }
        self.is_released = release;
        Ok(())
    }

    /// As in MySQL, that ends LOCK TABLES.
    fn begin(&mut self) -> &mut OpenTransaction {
        self.table_locks.unlock_tables();
        let open = self.transaction();
        open.outlasts_statement = true;
        open
    }

    /// The open transaction, which begins now if there is none.
    pub(crate) fn transaction(&mut self) -> &mut OpenTransaction {
        self.transaction.get_or_insert_with(|| {
            let next = std::mem::take(&mut self.next_transaction);
            OpenTransaction {
                inner: Arc::new(Mutex::new(self.transactions.begin())),
                outlasts_statement: !self.variables.autocommit,
                changes: PendingChanges::default(),
                savepoints: Vec::new(),
                dropped_tables: Vec::new(),
                isolation: next.isolation.unwrap_or(self.variables.transaction_isolation),
                read_only: next.read_only.unwrap_or(self.variables.transaction_read_only),
            }
        })
    }

    /// Keeps DDL off a table until the transaction ends.
    pub(crate) fn lock_table(
        &mut self,
        table: &Table,
        to_write: bool,
        ledger: &Ledger,
    ) -> Result<()> {
        if table.temporary {
            return Ok(());
        } else if to_write {
            self.check_writable()?;
        }
        self.table_locks.admit(&table.database, &table.name, to_write)?;
        self.keep_ddl_off(table, to_write, ledger)
    }

    /// The same for reading. The caller then checks that the table's definition has not changed.
    pub(crate) fn lock_to_inspect(&mut self, table: &Table, ledger: &Ledger) -> Result<()> {
        self.lock_table(table, false, ledger)?;
        self.server.catch_up().map(drop)
    }

    /// The lock alone, for a table that LOCK TABLES need not have named.
    pub(crate) fn keep_ddl_off(
        &mut self,
        table: &Table,
        to_write: bool,
        ledger: &Ledger,
    ) -> Result<()> {
        let mode = if to_write { LockMode::IntentionExclusive } else { LockMode::IntentionShared };
        let wait = self.metadata_wait(ledger);
        self.transaction().inner.lock().lock(&[&keys::table_range(table.id).start], mode, &wait)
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
        // They share the writes, which would have to be copied to be merged.
        open.savepoints.clear();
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
            Err(error) if !open.outlasts_statement || error.is(Kind::Aborted) => {
                self.transaction = None
            }
            _ => {
                open.changes.statement.retain(|_| outcome.is_ok());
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
