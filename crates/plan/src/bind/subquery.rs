//! Subqueries in expressions.
//!
//! Each gets a plan of its own. A name that it cannot resolve is looked up in the queries around it,
//! and becomes a further parameter of that plan, so an index serves it as it would serve a constant.

use reckon_error::{Result, unsupported};
use reckon_expr::{CompareOp, Expr};
use reckon_operators::{JoinKey, Limit};
use reckon_sql::ast;
use reckon_types::{DataType, Value};

use super::Binder;
use super::scope::{Block, Clause};
use crate::{Answer, Subquery, errors};

/// A query around the one being bound.
pub(super) struct Enclosing {
    block: Block,
    /// Where the subquery stands in it.
    clause: Clause,
    /// What the subquery reads from it, in the order of its further parameters.
    captured: Vec<Expr>,
    /// Something in the subquery may give another value each time.
    volatile: bool,
}

pub(super) enum Question {
    Scalar,
    Exists,
    /// Whether `operands op row` holds for any row.
    Any(CompareOp, Vec<Expr>),
}

impl Binder<'_> {
    pub(super) fn subquery(
        &mut self,
        block: &mut Block,
        clause: Clause,
        query: &ast::Query,
        question: Question,
    ) -> Result<Expr> {
        self.enclosing.push(Enclosing {
            block: std::mem::take(block),
            clause,
            captured: Vec::new(),
            volatile: false,
        });
        let bound = self.query(query);
        let Enclosing { block: around, captured: mut args, volatile, .. } =
            self.enclosing.pop().expect("pushed above");
        *block = around;
        let (bound, correlated) = (bound?, args.len());
        let mut ids: Vec<_> = bound.outputs.iter().map(|output| output.id).collect();
        let first_rows = |count: u64| {
            let number = |number| Expr::constant(Value::UInt(number), DataType::BIGINT_UNSIGNED);
            Some(Limit { offset: number(0), count: number(count) })
        };
        let (plan, answer, data_type, nullable) = match question {
            Question::Exists => {
                ids.clear();
                (bound.plan.limit(first_rows(1)), Answer::Exists, DataType::BIGINT, false)
            }
            Question::Scalar if ids.len() == 1 => (
                bound.plan.limit(first_rows(2)),
                Answer::Scalar,
                self.columns.data_type(ids[0]).clone(),
                true,
            ),
            Question::Any(op, operands) if ids.len() == operands.len() => {
                let columns = ids.iter().map(|id| self.columns.reference(*id)).collect();
                let answer = any(op, &operands, columns)?;
                args.extend(operands);
                (bound.plan, answer, DataType::BIGINT, true)
            }
            Question::Scalar => return Err(errors::operand_columns(1)),
            Question::Any(_, operands) => return Err(errors::operand_columns(operands.len())),
        };
        let source = self.optimize_with(plan, ids.into_iter(), correlated);
        self.subqueries.push(Subquery {
            source,
            answer,
            correlated,
            runs_once: correlated == 0 && !volatile,
        });
        Ok(Expr::subquery(self.subqueries.len() - 1, args, volatile, data_type, nullable))
    }

    /// The parameter that carries a column of an enclosing query into the one `depth` levels down.
    pub(super) fn outer_column(
        &mut self,
        depth: usize,
        name: &ast::ColumnName,
    ) -> Result<Option<Expr>> {
        let Some(level) = depth.checked_sub(1) else { return Ok(None) };
        let Enclosing { block, clause, .. } = &self.enclosing[level];
        let found = match self.own_column(block, *clause, name)? {
            Some(expr) => expr,
            None => match self.outer_column(level, name)? {
                Some(parameter) => parameter,
                None => return Ok(None),
            },
        };
        let captured = &mut self.enclosing[level].captured;
        let position = captured.iter().position(|known| *known == found).unwrap_or(captured.len());
        let parameter =
            Expr::parameter(self.parameter_types.len() + position, found.data_type.clone());
        let parameter = Expr { coercibility: found.coercibility, ..parameter };
        if position == captured.len() {
            captured.push(found);
        }
        Ok(Some(parameter))
    }

    /// Keeps the subqueries around `expr` from being run only once, unless it is deterministic.
    pub(super) fn note_volatility(&mut self, expr: Expr) -> Expr {
        if !self.enclosing.is_empty() && !expr.is_deterministic() {
            self.enclosing.iter_mut().for_each(|enclosing| enclosing.volatile = true);
        }
        expr
    }

    /// In MySQL such an aggregate belongs to the enclosing query.
    pub(super) fn refuse_outer_aggregate(&self, args: &[Expr]) -> Result<()> {
        fn reads_parameter_from(expr: &Expr, first: usize) -> bool {
            matches!(expr.kind, reckon_expr::ExprKind::Parameter(index) if index >= first)
                || expr.children().any(|child| reads_parameter_from(child, first))
        }
        let reads_outer =
            args.iter().any(|arg| reads_parameter_from(arg, self.parameter_types.len()));
        if reads_outer && !args.iter().any(|arg| crate::columns::reads_any(arg, |_| true)) {
            return Err(unsupported("an aggregate of only an enclosing query's columns"));
        }
        Ok(())
    }
}

/// The test reads the operands, then the subquery's columns.
fn any(op: CompareOp, operands: &[Expr], columns: Vec<Expr>) -> Result<Answer> {
    let at = |(position, like): (usize, &Expr)| Expr {
        coercibility: like.coercibility,
        ..Expr::column(position, like.data_type.clone(), true)
    };
    let left: Vec<Expr> = operands.iter().enumerate().map(at).collect();
    let test = super::rows::compare(op, left, (operands.len()..).zip(&columns).map(at).collect())?;
    let key = JoinKey::of(&test).map(|mut key| {
        key.right.map_columns(&mut |_| 0);
        Box::new(key)
    });
    Ok(Answer::Any {
        test: Box::new(test),
        key,
        operand_types: operands.iter().map(|operand| operand.data_type.clone()).collect(),
    })
}
