//! `ORDER BY`, with and without a limit.

mod key;
mod keyed;
mod pairs;
mod runs;
mod sorter;
mod top_n;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use crate::Operator;
use crate::step::StepField;
pub use key::SortKey;
pub(crate) use keyed::Keyed;
pub use pairs::PairSorter;
pub(crate) use sorter::Sorter;
pub(crate) use top_n::TopN;

/// Reads its whole input, and returns it in order.
pub(crate) struct Sort {
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    keys: StepField<Vec<SortKey>>,
    sorter: Sorter,
}

impl Sort {
    pub(crate) fn new(input: Box<dyn Operator>, keys: StepField<Vec<SortKey>>) -> Self {
        Self { input: Some(input), keys, sorter: Sorter::default() }
    }
}

impl Operator for Sort {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        if let Some(mut input) = self.input.take() {
            while let Some(batch) = input.next(cx)? {
                self.sorter.push(Keyed::in_order(batch, &self.keys, cx)?, cx)?;
            }
        }
        Ok(self.sorter.pop(cx.batch_rows, cx)?.map(Keyed::into_rows))
    }

    fn held_bytes(&self) -> usize {
        self.sorter.held_bytes()
    }

    fn spilled_bytes(&self) -> u64 {
        self.sorter.spilled_bytes()
    }
}
