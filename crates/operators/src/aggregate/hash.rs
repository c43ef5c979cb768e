use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::Aggregation;
use super::calls::Calls;
use super::groups::Groups;
use crate::Operator;
use crate::keys::KeyColumns;
use crate::queue::BatchQueue;
use crate::step::Part;

/// Reads its whole input, and returns a row for each group.
pub(crate) struct HashAggregate {
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    plan: Part<Aggregation>,
    table: Table,
}

/// All that grows with the input.
#[derive(Default)]
struct Table {
    groups: Groups,
    /// Each group's key as it was first spelled, which its bytes under a collation do not tell.
    keys: BatchQueue,
    calls: Calls,
    returned_groups: usize,
}

impl HashAggregate {
    pub(crate) fn new(input: Box<dyn Operator>, plan: Part<Aggregation>) -> Self {
        let table = Table { calls: Calls::new(&plan), ..Table::default() };
        Self { input: Some(input), plan, table }
    }
}

impl Table {
    fn add(&mut self, plan: &Aggregation, batch: &Batch, cx: &Context) -> Result<()> {
        let keys = KeyColumns::eval_unordered(&plan.group_by, batch, cx)?;
        self.groups.assign(&keys, batch.len(), cx)?;
        if !self.groups.first_rows().is_empty() {
            self.keys.push(keys.take(self.groups.first_rows()));
            self.calls.resize(self.groups.len());
        }
        self.calls.add(plan, batch, Some(self.groups.of_rows()), cx)
    }

    fn pop(&mut self, plan: &Aggregation, cx: &Context) -> Result<Option<Batch>> {
        cx.check()?;
        let Some(keys) = self.keys.pop_full(cx.batch_rows) else {
            *self = Self::default();
            return Ok(None);
        };
        let groups = self.returned_groups..self.returned_groups + keys.len();
        self.returned_groups = groups.end;
        let mut columns = keys.into_columns();
        self.calls.write(plan, groups.clone(), &mut columns, cx)?;
        Ok(Some(Batch::new(columns, groups.len())))
    }
}

impl Operator for HashAggregate {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        if let Some(mut input) = self.input.take() {
            while let Some(batch) = input.next(cx)? {
                self.table.add(&self.plan, &batch, cx)?;
            }
        }
        self.table.pop(&self.plan, cx)
    }

    fn held_bytes(&self) -> usize {
        let Table { groups, keys, calls, .. } = &self.table;
        groups.held_bytes() + keys.held_bytes() + calls.held_bytes()
    }
}
