use std::sync::Arc;

use reckon_copr::{Keys, PushedPlan, Scan, ScanOptions, Scope};
use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::{Operator, Step};
use reckon_store::Direction;
use reckon_types::Batch;

use crate::Execution;

const MOST_CHILDREN: usize = 63;

/// Reads ranges of rows or index entries through the coprocessor, in the order of their keys.
pub(crate) struct Reader(Scan);

impl Reader {
    pub(crate) fn new(run: &Execution, plan: &reckon_plan::Reader) -> Result<Self> {
        let mut ranges = run.ranges(&plan.access, &plan.table.prefix_of(plan.index))?;
        if plan.pushed.direction == Direction::Backward {
            ranges.reverse();
        }
        // A partial aggregate over several small regions leaves less to merge, and needs no order.
        let aggregates = plan.pushed.steps.iter().any(|step| matches!(**step, Step::Aggregate(_)));
        let children = if aggregates { run.tuning.store_batch_size.min(MOST_CHILDREN) } else { 0 };
        let mut scan = run.scan(plan, children)?;
        scan.push(Keys::Ranges(ranges));
        Ok(Self(scan))
    }
}

impl Operator for Reader {
    fn next(&mut self, _: &Context) -> Result<Option<Batch>> {
        self.0.next_in_group()
    }

    fn held_bytes(&self) -> usize {
        self.0.buffered_bytes()
    }
}

impl Execution {
    /// A scan with no keys yet, whose requests carry up to `children` further tasks.
    pub(super) fn scan(&self, plan: &reckon_plan::Reader, children: usize) -> Result<Scan> {
        let snapshot = self.view_of(&plan.table, plan.index)?;
        let concurrency = self.tuning.scan_concurrency;
        let keys_wanted = self.rows_within(plan.keys_wanted.as_ref())?;
        let options = ScanOptions { concurrency, children, keys_wanted };
        let scope =
            Arc::new(Scope { storage: plan.table.storage(), snapshot, cx: self.cx.clone() });
        let stats = self.stats.scan(plan.stages[0].id);
        let uses_column_cache = self.tuning.uses_column_cache;
        let pushed = PushedPlan { uses_column_cache, ..plan.pushed.clone() };
        Ok(Scan::new((*self.coprocessor).clone(), scope, Arc::new(pushed), options, stats))
    }
}
