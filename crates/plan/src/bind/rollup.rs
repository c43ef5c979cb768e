//! WITH ROLLUP and GROUPING.
//!
//! Each row is repeated for every level, which is the number of keys that it keeps. Its other keys
//! become NULL, and the level is a further key, so one aggregation makes all the totals.

use reckon_error::Result;
use reckon_expr::{CompareOp, Expr, ExprKind};
use reckon_operators::{JoinKind, SortKey};
use reckon_sql::ast;
use reckon_types::{DataType, NumberFormat, Value};

use super::binder::Binder;
use super::block::QueryBlock;
use super::clause::Clause;
use crate::columns::{ColumnId, Origin};
use crate::errors;
use crate::logical::{JoinInput, Logical};

/// The result of GROUPING has a bit for each argument.
const MAX_GROUPING_ARGUMENTS: usize = 63;

/// The keys of an aggregation with ROLLUP.
pub(super) struct Rollup {
    /// The written keys as each level has them, then what depends only on the level.
    pub(super) keys: Vec<(ColumnId, Expr)>,
    /// Puts each total after the rows that it sums.
    pub(super) order: Vec<SortKey>,
}

impl Binder<'_> {
    /// GROUP BY is not bound yet, so a column stands in for the call.
    pub(super) fn grouping_call(
        &mut self,
        block: &mut QueryBlock,
        clause: Clause,
        args: &[ast::Expr],
    ) -> Result<Expr> {
        if !block.has_rollup || !clause.allows_aggregates() {
            return Err(errors::misplaced_aggregate());
        } else if !(1..=MAX_GROUPING_ARGUMENTS).contains(&args.len()) {
            return Err(errors::wrong_argument_count("GROUPING"));
        }
        let args = self.exprs(block, clause.of_arguments(), args)?;
        let known = block.groupings.iter().find(|(_, other)| *other == args).map(|(id, _)| *id);
        let id = known.unwrap_or_else(|| {
            block
                .groupings
                .push((self.columns.add(DataType::BIGINT, false, Origin::Computed), args));
            block.groupings[block.groupings.len() - 1].0
        });
        Ok(self.columns.reference(id))
    }

    /// Repeats the rows of `input`, and returns what to group them by.
    pub(super) fn rollup(
        &mut self,
        input: &mut Logical,
        block: &QueryBlock,
        group_by: &[Expr],
    ) -> Result<Rollup> {
        let number = |number: usize| Expr::literal(Value::Int(number as i64));
        let level = self.columns.add_computed(&number(0));
        let mut defines = vec![level];
        let mut levels: Vec<Vec<Expr>> =
            (0..=group_by.len()).map(|kept| vec![number(kept)]).collect();
        for (id, args) in &block.groupings {
            let position = |(arg, number): (&Expr, usize)| {
                group_by
                    .iter()
                    .position(|key| key == arg)
                    .ok_or_else(|| errors::not_a_group_key(number))
            };
            let positions: Vec<usize> =
                args.iter().zip(1..).map(position).collect::<Result<_>>()?;
            for (kept, values) in levels.iter_mut().enumerate() {
                values.push(number(
                    positions.iter().fold(0, |bits, at| bits << 1 | usize::from(*at >= kept)),
                ));
            }
            defines.push(*id);
        }

        let mut keys = Vec::new();
        let mut order = Vec::new();
        for (position, key) in group_by.iter().enumerate() {
            let is_dropped =
                Expr::compare(CompareOp::Le, self.columns.reference(level), number(position))?;
            let rolled = null_where(is_dropped.clone(), key);
            let id = self.columns.add_computed(&rolled);
            order.extend(
                [is_dropped, self.columns.reference(id)]
                    .map(|expr| SortKey { expr, descending: false }),
            );
            keys.push((id, rolled));
        }
        keys.extend(defines.iter().map(|id| (*id, self.columns.reference(*id))));
        let inputs = levels.into_iter().map(|values| (Logical::Dual, values)).collect();
        // As an outer join it is never the side that streams, so the rows keep their order.
        let levels = JoinInput::new(Logical::Union { inputs, defines }, JoinKind::Left, Vec::new());
        input.update(|input| input.join(levels));
        Ok(Rollup { keys, order })
    }
}

/// Unlike `IF`, it keeps the exact type of the key.
fn null_where(condition: Expr, key: &Expr) -> Expr {
    let branches = vec![(condition, Expr::constant(Value::Null, key.data_type.clone()))];
    let kind = ExprKind::Case { branches, otherwise: Box::new(key.clone()) };
    let format = NumberFormat { zerofill: false, ..key.format };
    Expr { kind, nullable: true, format, ..key.clone() }
}
