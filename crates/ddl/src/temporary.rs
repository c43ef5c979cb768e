//! A session's temporary tables.
//!
//! Their rows are stored like any others, so they take part in transactions. Their definitions are
//! not stored, and their keys count as garbage from the start, so a crash leaves nothing of them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use reckon_catalog::{Catalog, Edit, Schema, StorageId, Table, TemporaryTables, Unlisted};
use reckon_error::Result;

use crate::Ddl;

#[derive(Default)]
pub struct Temporary {
    pub(crate) tables: RefCell<TemporaryTables>,
    storage: RefCell<HashMap<StorageId, Unlisted>>,
}

impl Temporary {
    /// The schema as the session sees it.
    pub fn schema(&self, catalog: &Catalog) -> Arc<Schema> {
        self.tables.borrow().over(catalog.schema())
    }

    pub fn schema_generation(&self, catalog: &Catalog) -> u64 {
        catalog.generation_under(&self.tables.borrow())
    }

    /// The rows of those of the dropped tables that were temporary. A transaction that may have
    /// written to them must keep this until it ends, or its commit would come after the reclaiming.
    pub fn release(&self, dropped: &[StorageId]) -> Vec<Unlisted> {
        dropped.iter().filter_map(|id| self.storage.borrow_mut().remove(id)).collect()
    }

    pub fn clear(&self) {
        self.tables.borrow_mut().clear();
        self.storage.take();
    }
}

impl Ddl<'_> {
    pub(crate) fn schema(&self) -> Arc<Schema> {
        self.temporary.schema(self.catalog)
    }

    pub(crate) fn change<T>(&self, make: impl FnOnce(&mut Edit) -> Result<T>) -> Result<T> {
        self.cx.check()?;
        let mut tables = self.temporary.tables.borrow().clone();
        let made = self.catalog.change_with(&mut tables, |edit| {
            edit.term = self.transactions.term();
            make(edit)
        })?;
        self.temporary.tables.replace(tables);
        Ok(made)
    }

    /// Call within the change that adds a table. `storage` is what holds its rows, if it has any yet.
    pub(crate) fn adopt(
        &self,
        edit: &mut Edit,
        table: &Table,
        storage: Option<Unlisted>,
    ) -> Result<()> {
        if table.temporary {
            let storage = storage.map_or_else(|| self.catalog.unlisted(table.storage()), Ok)?;
            self.temporary.storage.borrow_mut().insert(table.storage(), storage);
        } else if let Some(storage) = storage {
            storage.keep(edit);
        }
        Ok(())
    }
}
