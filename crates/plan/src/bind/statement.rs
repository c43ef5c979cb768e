//! Whole statements.

use std::sync::Arc;

use reckon_catalog::SystemTable;
use reckon_error::{Result, unsupported};
use reckon_expr::Expr;
use reckon_sql::ast;
use reckon_types::{DataType, Value};

use super::binder::Binder;
use super::block::QueryBlock;
use super::clause::Clause;
use super::output::BoundQuery;
use crate::bound::{BoundRows, BoundStatement};
use crate::columns::ColumnId;
use crate::hints::Hints;
use crate::logical::Logical;
use crate::plan::Action;

impl Binder<'_> {
    /// Binds a query, INSERT, UPDATE or DELETE. Also gives the hints that are written in it.
    pub fn bind(mut self, statement: &ast::Statement) -> Result<(BoundStatement, Hints)> {
        let warnings = self.cx.warnings.count();
        let knew_of_assignments = self.variables.assigns;
        self.authorize_write(statement)?;
        self.implied_lock = self.lock_implied_by(statement);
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
        if self.variables.filters_by_assigned() && !knew_of_assignments {
            let mut again = Self::new(self.env, self.cx, self.parameter_types);
            again.variables.assigns = true;
            return again.bind(statement);
        }
        // A reused plan would not repeat the warnings.
        self.dependencies.on_this_execution |= self.cx.warnings.count() != warnings;
        Ok(self.finish(action))
    }

    /// Binds the result of a SHOW statement: the rows of `table` that pass `filter`.
    pub fn bind_rows(
        mut self,
        table: Arc<SystemTable>,
        filter: Option<&ast::Expr>,
    ) -> Result<(BoundStatement, Hints)> {
        let mut block = QueryBlock::default();
        let mut plan = self.system_table(table, String::new(), String::new(), &mut block);
        if let Some(filter) = filter {
            plan = plan.filter(self.expr(&mut block, Clause::Where, filter)?);
        }
        block.add_wildcard(None)?;
        let action = self.answer(BoundQuery { plan, outputs: block.outputs() }, true);
        Ok(self.finish(action))
    }

    /// Evaluates an expression that reads no table. `None` if it has a subquery, and so needs a plan.
    pub fn evaluate(&mut self, expr: &ast::Expr) -> Result<Option<(Value, DataType)>> {
        let expr = self.expr(&mut QueryBlock::default(), Clause::Value, expr)?;
        if !self.nested.subqueries.is_empty() {
            return Ok(None);
        }
        Ok(Some((expr.eval_row(&[], self.cx)?, expr.data_type)))
    }

    fn answer(&mut self, mut query: BoundQuery, for_client: bool) -> Action<BoundRows> {
        // Both protocols send a DECIMAL as text, so one whose digits vary by row can be text already.
        let ids =
            self.adapt_outputs(&mut query, |_, expr| expr.decimal_text().filter(|_| for_client));
        let source = BoundRows::new(query.plan, ids, &self.columns);
        let columns = query.outputs.into_iter().map(|output| output.describe(&self.columns));
        Action::Query { source, columns: columns.collect() }
    }

    /// The query's columns, with those replaced that its last step computes and `adapt` changes.
    pub(super) fn adapt_outputs(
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

    fn finish(self, action: Action<BoundRows>) -> (BoundStatement, Hints) {
        let statement = BoundStatement {
            action,
            columns: self.columns,
            nested: self.nested,
            dependencies: self.dependencies,
            blocks: self.hinting.blocks,
            directives: self.hinting.directives,
            settings: self.settings,
            parameters: self.parameter_types.len(),
            row_by_row: self.variables.filters_by_assigned(),
        };
        (statement, self.hinting.hints)
    }
}
