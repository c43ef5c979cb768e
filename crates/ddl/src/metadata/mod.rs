//! `information_schema` and the SHOW statements about the schema.
//!
//! A table and the SHOW statement that matches it are declared together, over the same rows.

mod columns;
mod databases;
mod definition;
mod indexes;
mod listing;
mod server;
mod tables;

use std::sync::Arc;

use reckon_catalog::{Catalog, SystemTable, Table, database_name};
use reckon_error::Result;
use reckon_sql::ast::{Show, ShowFilter, ShowKind, TableName};
use reckon_types::{Collation, DataType, StringKind, TimeZone};

/// Every table belongs to the catalog of this name.
const CATALOG: &str = "def";
/// The name of a database or a table, in which case matters.
const EXACT_NAME: DataType =
    DataType::String { kind: StringKind::VarChar, length: 64, collation: Collation::Utf8mb4Bin };

type SystemTables = dyn Fn() -> Vec<(&'static str, Arc<SystemTable>)> + Send + Sync;
type RowCount = dyn Fn(&Table) -> Option<u64> + Send + Sync;

#[derive(Clone)]
pub struct Metadata {
    pub catalog: Arc<Catalog>,
    /// Each with its database. Those of [`Self::information_schema`] may be left out.
    pub system_tables: Arc<SystemTables>,
    /// An estimate, where there is one.
    pub row_count: Arc<RowCount>,
}

/// Which of its two names a column goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Table,
    Show,
}

impl Form {
    fn name(self, in_table: &'static str, in_show: &'static str) -> &'static str {
        if self == Self::Table { in_table } else { in_show }
    }
}

impl Metadata {
    /// Each read of one sees the schema of that moment.
    pub fn information_schema(&self) -> Vec<Arc<SystemTable>> {
        vec![
            server::character_sets(Form::Table),
            server::collations(Form::Table),
            columns::table(self.clone()),
            server::engines(Form::Table),
            databases::table(self.clone()),
            indexes::table(self.clone()),
            tables::table(self.clone()),
        ]
    }

    /// `None` for a statement that is not about the schema. The caller applies the filter: WHERE, or
    /// LIKE on the first column.
    pub fn show(
        &self,
        show: &Show,
        database: Option<&str>,
        zone: &TimeZone,
    ) -> Result<Option<Arc<SystemTable>>> {
        let database_of =
            |named: &Option<String>| self.database(database_name(named.as_deref(), database)?);
        let table_of =
            |table: &TableName| self.table(&database_of(&table.schema)?.name, &table.name);
        let heading = |title: &str| match &show.filter {
            Some(ShowFilter::Like(pattern)) => {
                format!("{title} ({})", String::from_utf8_lossy(pattern))
            }
            _ => title.into(),
        };
        Ok(Some(match &show.kind {
            ShowKind::Databases => databases::show(self, heading("Database")),
            ShowKind::Tables { schema, full } => {
                let name = database_of(schema)?.name;
                tables::show(self.tables_in(&name), heading(&format!("Tables_in_{name}")), *full)
            }
            ShowKind::TableStatus { schema } => {
                tables::show_status(self, self.tables_in(&database_of(schema)?.name))?
            }
            ShowKind::Columns { table, full } => columns::show(&table_of(table)?, *full)?,
            ShowKind::Indexes { table } => indexes::show(self, &table_of(table)?),
            ShowKind::CreateTable(table) => {
                let table = table_of(table)?;
                let text = definition::of_table(&table, self.next_auto_increment(&table)?, zone)?;
                definition::show("Table", &table.name, text)
            }
            ShowKind::CreateDatabase { name, if_not_exists } => {
                let database = self.database(name)?;
                let text = definition::of_database(&database, *if_not_exists);
                definition::show("Database", &database.name, text)
            }
            ShowKind::CharacterSets => server::character_sets(Form::Show),
            ShowKind::Collations => server::collations(Form::Show),
            ShowKind::Engines => server::engines(Form::Show),
            ShowKind::Plugins => server::none_of(server::PLUGINS),
            ShowKind::RoutineStatus => server::none_of(server::ROUTINES),
            ShowKind::Triggers { schema } => {
                database_of(schema).map(|_| server::none_of(server::TRIGGERS))?
            }
            ShowKind::Events { schema } => {
                database_of(schema).map(|_| server::none_of(server::EVENTS))?
            }
            _ => return Ok(None),
        }))
    }
}
