//! Which rows of a system table, or of a SHOW, a session sees.
//!
//! A table's columns say what its rows are about, so a new table is covered without a word here.
//! One that has none of the known columns needs PROCESS.

use std::sync::Arc;

use reckon_accounts::Rights;
use reckon_catalog::SystemTable;
use reckon_error::Result;
use reckon_insight::DEFAULT_GROUP;
use reckon_sql::ast::{Privileges as P, ShowKind};
use reckon_types::Value;

use super::{CHOOSES_GROUP, MANAGES_GROUPS};
use crate::server::Server;

/// They say nothing about data or clients.
const PUBLIC: [&str; 12] = [
    "CHARACTER_SETS",
    "COLLATIONS",
    "COLLATION_CHARACTER_SET_APPLICABILITY",
    "ENGINES",
    "EVENTS",
    "INNODB_CMP",
    "INNODB_CMPMEM",
    "KEYWORDS",
    "PARAMETERS",
    "PLUGINS",
    "ROUTINES",
    "TRIGGERS",
];
const USERS: [&str; 2] = ["USER", "SAMPLE_USER"];
const TABLES: [[&str; 2]; 5] = [
    ["VIEW_SCHEMA", "VIEW_NAME"],
    ["TABLE_SCHEMA", "TABLE_NAME"],
    ["CONSTRAINT_SCHEMA", "TABLE_NAME"],
    ["SCHEMA_NAME", "TABLE_NAME"],
    ["Db_name", "Table_name"],
];

/// Whoever reads.
pub(crate) struct Viewer<'a> {
    pub(crate) server: &'a Server,
    pub(crate) rights: &'a Arc<Rights>,
    pub(crate) database: Option<&'a str>,
}

impl Viewer<'_> {
    pub(crate) fn visible_table(&self, database: &str, name: &str) -> Option<Arc<SystemTable>> {
        let (table, rights) = (self.server.system_table(database, name)?, self.rights);
        let about_accounts = || self.server.accounts.table_for(rights, table.name());
        Some(match table.name() {
            // These hold the text of anyone's statements.
            "RUNAWAY_WATCHES" | "tidb_runaway_queries" if rights.has_any(MANAGES_GROUPS) => table,
            "RUNAWAY_WATCHES" | "tidb_runaway_queries" => self.for_admins(&table),
            // The binder has asked for SELECT on a table of `mysql`.
            name if database.eq_ignore_ascii_case("mysql") || PUBLIC.contains(&name) => table,
            "RESOURCE_GROUPS" => self.groups_in(&table, CHOOSES_GROUP),
            "RESOURCE_GROUP_USAGE" | "CLUSTER_RESOURCE_GROUP_USAGE" => {
                self.groups_in(&table, MANAGES_GROUPS)
            }
            "SCHEMATA" => self.databases_in(&table, "SCHEMA_NAME"),
            "COLUMN_STATISTICS" => self.rows_of_tables(&table, P::SELECT),
            "VIEWS" | "VIEW_TABLE_USAGE" => self.rows_of_tables(&table, P::SHOW_VIEW),
            _ => about_accounts().unwrap_or_else(|| self.rows_of_tables(&table, P::OF_TABLES)),
        })
    }

    /// `table` is the whole result of the statement, which has passed its own check.
    pub(crate) fn visible_result(
        &self,
        kind: &ShowKind,
        table: Arc<SystemTable>,
    ) -> Arc<SystemTable> {
        use ShowKind::*;
        let first_column = table.columns()[0].0.as_str();
        match kind {
            Databases => self.databases_in(&table, first_column),
            Tables { schema, .. } | TableStatus { schema } => {
                let database = schema.as_deref().or(self.database).unwrap_or_default().to_owned();
                let keep =
                    move |rights: &Rights, [name]: [&str; 1]| rights.sees_table(&database, name);
                self.filter(&table, [first_column], keep).unwrap_or_else(|| self.for_admins(&table))
            }
            // Statistics hold values from the tables.
            ProcessList { .. }
            | AnalyzeStatus
            | StatsMeta
            | StatsHistograms
            | StatsBuckets
            | StatsTopN
            | StatsHealthy => self.rows_of_tables(&table, P::SELECT),
            Columns { .. } | Indexes { .. } | CreateTable(_) | CreateDatabase { .. } => table,
            CreateView(_) | Regions { .. } | Triggers { .. } | Events { .. } | RoutineStatus => {
                table
            }
            Variables(_) | Status(_) | Warnings { .. } | WarningCount { .. } => table,
            CharacterSets | Collations | Engines | Plugins => table,
        }
    }

    fn databases_in(&self, table: &Arc<SystemTable>, column: &str) -> Arc<SystemTable> {
        let keep = |rights: &Rights, [name]: [&str; 1]| {
            rights.has_any(P::SHOW_DATABASES) || rights.sees_database(name)
        };
        self.filter(table, [column], keep).unwrap_or_else(|| self.for_admins(table))
    }

    /// The account's own group, or all of them with PROCESS or any of `sees_all`.
    fn groups_in(&self, table: &Arc<SystemTable>, sees_all: P) -> Arc<SystemTable> {
        let own = self.rights.resource_group.clone().unwrap_or(DEFAULT_GROUP.into());
        let keep = move |rights: &Rights, [name]: [&str; 1]| {
            rights.has_any(sees_all | P::PROCESS) || name == own
        };
        self.filter(table, ["NAME"], keep).unwrap_or_else(|| self.for_admins(table))
    }

    /// Without PROCESS, the user's own rows; or the rows about tables on which any of `needed` is held.
    fn rows_of_tables(&self, table: &Arc<SystemTable>, needed: P) -> Arc<SystemTable> {
        let is_own = |rights: &Rights, [user]: [&str; 1]| {
            rights.has_any(P::PROCESS) || user == rights.client.user
        };
        let is_usable = move |rights: &Rights, [database, name]: [&str; 2]| {
            rights.on_table(database, name).intersects(needed - P::GRANT_OPTION)
        };
        (USERS.into_iter().find_map(|column| self.filter(table, [column], is_own)))
            .or_else(|| {
                TABLES.into_iter().find_map(|columns| self.filter(table, columns, is_usable))
            })
            .unwrap_or_else(|| self.for_admins(table))
    }

    fn filter<const N: usize>(
        &self,
        table: &SystemTable,
        columns: [&str; N],
        keep: impl Fn(&Rights, [&str; N]) -> bool + Send + Sync + 'static,
    ) -> Option<Arc<SystemTable>> {
        let rights = self.rights.clone();
        table.filtered(&columns, move |values| {
            keep(&rights, std::array::from_fn(|at| name(&values[at])))
        })
    }

    /// Without PROCESS, a table that has the same columns and cannot be read.
    fn for_admins(&self, table: &Arc<SystemTable>) -> Arc<SystemTable> {
        let Err(refusal) = self.rights.require_any(P::PROCESS) else { return table.clone() };
        let refused =
            SystemTable::build(table.name(), move || -> Result<[(); 0]> { Err(refusal.clone()) });
        let columns = table.columns().iter().cloned();
        columns.fold(refused, |it, (name, kind)| it.typed_column(name, kind, |()| "")).finish()
    }
}

/// NULL is nobody's name, since no name is empty.
fn name(value: &Value) -> &str {
    match value {
        Value::Bytes(bytes) => str::from_utf8(bytes).unwrap_or_default(),
        _ => "",
    }
}
