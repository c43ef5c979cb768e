use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::{Batch, Column, ColumnBuilder};

use crate::Operator;
use crate::step::Part;

/// Computes a column for each expression.
pub(crate) struct Project {
    input: Box<dyn Operator>,
    exprs: Part<Vec<Expr>>,
    assigns_variables: bool,
}

impl Project {
    pub(crate) fn new(input: Box<dyn Operator>, exprs: Part<Vec<Expr>>) -> Self {
        Self { input, assigns_variables: exprs.iter().any(Expr::assigns_variables), exprs }
    }
}

impl Operator for Project {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let Some(batch) = self.input.next(cx)? else { return Ok(None) };
        let columns = if self.assigns_variables {
            eval_row_by_row(&self.exprs, &batch, cx)?
        } else {
            eval_all(self.exprs.iter(), &batch, cx)?
        };
        Ok(Some(Batch::new(columns, batch.len())))
    }
}

pub(crate) fn eval_all<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    batch: &Batch,
    cx: &Context,
) -> Result<Vec<Column>> {
    exprs.into_iter().map(|expr| expr.eval(batch, cx)).collect()
}

/// In `SELECT @x, @x := a`, each row reads what the row before it assigned.
fn eval_row_by_row(exprs: &[Expr], batch: &Batch, cx: &Context) -> Result<Vec<Column>> {
    let mut builders: Vec<_> =
        exprs.iter().map(|expr| ColumnBuilder::new(&expr.data_type, batch.len())).collect();
    for row in 0..batch.len() {
        cx.check()?;
        let row = batch.row(row);
        for (expr, builder) in exprs.iter().zip(&mut builders) {
            builder.push(&expr.eval_row(&row, cx)?);
        }
    }
    Ok(builders.into_iter().map(ColumnBuilder::finish).collect())
}
