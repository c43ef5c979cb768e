//! From a bound statement to its plan.

use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::Limit;

use super::hints::ResolvedHints;
use super::{Optimizer, SearchState};
use crate::bound::{BoundRows, BoundStatement};
use crate::columns::ColumnId;
use crate::errors;
use crate::hints::Hints;
use crate::logical::Logical;
use crate::physical::{Answer, Node, Operation, Subquery};
use crate::plan::Plan;
use crate::rewrite::Rewriter;
use crate::statistics::Statistics;

/// Chooses how to run a statement. The parameters' values, in `cx`, only guide estimates. A hint that
/// cannot be followed leaves a warning there.
pub fn optimize(
    mut bound: BoundStatement,
    hints: &Hints,
    statistics: &dyn Statistics,
    cx: &Context,
) -> Result<Plan> {
    let warnings = cx.warnings.count();
    let mut optimizer = Optimizer {
        statistics,
        cx,
        settings: &bound.settings,
        columns: &mut bound.columns,
        nested: &mut bound.nested,
        hints: ResolvedHints::new(bound.directives, hints, &bound.blocks, cx),
        search: SearchState::default(),
        statement_parameters: bound.parameters,
        parameters: bound.parameters,
    };
    let action = bound.action.map_source(|rows| optimizer.source(rows))?;
    let subqueries = optimizer.subqueries().into();
    optimizer.hints.warn_of_unfollowed(cx);

    let reusable = !bound.dependencies.on_this_execution
        && !optimizer.search.chose_by_values
        // A reused plan would not repeat the warnings.
        && cx.warnings.count() == warnings;
    let common_tables = bound.nested.common_tables.into_iter().filter_map(|it| it.planned);
    Ok(Plan {
        action,
        subqueries,
        common_tables: common_tables.collect(),
        tables: bound.dependencies.tables,
        views: bound.dependencies.views,
        reusable,
        row_by_row: bound.row_by_row,
        columns: bound.columns,
    })
}

impl Optimizer<'_> {
    fn source(&mut self, rows: BoundRows) -> Result<Node> {
        let bound_later = rows.end_of_columns..self.columns.next_id();
        let source = self.rewrite_and_plan(rows.plan, &rows.outputs, 0);
        self.columns.number_last(bound_later);
        if rows.needs_key && scans_whole_table(&source) {
            return Err(errors::unsafe_update());
        }
        Ok(source)
    }

    /// From the outside in, since planning one may turn those inside it into joins.
    fn subqueries(&mut self) -> Vec<Option<Subquery>> {
        let ids = 0..self.nested.subqueries.len();
        let mut planned: Vec<_> = ids.rev().map(|id| self.subquery(id)).collect();
        planned.reverse();
        planned
    }

    /// `None` if it has become a join.
    fn subquery(&mut self, id: usize) -> Option<Subquery> {
        let bound = &mut self.nested.subqueries[id];
        if std::mem::replace(&mut bound.is_joined, true) && !bound.is_still_called {
            return None;
        }
        let enough = match bound.answer {
            Answer::Exists => Some(Limit::new(0, 1)),
            Answer::Scalar => Some(Limit::new(0, 2)),
            Answer::Any(_) => None,
        };
        let plan = std::mem::take(&mut bound.plan).limit(enough);
        let outputs = bound.outputs.clone();
        let correlated = bound.correlated;
        Some(Subquery {
            answer: bound.answer.clone(),
            correlated,
            volatile: bound.volatile,
            source: self.rewrite_and_plan(plan, &outputs, correlated),
        })
    }

    /// The plan that yields exactly `outputs`. It runs with `further` parameters after the
    /// statement's.
    pub(super) fn rewrite_and_plan(
        &mut self,
        plan: Logical,
        outputs: &[ColumnId],
        further: usize,
    ) -> Node {
        let parameters = self.statement_parameters;
        let plan =
            Rewriter { columns: self.columns, nested: self.nested, parameters }.rewrite(plan);
        self.with_parameters(parameters + further, |this| this.plan_exactly(plan, outputs))
    }
}

fn scans_whole_table(node: &Node) -> bool {
    match &node.operation {
        Operation::Read(reader) => reader.access.is_full(),
        Operation::LookUp(look_up) => look_up.index.access.is_full(),
        Operation::Lock(read) => read.access.is_full(),
        _ => node.inputs().into_iter().any(scans_whole_table),
    }
}
