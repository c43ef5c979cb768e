use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::Aggregation;
use super::calls::Calls;
use crate::Operator;
use crate::step::StepField;

/// Aggregates its whole input into one row.
pub(crate) struct TotalAggregate {
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    plan: StepField<Aggregation>,
    calls: Calls,
}

impl TotalAggregate {
    pub(crate) fn new(input: Box<dyn Operator>, plan: StepField<Aggregation>) -> Self {
        Self { input: Some(input), calls: Calls::new(&plan), plan }
    }
}

impl Operator for TotalAggregate {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        let Some(mut input) = self.input.take() else {
            self.calls = Calls::default();
            return Ok(None);
        };
        let plan = &*self.plan;
        self.calls.resize(1);
        while let Some(batch) = input.next(cx)? {
            cx.check()?;
            self.calls.add(plan, &batch, None, cx)?;
        }
        let mut columns = Vec::with_capacity(plan.calls.len());
        self.calls.write(plan, 0..1, &mut columns, cx)?;
        Ok(Some(Batch::new(columns, 1)))
    }

    fn held_bytes(&self) -> usize {
        self.calls.held_bytes()
    }

    fn spilled_bytes(&self) -> u64 {
        self.calls.spilled_bytes()
    }
}
