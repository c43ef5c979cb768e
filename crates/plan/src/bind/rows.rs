//! Comparisons, where either side may be a row such as `(a, b)`, or a subquery.

use reckon_error::{Result, unsupported};
use reckon_expr::{CompareOp, Expr};
use reckon_sql::ast;

use super::binder::Binder;
use super::block::QueryBlock;
use super::clause::Clause;
use crate::errors;

/// Ordering rows nests one level for each column.
const MAX_ORDERED_COLUMNS: usize = 64;

impl Binder<'_> {
    pub(super) fn comparison(
        &mut self,
        block: &mut QueryBlock,
        clause: Clause,
        op: ast::CompareOp,
        left: &ast::Expr,
        right: &ast::Expr,
    ) -> Result<Expr> {
        let left = self.operand(block, clause, left)?;
        let right = self.operand(block, clause, right)?;
        left.compare(compare_op(op), right)
    }

    pub(super) fn in_list(
        &mut self,
        block: &mut QueryBlock,
        clause: Clause,
        needle: &ast::Expr,
        list: &[ast::Expr],
    ) -> Result<Expr> {
        let row = match self.operand(block, clause, needle)? {
            Operand::Value(needle) => {
                return Expr::in_list(needle, self.exprs(block, clause, list)?);
            }
            row => row,
        };
        let equals = |item| row.clone().compare(CompareOp::Eq, self.operand(block, clause, item)?);
        list.iter().map(equals).collect::<Result<_>>().map(Expr::or)
    }

    /// `left op ANY (query)`, or `ALL`, which holds unless the opposite holds for any row.
    pub(super) fn quantified(
        &mut self,
        block: &mut QueryBlock,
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
        let operands = match self.operand(block, clause, left)? {
            Operand::Value(only) => vec![only],
            Operand::Row(items) if op == CompareOp::Eq => {
                items.into_iter().map(Operand::into_value).collect::<Result<_>>()?
            }
            Operand::Row(_) => return Err(errors::operand_columns(1)),
        };
        let any = self.any_row(block, clause, (op, operands), query)?;
        Ok(if all { Expr::not(any) } else { any })
    }

    fn operand(
        &mut self,
        block: &mut QueryBlock,
        clause: Clause,
        side: &ast::Expr,
    ) -> Result<Operand> {
        let mut items: Vec<Operand> = match side {
            ast::Expr::Row(items) => {
                items.iter().map(|item| self.operand(block, clause, item)).collect::<Result<_>>()?
            }
            ast::Expr::Subquery(query) => {
                self.row_subquery(block, clause, query)?.into_iter().map(Operand::Value).collect()
            }
            single => return self.expr(block, clause, single).map(Operand::Value),
        };
        Ok(if items.len() == 1 { items.remove(0) } else { Operand::Row(items) })
    }
}

#[derive(Clone)]
enum Operand {
    Value(Expr),
    Row(Vec<Operand>),
}

impl Operand {
    fn into_value(self) -> Result<Expr> {
        if let Self::Value(value) = self { Ok(value) } else { Err(errors::operand_columns(1)) }
    }

    /// Rows of one shape compare as the lists of their values do.
    fn compare(self, op: CompareOp, other: Self) -> Result<Expr> {
        if let Self::Value(value) = self {
            return Expr::compare(op, value, other.into_value()?);
        }
        let mut sides = (Vec::new(), Vec::new());
        self.pair_up(other, &mut sides)?;
        compare(op, sides.0, sides.1)
    }

    fn pair_up(self, other: Self, sides: &mut (Vec<Expr>, Vec<Expr>)) -> Result<()> {
        match (self, other) {
            (Self::Value(value), other) => {
                sides.extend([(value, other.into_value()?)]);
                Ok(())
            }
            (Self::Row(items), Self::Row(others)) if items.len() == others.len() => items
                .into_iter()
                .zip(others)
                .try_for_each(|(item, other)| item.pair_up(other, sides)),
            (Self::Row(items), _) => Err(errors::operand_columns(items.len())),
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
    let first_left = left.remove(0);
    let first_right = right.remove(0);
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
