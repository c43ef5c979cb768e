use std::ops::Range;
use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_operators::{Limit, Operator};
use reckon_types::Batch;

use crate::Execution;
use crate::run_state::Shared;

/// A limit that reads on to the end of its input, to count it for `FOUND_ROWS()`.
pub(crate) struct CountingLimit {
    input: Box<dyn Operator>,
    kept: Range<u64>,
    seen: u64,
    shared: Arc<Shared>,
}

impl CountingLimit {
    pub(crate) fn new(run: &Execution, limit: &Limit, input: Box<dyn Operator>) -> Result<Self> {
        let (offset, count) = limit.resolve(&run.cx)?;
        let kept = offset..offset.saturating_add(count);
        Ok(Self { input, kept, seen: 0, shared: run.state.shared.clone() })
    }
}

impl Operator for CountingLimit {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        while let Some(batch) = self.input.next(cx)? {
            let first = self.seen;
            self.seen += batch.len() as u64;
            let start = self.kept.start.max(first);
            let end = self.kept.end.min(self.seen);
            if start < end {
                return Ok(Some(batch.slice((start - first) as usize, (end - start) as usize)));
            }
        }
        self.shared.found_rows.get_or_init(|| self.seen);
        Ok(None)
    }
}
