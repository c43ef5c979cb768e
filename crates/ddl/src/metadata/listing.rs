//! Lists stored and system objects as one kind. A system table is given a [`Table`] of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use reckon_catalog::{Column, SYSTEM_DATABASES, SystemTable, Table, TableCounter, system_database};
use reckon_error::Result;
use reckon_types::{Collation, DataType};

use super::Metadata;

const INFORMATION_SCHEMA: &str = "information_schema";

#[derive(Clone)]
pub(super) struct ListedDatabase {
    pub(super) name: String,
    pub(super) collation: Collation,
}

impl ListedDatabase {
    fn system(name: &str) -> Self {
        let is_old = name == INFORMATION_SCHEMA;
        let collation = if is_old { Collation::Utf8mb3GeneralCi } else { Collation::DEFAULT };
        Self { name: name.into(), collation }
    }
}

pub(super) fn is_system(table: &Table) -> bool {
    system_database(&table.database).is_some()
}

impl Metadata {
    /// In order of name.
    pub(super) fn databases(&self) -> Vec<ListedDatabase> {
        let mut databases = Vec::from(SYSTEM_DATABASES.map(ListedDatabase::system));
        databases.extend(self.catalog.schema().databases().map(|stored| ListedDatabase {
            name: stored.name.clone(),
            collation: stored.collation,
        }));
        databases.sort_by(|a, b| a.name.cmp(&b.name));
        databases
    }

    pub(super) fn database(&self, name: &str) -> Result<ListedDatabase> {
        if let Some(system) = system_database(name) {
            return Ok(ListedDatabase::system(system));
        }
        let collation = self.catalog.schema().require_database(name)?.collation;
        Ok(ListedDatabase { name: name.into(), collation })
    }

    /// In order of database and name.
    pub(super) fn tables(&self) -> Vec<Arc<Table>> {
        let mut tables = self.system_definitions();
        tables.extend(self.catalog.schema().tables().cloned());
        tables.sort_by(|a, b| a.database.cmp(&b.database));
        tables
    }

    pub(super) fn tables_in(&self, database: &str) -> Vec<Arc<Table>> {
        if let Some(stored) = self.catalog.schema().database(database) {
            return stored.tables().cloned().collect();
        }
        self.system_definitions().into_iter().filter(|table| table.database == database).collect()
    }

    pub(super) fn table(&self, database: &str, name: &str) -> Result<Arc<Table>> {
        let system = system_database(database).map(|system| self.tables_in(system));
        match system.into_iter().flatten().find(|table| table.name.eq_ignore_ascii_case(name)) {
            Some(table) => Ok(table),
            None => self.catalog.schema().require_table(database, name).cloned(),
        }
    }

    /// `None` if the table has no such column.
    pub(super) fn next_auto_increment(&self, table: &Table) -> Result<Option<u64>> {
        let next = |_| Ok(self.catalog.counter(table, TableCounter::AutoIncrement)?.peek());
        table.auto_increment_column().map(next).transpose()
    }

    fn system_definitions(&self) -> Vec<Arc<Table>> {
        let own = self.information_schema().into_iter().map(|table| (INFORMATION_SCHEMA, table));
        let by_name: BTreeMap<_, _> = own
            .chain((self.system_tables)())
            .map(|(database, table)| ((database, table.name().to_owned()), table))
            .collect();
        by_name.iter().map(|((database, _), table)| Arc::new(define(database, table))).collect()
    }
}

fn define(database: &str, table: &SystemTable) -> Table {
    let column = |(id, (name, data_type)): (u32, &(String, DataType))| {
        Column::new(id, name.clone(), data_type.clone())
    };
    Table::new(0, database, table.name(), (1..).zip(table.columns()).map(column).collect())
}
