//! Resolves names and types.

mod cast;
mod common_table;
mod dependence;
mod dml;
mod enclosing;
mod expr;
mod from;
mod grouping;
mod hints;
mod join;
mod join_hints;
mod json_table;
mod literal;
mod locking;
mod parameterize;
mod privileges;
mod query;
mod recursion;
mod rollup;
mod rows;
mod scope;
mod select;
mod set_operation;
mod stored;
mod subquery;
mod view;
mod window;

use std::sync::Arc;

use reckon_catalog::{SystemTable, Table, TableId};
use reckon_error::{Result, unsupported};
use reckon_expr::{Context, Expr};
use reckon_sql::ast;
use reckon_types::{DataType, Value};

use common_table::CommonTable;
use enclosing::Enclosing;
use query::{BoundQuery, Nesting};
use scope::{Block, Clause};
use view::Views;
pub use view::invalid_view;

use crate::columns::{ColumnId, Columns};
use crate::logical::Logical;
use crate::nested::Nested;
use crate::optimize::{Effort, JoinHints, Optimizer};
use crate::rewrite::Rewriter;
use crate::{Action, Environment, Node, Plan, Settings, TableUse};

/// Plans one statement.
pub struct Binder<'a> {
    env: &'a dyn Environment,
    cx: &'a Context,
    parameter_types: &'a [DataType],
    settings: Settings,
    columns: Columns,
    tables: Vec<TableUse>,
    target: Option<privileges::Target>,
    nested: Nested,
    /// The queries around the one being bound, outermost first.
    enclosing: Vec<Enclosing>,
    /// Those in scope, innermost last.
    common_tables: Vec<CommonTable>,
    common_table_bindings: usize,
    nesting: Nesting,
    /// In an aggregate's arguments, which see all columns of an enclosing query's HAVING.
    in_aggregate: bool,
    join_hints: JoinHints,
    effort: Effort,
    views: Views,
    /// The stored tables that subqueries read, but not through derived tables, with their aliases.
    read_by_subqueries: Vec<(TableId, String)>,
    reusable: bool,
    /// The statement is known to hold `@name := value`.
    assigns_variables: bool,
    filters_by_variables: bool,
}

impl<'a> Binder<'a> {
    /// The parameters' values, in `cx`, only guide estimates. Their types shape the plan.
    pub fn new(env: &'a dyn Environment, cx: &'a Context, parameter_types: &'a [DataType]) -> Self {
        let (settings, columns) = (env.settings(), Columns::default());
        Self {
            env,
            cx,
            parameter_types,
            settings,
            columns,
            tables: Vec::new(),
            target: None,
            nested: Nested::default(),
            enclosing: Vec::new(),
            common_tables: Vec::new(),
            common_table_bindings: 0,
            nesting: Nesting::default(),
            in_aggregate: false,
            join_hints: JoinHints::default(),
            effort: Effort::default(),
            views: Views::default(),
            read_by_subqueries: Vec::new(),
            reusable: true,
            assigns_variables: false,
            filters_by_variables: false,
        }
    }

    /// Plans a query, INSERT, UPDATE or DELETE.
    pub fn plan(mut self, statement: &ast::Statement) -> Result<Plan> {
        let (warnings, knew_of_assignments) = (self.cx.warnings.count(), self.assigns_variables);
        self.authorize_write(statement)?;
        let action = match statement {
            ast::Statement::Query(query) => {
                self.outermost_query(query).map(|bound| self.answer(bound, query.into.is_empty()))
            }
            ast::Statement::Insert(insert) => self.insert(insert),
            ast::Statement::Update(update) => {
                self.with(update.with.as_ref(), |binder| binder.update(update))
            }
            ast::Statement::Delete(delete) => {
                self.with(delete.with.as_ref(), |binder| binder.delete(delete))
            }
            _ => Err(unsupported("a plan for this statement")),
        }?;
        // WHERE may have taken a variable for a constant before the assignment was seen.
        if self.filters_by_variables && self.assigns_variables && !knew_of_assignments {
            let again = Self::new(self.env, self.cx, self.parameter_types);
            return Self { assigns_variables: true, ..again }.plan(statement);
        }
        let (cx, mut plan) = (self.cx, self.finish(action));
        // A reused plan would not repeat the warnings.
        plan.reusable &= cx.warnings.count() == warnings;
        Ok(plan)
    }

    /// Plans the result of a SHOW statement: the rows of `table` that pass `filter`.
    pub fn plan_rows(
        mut self,
        table: Arc<SystemTable>,
        filter: Option<&ast::Expr>,
    ) -> Result<Plan> {
        let mut block = Block::default();
        let mut plan = self.system_table(table, String::new(), String::new(), &mut block);
        if let Some(filter) = filter {
            plan = plan.filter(self.expr(&mut block, Clause::Where, filter)?);
        }
        self.add_wildcard(&mut block, None)?;
        let action = self.answer(BoundQuery { plan, outputs: block.outputs() }, true);
        Ok(self.finish(action))
    }

