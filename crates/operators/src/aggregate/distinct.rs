use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::Aggregation;
use super::groups::Groups;
use crate::Operator;
use crate::keys::KeyColumns;
use crate::step::Part;

/// Returns each key as soon as it first appears, so that a limit above can stop the input.
pub(crate) struct Distinct {
    input: Box<dyn Operator>,
    plan: Part<Aggregation>,
    groups: Groups,
}

impl Distinct {
    pub(crate) fn new(input: Box<dyn Operator>, plan: Part<Aggregation>) -> Self {
        Self { input, plan, groups: Groups::default() }
    }
}

impl Operator for Distinct {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while let Some(batch) = self.input.next(cx)? {
            let keys = KeyColumns::eval_unordered(&self.plan.group_by, &batch, cx)?;
            self.groups.assign(&keys, batch.len(), cx)?;
            if !self.groups.first_rows().is_empty() {
                return Ok(Some(keys.take(self.groups.first_rows())));
            }
        }
        self.groups = Groups::default();
        Ok(None)
    }

    fn held_bytes(&self) -> usize {
        self.groups.held_bytes()
    }
}
