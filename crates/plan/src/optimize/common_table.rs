use std::sync::Arc;

use super::{Optimizer, position};
use crate::columns::ColumnId;
use crate::logical::Logical;
use crate::nested::BoundCommonTable;
use crate::{CommonTable, Node, Operation, Recursion};

/// The rows that one round of a recursion is taken to add, and the number of rounds.
pub(super) const GUESSED_ROUND_ROWS: f64 = 10.0;
const GUESSED_ROUNDS: f64 = 10.0;

impl Optimizer<'_> {
    /// One of several uses. `columns` are this use's ids for the table's columns.
    pub(super) fn common_table(
        &mut self,
        id: usize,
        columns: &[ColumnId],
        needed: &[ColumnId],
    ) -> Node {
        let table = self.nested.common_tables[id].planned.clone().unwrap_or_else(|| {
            let BoundCommonTable { plan, outputs, .. } = &self.nested.common_tables[id];
            let source = self.rewrite_and_plan(plan.clone(), &outputs.clone(), 0);
            let table = Arc::new(CommonTable { source, parameters: self.statement_parameters });
            self.nested.common_tables[id].planned.insert(table).clone()
        });
        let stage = self.stage(table.source.stage.estimated_rows, needed.to_vec());
        let columns = needed.iter().map(|id| position(columns, *id)).collect();
        Node { stage, operation: Operation::Common { table, columns } }
    }

    pub(super) fn recursion(
        &mut self,
        parts: Vec<(Logical, Vec<ColumnId>)>,
        defines: Vec<ColumnId>,
        distinct: bool,
    ) -> Node {
        let plan_part = |(plan, outputs): (Logical, Vec<ColumnId>)| {
            let types = outputs.iter().map(|id| self.columns.data_type(*id).clone()).collect();
            (self.plan_exactly(plan, &outputs), types)
        };
        let parts: Vec<(Node, _)> = parts.into_iter().map(plan_part).collect();
        let each_round: f64 = parts.iter().map(|(part, _)| part.stage.estimated_rows).sum();
        let column = |id: &ColumnId| (self.columns.name(*id), self.columns.data_type(*id).clone());
        let columns = defines.iter().map(column).collect();
        let max_rounds = self.settings.max_recursion_rounds;
        let recursion = Arc::new(Recursion { parts, columns, distinct, max_rounds });
        Node {
            stage: self.stage(each_round * GUESSED_ROUNDS, defines),
            operation: Operation::Recursion(recursion),
        }
    }
}