    /// Evaluates an expression that reads no table. `None` if it has a subquery, and so needs a plan.
    pub fn evaluate(&mut self, expr: &ast::Expr) -> Result<Option<(Value, DataType)>> {
        let expr = self.expr(&mut Block::default(), Clause::Value, expr)?;
        if !self.nested.subqueries.is_empty() {
            return Ok(None);
        }
        Ok(Some((expr.eval_row(&[], self.cx)?, expr.data_type)))
    }

    /// The database that a name lies in: its own, else the current one.
    pub fn database_of<'n>(&self, name: &'n ast::TableName) -> Result<&'n str>
    where
        'a: 'n,
    {
        reckon_catalog::database_name(name.schema.as_deref(), self.env.database())
    }

    pub fn stored_table(&self, name: &ast::TableName) -> Result<Arc<Table>> {
        let (schema, database) = (self.env.schema(), self.database_of(name)?);
        let table = match self.views.open.is_empty() {
            true => schema.table(database, &name.name),
            false => schema.stored_table(database, &name.name),
        };
        table.cloned().ok_or_else(|| schema.missing_table(database, &name.name))
    }

    fn answer(&mut self, mut query: BoundQuery, for_client: bool) -> Action {
        // Both protocols send a DECIMAL as text, so one whose digits vary by row can be text already.
        let ids =
            self.adapt_outputs(&mut query, |_, expr| expr.decimal_text().filter(|_| for_client));
        let locks_late = self.locks_late(&query.plan);
        let mut source = self.optimize(query.plan, ids.into_iter());
        if locks_late {
            source = self.optimizer(0).held_back(source);
        }
        let columns = query.outputs.into_iter().map(|output| output.describe(&self.columns));
        Action::Query { source, columns: columns.collect() }
    }

    /// Whether a lock may be taken after the first rows are out. One that finds a row changed runs
    /// the statement again, and the client must have seen nothing by then.
    fn locks_late(&self, plan: &Logical) -> bool {
        let locks = |plan: &Logical| plan.any_node(&|node| matches!(node, Logical::Lock { .. }));
        let in_branch = |node: &Logical| node.inputs().len() > 1 && locks(node);
        self.tables.iter().any(|used| used.locks_rows || used.shares_rows)
            && (plan.any_node(&in_branch)
                || self.nested.subqueries.iter().any(|subquery| locks(&subquery.plan))
                || self.nested.common_tables.iter().any(|table| locks(&table.plan)))
    }

    /// The query's columns, with those replaced that its last step computes and `adapt` changes.
    fn adapt_outputs(
        &mut self,
        query: &mut BoundQuery,
        adapt: impl Fn(usize, &Expr) -> Option<Expr>,
    ) -> Vec<ColumnId> {
        let mut ids: Vec<ColumnId> = query.outputs.iter().map(|output| output.id).collect();
        let Logical::Compute { columns, .. } = &mut query.plan else { return ids };
        for (position, id) in ids.iter_mut().enumerate() {
            let computed = columns.iter().find(|(defined, _)| defined == id);
            if let Some(adapted) = computed.and_then(|(_, expr)| adapt(position, expr)) {
                *id = self.columns.add_computed(&adapted);
                columns.push((*id, adapted));
            }
        }
        ids
    }

    /// The physical plan that yields exactly `outputs`.
    fn optimize(&mut self, plan: Logical, outputs: impl Iterator<Item = ColumnId>) -> Node {
        self.optimize_with(plan, outputs, 0)
    }

    /// For a plan that runs with `further` parameters after the statement's.
    fn optimize_with(
        &mut self,
        plan: Logical,
        outputs: impl Iterator<Item = ColumnId>,
        further: usize,
    ) -> Node {
        let (columns, nested, parameters) =
            (&mut self.columns, &mut self.nested, self.parameter_types.len());
        let plan = Rewriter { columns, nested, parameters }.rewrite(plan);
        self.optimizer(further).plan_exactly(plan, &outputs.collect::<Vec<_>>())
    }

    fn optimizer(&mut self, further: usize) -> Optimizer<'_> {
        Optimizer {
            env: self.env,
            cx: self.cx,
            settings: &self.settings,
            columns: &mut self.columns,
            nested: &mut self.nested,
            join_hints: &mut self.join_hints,
            effort: &mut self.effort,
            statement_parameters: self.parameter_types.len(),
            parameters: self.parameter_types.len() + further,
        }
    }

    fn finish(mut self, action: Action) -> Plan {
        let subqueries = self.plan_subqueries().into();
        self.warn_of_unfollowed_hints();
        Plan {
            action,
            subqueries,
            common_tables: self
                .nested
                .common_tables
                .into_iter()
                .filter_map(|it| it.planned)
                .collect(),
            tables: self.tables,
            views: self.views.used,
            reusable: self.reusable && !self.effort.chose_by_values,
            row_by_row: self.filters_by_variables && self.assigns_variables,
            columns: self.columns,
        }
    }
}
