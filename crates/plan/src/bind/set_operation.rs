//! UNION, INTERSECT, EXCEPT and VALUES.

use reckon_error::{Result, unsupported};
use reckon_expr::{CompareOp, Expr, common_type};
use reckon_operators::{AggregateCall, Aggregation, Phase, Step};
use reckon_sql::ast::{self, QueryBody, SetOp};
use reckon_types::Value;

use super::Binder;
use super::query::BoundQuery;
use super::scope::{Block, Clause, Output};
use crate::columns::{ColumnId, Origin};
use crate::errors;
use crate::logical::Logical;

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        op: SetOp,
        all: bool,
        mut left: &QueryBody,
        right: &QueryBody,
    ) -> Result<BoundQuery> {
        if all && op != SetOp::Union {
            return Err(unsupported("INTERSECT ALL and EXCEPT ALL"));
        }
        // A chain of unions is one, unless an earlier part removes duplicates and this does not.
        let mut bodies = vec![right];
        while let (
            SetOp::Union,
            QueryBody::SetOperation { op: SetOp::Union, all: earlier, left: before, right },
        ) = (op, left)
            && (*earlier || !all)
        {
            bodies.push(right);
            left = before;
        }
        bodies.push(left);
        let branches =
            bodies.into_iter().rev().map(|body| self.query_body(body)).collect::<Result<_>>()?;
        let mut union = self.union(branches)?;
        if !all {
            union.plan = self.without_duplicates(union.plan, &union.outputs, op)?;
        }
        Ok(union)
    }

    pub(super) fn values(&mut self, rows: &[Vec<ast::Expr>]) -> Result<BoundQuery> {
        let mut branches = Vec::with_capacity(rows.len());
        for (row, number) in rows.iter().zip(1..) {
            if row.len() != rows[0].len() || row.is_empty() {
                return Err(errors::value_count(number));
            }
            let exprs = self.exprs(&mut Block::default(), Clause::Value, row)?;
            let computed: Vec<_> =
                exprs.into_iter().map(|expr| (self.columns.add_computed(&expr), expr)).collect();
            let output = |(position, (id, _)): (usize, &(ColumnId, Expr))| {
                Output::unattached(*id, format!("column_{position}"))
            };
            let outputs = computed.iter().enumerate().map(output).collect();
            branches.push(BoundQuery { plan: Logical::Dual.compute(computed), outputs });
        }
        self.union(branches)
    }

    /// All rows of the branches, in their columns' common types and under the first one's names.
    fn union(&mut self, branches: Vec<BoundQuery>) -> Result<BoundQuery> {
        let width = branches[0].outputs.len();
        if branches.iter().any(|branch| branch.outputs.len() != width) {
            return Err(errors::branch_columns());
        }
        let (mut outputs, mut converted) = (Vec::new(), vec![Vec::new(); branches.len()]);
        for position in 0..width {
            let column: Vec<Expr> = branches
                .iter()
                .map(|branch| self.columns.reference(branch.outputs[position].id))
                .collect();
            let data_type = common_type(&column.iter().collect::<Vec<_>>())?;
            let id = self.columns.add(
                data_type.clone(),
                column.iter().any(|expr| expr.nullable),
                Origin::Computed,
            );
            outputs.push(Output::unattached(id, branches[0].outputs[position].name.clone()));
            converted
                .iter_mut()
                .zip(column)
                .for_each(|(exprs, expr)| exprs.push(Expr::convert(expr, &data_type)));
        }
        let inputs = branches.into_iter().map(|branch| branch.plan).zip(converted).collect();
        Ok(BoundQuery {
            plan: Logical::Union {
                inputs,
                defines: outputs.iter().map(|output| output.id).collect(),
            },
            outputs,
        })
    }

    /// Groups equal rows. For INTERSECT and EXCEPT, each row is marked with its side, and a group is
    /// kept by the least and the greatest of its marks.
    fn without_duplicates(
        &mut self,
        mut union: Logical,
        outputs: &[Output],
        op: SetOp,
    ) -> Result<Logical> {
        let mut defines: Vec<ColumnId> = outputs.iter().map(|output| output.id).collect();
        let group_by = defines.iter().map(|id| self.columns.reference(*id)).collect();
        let (mut calls, mut filter) = (Vec::new(), None);
        if let (SetOp::Intersect | SetOp::Except, Logical::Union { inputs, defines: columns }) =
            (op, &mut union)
        {
            let mark = |side: i64| Expr::literal(Value::Int(side));
            inputs.iter_mut().zip(0..).for_each(|((_, exprs), side)| exprs.push(mark(side)));
            let side = self.columns.add_computed(&mark(0));
            columns.push(side);
            let mut extreme = |name| -> Result<Expr> {
                let call = AggregateCall::new(
                    name,
                    vec![self.columns.reference(side)],
                    false,
                    &self.settings.expressions,
                )?;
                defines.push(self.columns.add(call.data_type().clone(), true, Origin::Computed));
                calls.push(call);
                Ok(self.columns.reference(defines[defines.len() - 1]))
            };
            filter = Some(match op {
                SetOp::Intersect => Expr::compare(CompareOp::Lt, extreme("MIN")?, extreme("MAX")?)?,
                _ => Expr::compare(CompareOp::Eq, extreme("MAX")?, mark(0))?,
            });
        }
        let grouped = union.step(
            Step::Aggregate(Aggregation { group_by, calls, phase: Phase::Complete }),
            defines,
        );
        Ok(filter.into_iter().fold(grouped, Logical::filter))
    }
}
