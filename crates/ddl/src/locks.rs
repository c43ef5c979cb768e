//! Metadata locks.
//!
//! A table has two. Readers and writers hold its [`LockTarget::Table`] in an intention mode.
//! An index build holds that one shared, which would let a second build in, so every statement here
//! first takes its [`LockTarget::TableDefinition`], always exclusively, and those of several tables in
//! order of id. So two of these statements never deadlock with each other.
//!
//! Locks go by id, and a name may pass to another table during the wait. So the names are looked up
//! again afterwards, and the statement starts over if they lead elsewhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use reckon_catalog::{Edit, Schema, Table, TableId};
use reckon_error::Result;

use reckon_txn::{LockMode, LockTarget, LockWait, Transaction};

use crate::Ddl;
use crate::statement::Target;

impl Ddl<'_> {
    /// The definitions of the table, and of the `others` that it leads to, stay current for as long as
    /// the transaction lives.
    pub(crate) fn lock_definition(
        &self,
        target: Target,
        others: impl Fn(&Schema, &Table) -> Vec<Arc<Table>>,
    ) -> Result<(Transaction, Arc<Table>)> {
        let find = || {
            let schema = self.schema();
            let table = target.require(&schema)?;
            Ok::<_, reckon_error::Error>((
                ids(others(&schema, &table).iter().chain([&table])),
                table,
            ))
        };
        loop {
            let locked = find()?.0;
            let locks = self.lock_definitions(&locked)?;
            let (needed, table) = find()?;
            if needed.is_subset(&locked) {
                return Ok((locks, table));
            }
        }
    }

    /// For tables whose definitions `locks` holds.
    pub(crate) fn lock_uses<'t>(
        &self,
        locks: &mut Transaction,
        tables: impl IntoIterator<Item = &'t Table>,
        mode: LockMode,
    ) -> Result<()> {
        tables.into_iter().filter(|table| !table.temporary).try_for_each(|table| {
            self.follower.make_way(table.id);
            self.wait_for(locks, LockTarget::Table(table.id), mode)
        })
    }

    /// Makes a change while every table that `find` gives is locked exclusively.
    pub(crate) fn change_locked<T>(
        &self,
        find: impl Fn(&Schema) -> Vec<Arc<Table>>,
        make: impl Fn(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        loop {
            let tables = find(&self.schema());
            let locked = ids(&tables);
            let mut locks = self.lock_definitions(&locked)?;
            self.lock_uses(&mut locks, tables.iter().map(|it| &**it), LockMode::Exclusive)?;
            let made = self.change(|edit| {
                ids(&find(edit.schema())).is_subset(&locked).then(|| make(edit)).transpose()
            })?;
            if let Some(made) = made {
                return Ok(made);
            }
        }
    }

    fn lock_definitions(&self, tables: &BTreeSet<TableId>) -> Result<Transaction> {
        self.cx.check()?;
        let mut locks = self.transactions.begin();
        // A transaction that read the table and now waits to write would undo every rebuild.
        locks.survive_deadlocks();
        for &table in tables {
            self.wait_for(&mut locks, LockTarget::TableDefinition(table), LockMode::Exclusive)?;
        }
        Ok(locks)
    }

    fn wait_for(&self, locks: &mut Transaction, target: LockTarget, mode: LockMode) -> Result<()> {
        locks.lock(
            target,
            mode,
            &LockWait { timeout: self.lock_timeout, ledger: &self.cx.ledger },
        )?;
        // Whoever had the lock may have changed the schema on another node.
        self.catalog.follow(&*self.store.snapshot()?).map(drop)
    }
}

/// No other session sees a temporary table.
fn ids<'t>(tables: impl IntoIterator<Item = &'t Arc<Table>>) -> BTreeSet<TableId> {
    tables.into_iter().filter(|table| !table.temporary).map(|table| table.id).collect()
}
