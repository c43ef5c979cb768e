use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use crate::Operator;
use crate::queue::BatchQueue;

/// An operator over ready batches. It drops the empty ones and cuts up the large ones.
pub struct ReadyBatches(BatchQueue);

impl ReadyBatches {
    pub fn new(batches: Vec<Batch>) -> Self {
        Self(BatchQueue::new(batches))
    }
}

impl Operator for ReadyBatches {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        Ok(self.0.pop(cx.batch_rows))
    }

    fn held_bytes(&self) -> usize {
        self.0.held_bytes()
    }
}
