//! The binder's state. Each of the other files here binds one kind of clause with it.

use std::sync::Arc;

use reckon_catalog::{Table, TableId, View};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_sql::ast;
use reckon_types::DataType;

use super::nesting::Nesting;
use super::resolved::ResolvedNames;
use super::scope::Scope;
use crate::RowLock;
use crate::bound::Dependencies;
use crate::columns::{ColumnId, Columns};
use crate::environment::{Environment, Settings};
use crate::hints::{BlockTables, Directives, Hints};
use crate::nested::Nested;

/// Resolves the names and types of one statement.
pub struct Binder<'a> {
    // What it is given.
    pub(super) env: &'a dyn Environment,
    pub(super) cx: &'a Context,
    pub(super) parameter_types: &'a [DataType],
    pub(super) settings: Settings,

    // Where in the statement it is.
    pub(super) scope: Scope,
    pub(super) views: OpenViews,
    pub(super) nesting: Nesting,
    /// For the tables that no clause of the statement locks.
    pub(super) implied_lock: Option<RowLock>,

    // What it has to remember for a later check.
    pub(super) write: WriteChecks,
    pub(super) variables: VariableUse,

    // What it makes.
    pub(super) columns: Columns,
    pub(super) nested: Nested,
    pub(super) dependencies: Dependencies,
    pub(super) hinting: Hinting,
    /// Only for [`Self::qualify`].
    pub(super) resolved: Option<ResolvedNames>,
}

#[derive(Default)]
pub(super) struct OpenViews {
    /// Those whose definitions are being bound, innermost last.
    pub(super) open: Vec<Arc<View>>,
    /// The sum of their heights, as [`reckon_sql::parse_query`] gives them.
    pub(super) height: usize,
    /// For each scan in a view: its first column, and the views that were open around it.
    pub(super) around_scans: Vec<(ColumnId, Vec<Arc<View>>)>,
}

/// For the rules on reading a table that the statement writes.
#[derive(Default)]
pub(super) struct WriteChecks {
    pub(super) target: Option<WrittenTable>,
    /// The stored tables that subqueries read, but not through derived tables, with their aliases.
    pub(super) read_by_subqueries: Vec<(TableId, String)>,
}

/// The one table that a statement writes. It needs SELECT only once a column of it is read.
pub(super) struct WrittenTable {
    pub(super) database: String,
    pub(super) table: String,
    /// The statement's own FROM has yet to name it.
    pub(super) awaits_from: bool,
}

/// What the statement is known to do with user variables.
#[derive(Default)]
pub(super) struct VariableUse {
    /// It holds `@name := value`.
    pub(super) assigns: bool,
    /// WHERE or a subquery reads one.
    pub(super) filters: bool,
}

/// The hints, and what they can refer to.
#[derive(Default)]
pub(super) struct Hinting {
    pub(super) hints: Hints,
    pub(super) blocks: Vec<BlockTables>,
    pub(super) directives: Directives,
}

impl<'a> Binder<'a> {
    /// The parameters' types shape the statement. Their values play no part.
    pub fn new(env: &'a dyn Environment, cx: &'a Context, parameter_types: &'a [DataType]) -> Self {
        Self {
            env,
            cx,
            parameter_types,
            settings: env.settings(),
            scope: Scope::default(),
            views: OpenViews::default(),
            nesting: Nesting::default(),
            implied_lock: None,
            write: WriteChecks::default(),
            variables: VariableUse::default(),
            columns: Columns::default(),
            nested: Nested::default(),
            dependencies: Dependencies::default(),
            hinting: Hinting::default(),
            resolved: None,
        }
    }

    /// The database that a name lies in: its own, else the current one.
    pub fn database_of<'n>(&self, name: &'n ast::TableName) -> Result<&'n str>
    where
        'a: 'n,
    {
        reckon_catalog::database_name(name.schema.as_deref(), self.env.database())
    }

    pub fn stored_table(&self, name: &ast::TableName) -> Result<Arc<Table>> {
        let schema = self.env.schema();
        let database = self.database_of(name)?;
        let table = match self.views.open.is_empty() {
            true => schema.table(database, &name.name),
            false => schema.stored_table(database, &name.name),
        };
        table.cloned().ok_or_else(|| schema.missing_table(database, &name.name))
    }
}

impl WrittenTable {
    pub(super) fn is(&self, database: &str, table: &str) -> bool {
        self.database == database && self.table == table
    }
}

impl VariableUse {
    /// Whether a filter may read what the statement assigns.
    pub(super) fn filters_by_assigned(&self) -> bool {
        self.assigns && self.filters
    }
}
