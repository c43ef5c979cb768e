//! What the binder hands to the optimizer: all that a statement means, and nothing of how to run it.

use std::sync::Arc;

use reckon_catalog::{Table, View};

use crate::columns::{ColumnId, Columns};
use crate::environment::Settings;
use crate::hints::{BlockTables, Directives};
use crate::logical::Logical;
use crate::nested::Nested;
use crate::plan::{Action, TableUse};

/// A statement whose names and types are resolved, and whose privileges are checked.
pub struct BoundStatement {
    pub(crate) action: Action<BoundRows>,
    pub(crate) columns: Columns,
    pub(crate) nested: Nested,
    pub(crate) dependencies: Dependencies,
    /// What hints can name, by the number of the query block.
    pub(crate) blocks: Vec<BlockTables>,
    /// Those that FROM itself gives, with `USE INDEX` or `STRAIGHT_JOIN`.
    pub(crate) directives: Directives,
    pub(crate) settings: Settings,
    pub(crate) parameters: usize,
    /// See [`Plan::row_by_row`](crate::Plan::row_by_row).
    pub(crate) row_by_row: bool,
}

/// The query whose rows a statement returns, inserts, updates or deletes.
pub(crate) struct BoundRows {
    pub(crate) plan: Logical,
    pub(crate) outputs: Vec<ColumnId>,
    /// The columns from this one on were bound after the query: those of a write's checks, say.
    pub(crate) end_of_columns: ColumnId,
    /// `sql_safe_updates` forbids it to scan a whole table.
    pub(crate) needs_key: bool,
}

/// What a statement's meaning rests on, apart from its text and the settings.
#[derive(Default)]
pub(crate) struct Dependencies {
    pub(crate) tables: Vec<TableUse>,
    pub(crate) views: Vec<Arc<View>>,
    /// It took in something that the next execution might not share, such as a variable's value.
    pub(crate) on_this_execution: bool,
}

impl BoundRows {
    /// `columns` are those that the statement has so far.
    pub(crate) fn new(plan: Logical, outputs: Vec<ColumnId>, columns: &Columns) -> Self {
        Self { plan, outputs, end_of_columns: columns.next_id(), needs_key: false }
    }
}

impl Dependencies {
    pub(crate) fn add_table(&mut self, table: &Arc<Table>, locks_rows: bool) {
        self.tables.push(TableUse { table: table.clone(), locks_rows });
    }
}
