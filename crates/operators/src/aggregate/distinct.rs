use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::Aggregation;
use super::first_rows::FirstRows;
use crate::Operator;
use crate::keys::KeyColumns;
use crate::step::StepField;

/// Returns each key as soon as it first appears, so that a limit above can stop the input.
pub(crate) struct Distinct {
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    plan: StepField<Aggregation>,
    first_rows: FirstRows,
}

impl Distinct {
    pub(crate) fn new(input: Box<dyn Operator>, plan: StepField<Aggregation>) -> Self {
        Self { input: Some(input), plan, first_rows: FirstRows::default() }
    }
}

impl Operator for Distinct {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while let Some(input) = &mut self.input
            && let Some(batch) = input.next(cx)?
        {
            let keys = KeyColumns::eval_unordered(&self.plan.group_by, &batch, cx)?;
            let new = self.first_rows.add(&Batch::new(keys.columns(), batch.len()), &keys, cx)?;
            if !new.is_empty() {
                return Ok(Some(new));
            }
        }
        self.input = None;
        self.first_rows.pop(cx)
    }

    fn held_bytes(&self) -> usize {
        self.first_rows.held_bytes()
    }

    fn spilled_bytes(&self) -> u64 {
        self.first_rows.spilled_bytes()
    }
}
