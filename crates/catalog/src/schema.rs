use std::collections::BTreeMap;
use std::sync::Arc;

use reckon_types::Collation;
use serde::{Deserialize, Serialize};

use crate::Table;

/// Every database and table at one moment. A change makes a new one.
#[derive(Clone, Default)]
pub struct Schema {
    pub(crate) generation: u64,
    pub(crate) databases: BTreeMap<String, Arc<Database>>,
    /// The tables that have foreign keys, in order of name, under the bare names of their parents.
    pub(crate) children: BTreeMap<String, Vec<Arc<Table>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Database {
    pub name: String,
    pub collation: Collation,
    #[serde(skip)]
    pub(crate) tables: BTreeMap<String, Arc<Table>>,
}

impl Schema {
    /// Rises with every change, so a plan can tell whether it is out of date.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn database(&self, name: &str) -> Option<&Arc<Database>> {
        self.databases.get(name)
    }

    /// In order of name.
    pub fn databases(&self) -> impl Iterator<Item = &Arc<Database>> {
        self.databases.values()
    }

    pub fn table(&self, database: &str, name: &str) -> Option<&Arc<Table>> {
        self.database(database)?.tables.get(name)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.databases().flat_map(|database| database.tables())
    }
}

impl Database {
    /// In order of name.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.values()
    }
}
