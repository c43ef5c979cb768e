//! Metadata locks.
//!
//! A table has two. Its *use* lock is the one that readers and writers hold in an intention mode.
//! An index build holds that one shared, which would let a second build in, so every statement here
//! first takes the table's *definition* lock, always exclusively.
//!
//! Locks go by id, and a name may pass to another table during the wait. So the names are looked up
//! again afterwards, and the statement starts over if they lead elsewhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use reckon_catalog::{Edit, Schema, Table, TableId, keys};
use reckon_error::Result;
use reckon_txn::{LockMode, LockWait, Transaction};

use crate::Ddl;
use crate::statement::Target;

impl Ddl<'_> {
    /// The definition stays current for as long as the transaction lives.
    pub(crate) fn lock_table(
        &self,
        target: Target,
        mode: LockMode,
    ) -> Result<(Transaction, Arc<Table>)> {
        loop {
            let id = target.require(&self.catalog.schema())?.id;
            let locks = self.lock(&[id].into(), mode)?;
            let table = target.require(&self.catalog.schema())?;
            if table.id == id {
                return Ok((locks, table));
            }
        }
    }

    /// Makes a change while every table that `find` gives is locked exclusively.
    pub(crate) fn change_locked<T>(
        &self,
        find: impl Fn(&Schema) -> Vec<Arc<Table>>,
        make: impl Fn(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        let ids = |schema: &Schema| find(schema).iter().map(|table| table.id).collect();
        loop {
            let locked: BTreeSet<TableId> = ids(&self.catalog.schema());
            let _locks = self.lock(&locked, LockMode::Exclusive)?;
            let made = self.catalog.change(|edit| {
                ids(edit.schema()).is_subset(&locked).then(|| make(edit)).transpose()
            })?;
            if let Some(made) = made {
                return Ok(made);
            }
        }
    }

    /// In order of id, so that two of these statements never deadlock with each other.
    fn lock(&self, tables: &BTreeSet<TableId>, mode: LockMode) -> Result<Transaction> {
        self.cx.check()?;
        let mut locks = self.transactions.begin();
        let wait = LockWait { timeout: self.lock_timeout, ledger: &self.cx.ledger };
        for &table in tables {
            let use_key = keys::table_range(table).start;
            locks.lock(&[&use_key.successor()], LockMode::Exclusive, &wait)?;
            locks.lock(&[&use_key], mode, &wait)?;
        }
        Ok(locks)
    }
}
