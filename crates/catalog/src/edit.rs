use std::sync::Arc;

use reckon_store::{KeyRange, Version, WriteBatch};
use reckon_types::Collation;
use serde::Serialize;

use crate::keys::{self, Space};
use crate::{Database, Schema, Table, TableCounter, TableId, reclaim};

/// A change to the schema in the making. [`Catalog::change`](crate::Catalog::change) commits all of
/// it or none.
pub struct Edit {
    pub(crate) schema: Schema,
    pub(crate) batch: WriteBatch,
    pub(crate) garbage: Vec<KeyRange>,
    /// Counters that are to be read from the store again.
    pub(crate) stale_counters: Vec<(TableId, TableCounter)>,
    /// Below or at the version that the commit will get.
    pub(crate) version: Version,
}

impl Edit {
    /// The schema with the changes so far.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Creates the database, or changes its collation.
    pub fn put_database(&mut self, name: &str, collation: Collation) {
        let tables = self.schema.database(name).map(|old| old.tables.clone()).unwrap_or_default();
        let database = Database { name: name.into(), collation, tables };
        self.batch.put(&Space::Databases.key(&[name.as_bytes()]), &to_json(&database));
        self.schema.databases.insert(name.into(), Arc::new(database));
    }

    /// Drops the database with its tables.
    pub fn drop_database(&mut self, name: &str) {
        let Some(database) = self.schema.database(name).cloned() else { return };
        database.tables().for_each(|table| self.drop_table(table));
        self.batch.delete(&Space::Databases.key(&[name.as_bytes()]));
        self.schema.databases.remove(name);
    }

    /// Adds a table under a name that is free, in a database that exists.
    pub fn create_table(&mut self, mut table: Table) {
        table.readable_from = self.version;
        self.store_table(table);
    }

    /// Gives a table a new definition or name. Entries of new indexes must already be stored; those
    /// of indexes that are gone become garbage.
    pub fn replace_table(&mut self, old: &Table, mut new: Table) {
        for index in &old.indexes {
            if new.indexes.iter().all(|kept| kept.id != index.id) {
                self.discard(keys::range(old.id, Some(index)));
            }
        }
        for index in &mut new.indexes {
            if old.indexes.iter().all(|existing| existing.id != index.id) {
                index.readable_from = self.version;
                reclaim::erase_record(&keys::range(old.id, Some(index)), &mut self.batch);
            }
        }
        self.unlink(old);
        self.store_table(new);
    }

    pub fn drop_table(&mut self, table: &Table) {
        let id = table.id.to_be_bytes();
        self.unlink(table);
        self.batch.delete(&Space::Tables.key(&[&id]));
        self.discard(keys::table_range(table.id));
        for space in Space::OWNED_BY_TABLES {
            self.discard(KeyRange::prefix(&space.key(&[&id])));
        }
        self.stale_counters.extend(TableCounter::ALL.map(|which| (table.id, which)));
    }

    /// Sets the next AUTO_INCREMENT value of a table that is new, or locked against writers.
    pub fn start_auto_increment(&mut self, table: TableId, first: u64) {
        let last_used = first.saturating_sub(1);
        self.batch.put(&TableCounter::AutoIncrement.key(table), &last_used.to_be_bytes());
        self.stale_counters.push((table, TableCounter::AutoIncrement));
    }

    fn store_table(&mut self, table: Table) {
        self.batch.put(&Space::Tables.key(&[&table.id.to_be_bytes()]), &to_json(&table));
        let table = Arc::new(table);
        self.schema.add_references(&table);
        let database = self.schema.databases.get_mut(&table.database);
        let database = database.expect("the caller checks that the database exists");
        Arc::make_mut(database).tables.insert(table.name.clone(), table);
    }

    fn unlink(&mut self, table: &Table) {
        self.schema.remove_references(table);
        if let Some(database) = self.schema.databases.get_mut(&table.database) {
            Arc::make_mut(database).tables.remove(&table.name);
        }
    }

    fn discard(&mut self, range: KeyRange) {
        reclaim::record(&range, &mut self.batch);
        self.garbage.push(range);
    }
}

fn to_json(definition: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(definition).expect("definitions are plain data")
}
