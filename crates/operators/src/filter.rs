use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::Batch;

use crate::Operator;
use crate::step::StepField;

/// Keeps rows whose predicate is TRUE. NULL drops the row, as FALSE does.
pub(crate) struct Filter {
    pub(crate) input: Box<dyn Operator>,
    pub(crate) predicate: StepField<Expr>,
}

impl Operator for Filter {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while let Some(batch) = self.input.next(cx)? {
            cx.check()?;
            let kept = batch.filter(&self.predicate.true_rows(&batch, cx)?);
            if !kept.is_empty() {
                return Ok(Some(kept));
            }
        }
        Ok(None)
    }
}
