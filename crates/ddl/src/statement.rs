//! What a statement is given, and what it gives back.

use std::sync::Arc;
use std::time::Duration;

use reckon_catalog::{Catalog, Schema, Table, TableId, database_name, system_database};
use reckon_error::{Error, Level, Result, unsupported};
use reckon_expr::{Context, Expr};
use reckon_sql::ast;
use reckon_store::Store;
use reckon_txn::{CommitObserver, Transactions};
use reckon_types::{Collation, DataType, Value};

use crate::define::{NameOf, check_name, rename};
use crate::errors;

/// Runs one statement. The session must commit its own transaction first, or wait for itself.
pub struct Ddl<'a> {
    pub catalog: &'a Catalog,
    pub store: &'a dyn Store,
    pub transactions: &'a Arc<Transactions>,
    /// Hears of the commits of an index build.
    pub observer: &'a dyn CommitObserver,
    pub cx: &'a Context,
    /// The session's current database.
    pub database: Option<&'a str>,
    pub server_collation: Collation,
    pub lock_timeout: Duration,
    /// Evaluates the literal of a default.
    pub evaluate: &'a dyn Fn(&ast::Expr) -> Result<(Value, DataType)>,
    /// Binds a stored expression over the table's columns, by position.
    pub bind_stored: &'a dyn Fn(&Table, &str) -> Result<Expr>,
    pub foreign_key_checks: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Done {
    pub affected_rows: u64,
    pub info: String,
    /// The ids that no longer name a table. TRUNCATE drops one too.
    pub dropped: Vec<TableId>,
    /// The tables that got a new index.
    pub indexed: Vec<TableId>,
}

impl Ddl<'_> {
    pub fn run(&self, statement: &ast::Ddl) -> Result<Done> {
        use ast::Ddl::*;
        match statement {
            CreateDatabase { name, if_not_exists, encoding } => {
                self.create_database(name, *if_not_exists, encoding)
            }
            AlterDatabase { name, encoding } => {
                self.alter_database(database_name(name.as_deref(), self.database)?, encoding)
            }
            DropDatabase { name, if_exists } => self.drop_database(name, *if_exists),
            CreateTableLike { temporary: true, .. } | DropTable { temporary: true, .. } => {
                Err(unsupported("TEMPORARY tables"))
            }
            CreateTable(definition) => self.create_table(definition),
            CreateTableLike { name, if_not_exists, source, .. } => {
                self.create_table_like(self.target(name)?, *if_not_exists, source)
            }
            DropTable { names, if_exists, .. } => self.drop_tables(names, *if_exists),
            TruncateTable(name) => self.truncate_table(self.target(name)?),
            RenameTable(pairs) => self.rename_tables(pairs),
            AlterTable { name, actions } => self.alter_table(self.target(name)?, actions),
        }
    }

    pub(crate) fn target<'n>(&'n self, name: &'n ast::TableName) -> Result<Target<'n>> {
        let database = database_name(name.schema.as_deref(), self.database)?;
        check_changeable(database)?;
        check_name(NameOf::Table, &name.name)?;
        Ok(Target { database, name: &name.name })
    }

    pub(crate) fn note(&self, condition: Error) {
        self.cx.warnings.push(Level::Note, condition);
    }

    /// Reports a condition that is an error in strict mode and a warning otherwise.
    pub(crate) fn raise(&self, condition: Error) -> Result<()> {
        if self.cx.sql_mode.is_strict() {
            return Err(condition);
        }
        self.cx.warn(condition);
        Ok(())
    }
}

pub(crate) fn check_changeable(database: &str) -> Result<()> {
    check_name(NameOf::Database, database)?;
    system_database(database).map_or(Ok(()), |system| Err(errors::access_denied(system)))
}

/// The valid full name of a table that statements may change. The table need not exist.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Target<'a> {
    pub(crate) database: &'a str,
    pub(crate) name: &'a str,
}

impl Target<'_> {
    pub(crate) fn find(self, schema: &Schema) -> Option<Arc<Table>> {
        schema.table(self.database, self.name).cloned()
    }

    pub(crate) fn require(self, schema: &Schema) -> Result<Arc<Table>> {
        schema.require_table(self.database, self.name).cloned()
    }

    /// Fails unless a table can be given this name.
    pub(crate) fn require_free(self, schema: &Schema) -> Result<()> {
        schema.require_database(self.database)?;
        self.find(schema).map_or(Ok(()), |_| Err(errors::table_exists(self.name)))
    }

    /// A copy of `table` under this name.
    pub(crate) fn naming(self, table: &Table) -> Table {
        let mut copy = table.clone();
        rename(&mut copy, self.database, self.name);
        copy
    }
}
