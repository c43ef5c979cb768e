//! Comparisons, where either side may be a row such as `(a, b)`, and the right side a subquery.

use reckon_error::{Result, unsupported};
use reckon_expr::{CompareOp, Expr};
use reckon_sql::ast;

use super::Binder;
use super::scope::{Block, Clause};
use super::subquery::Question;
use crate::errors;

/// Ordering rows nests one level for each column.
const MAX_ORDERED_COLUMNS: usize = 64;

impl Binder<'_> {
    pub(super) fn comparison(
        &mut self,
        block: &mut Block,
        clause: Clause,
        op: ast::CompareOp,
        left: &ast::Expr,
        right: &ast::Expr,
    ) -> Result<Expr> {
        if let (ast::Expr::Row(_), ast::Expr::Subquery(_))
        | (ast::Expr::Subquery(_), ast::Expr::Row(_)) = (left, right)
        {
            return Err(unsupported("comparing a row with a subquery"));
        }
        compare(
            compare_op(op),
            self.operands(block, clause, left)?,
            self.operands(block, clause, right)?,
        )
    }

    pub(super) fn in_list(
        &mut self,
        block: &mut Block,
        clause: Clause,
        needle: &ast::Expr,
        list: &[ast::Expr],
    ) -> Result<Expr> {
        let mut operands = self.operands(block, clause, needle)?;
        if operands.len() == 1 {
            return Expr::in_list(operands.remove(0), self.exprs(block, clause, list)?);
        }
        let equals =
            |item| compare(CompareOp::Eq, operands.clone(), self.operands(block, clause, item)?);
        list.iter().map(equals).collect::<Result<_>>().map(Expr::or)
    }

    /// `left op ANY (query)`, or `ALL`, which holds unless the opposite holds for any row.
    pub(super) fn quantified(
        &mut self,
        block: &mut Block,
        clause: Clause,
        (op, all): (ast::CompareOp, bool),
        left: &ast::Expr,
        query: &ast::Query,
    ) -> Result<Expr> {
        let op = match (compare_op(op), all) {
            (op, false) => op,
            (CompareOp::Eq, true) => CompareOp::Ne,
            (CompareOp::Ne, true) => CompareOp::Eq,
            (CompareOp::Lt, true) => CompareOp::Ge,
            (CompareOp::Le, true) => CompareOp::Gt,
            (CompareOp::Gt, true) => CompareOp::Le,
            (CompareOp::Ge, true) => CompareOp::Lt,
            (CompareOp::NullSafeEq, true) => return Err(unsupported("<=> ALL")),
        };
        let operands = self.operands(block, clause, left)?;
        if operands.len() > 1 && op != CompareOp::Eq {
            return Err(errors::operand_columns(1));
        }
        let any = self.subquery(block, clause, query, Question::Any(op, operands))?;
        Ok(if all { Expr::not(any) } else { any })
    }

    fn operands(
        &mut self,
        block: &mut Block,
        clause: Clause,
        side: &ast::Expr,
    ) -> Result<Vec<Expr>> {
        match side {
            ast::Expr::Row(items) if items.iter().any(|item| matches!(item, ast::Expr::Row(_))) => {
                Err(unsupported("nested rows"))
            }
            ast::Expr::Row(items) => self.exprs(block, clause, items),
            single => Ok(vec![self.expr(block, clause, single)?]),
        }
    }
}

/// Rows are equal if all their columns are, and are ordered by the first column that differs.
pub(super) fn compare(op: CompareOp, mut left: Vec<Expr>, mut right: Vec<Expr>) -> Result<Expr> {
    if left.len() != right.len() {
        return Err(errors::operand_columns(left.len()));
    }
    if left.len() == 1 {
        return Expr::compare(op, left.remove(0), right.remove(0));
    }
    let strict = match op {
        CompareOp::Lt | CompareOp::Le => CompareOp::Lt,
        CompareOp::Gt | CompareOp::Ge => CompareOp::Gt,
        _ => {
            let each =
                left.into_iter().zip(right).map(|(left, right)| Expr::compare(op, left, right));
            return each.collect::<Result<_>>().map(if op == CompareOp::Ne {
                Expr::or
            } else {
                Expr::and
            });
        }
    };
    if left.len() > MAX_ORDERED_COLUMNS {
        return Err(unsupported(format!(
            "ordering rows of more than {MAX_ORDERED_COLUMNS} columns"
        )));
    }
    let (first_left, first_right) = (left.remove(0), right.remove(0));
    let decides = Expr::compare(strict, first_left.clone(), first_right.clone())?;
    let ties = Expr::compare(CompareOp::Eq, first_left, first_right)?;
    Ok(Expr::or(vec![decides, Expr::and(vec![ties, compare(op, left, right)?])]))
}

fn compare_op(op: ast::CompareOp) -> CompareOp {
    match op {
        ast::CompareOp::Eq => CompareOp::Eq,
        ast::CompareOp::Ne => CompareOp::Ne,
        ast::CompareOp::Lt => CompareOp::Lt,
        ast::CompareOp::Le => CompareOp::Le,
        ast::CompareOp::Gt => CompareOp::Gt,
        ast::CompareOp::Ge => CompareOp::Ge,
        ast::CompareOp::NullSafeEq => CompareOp::NullSafeEq,
    }
}
