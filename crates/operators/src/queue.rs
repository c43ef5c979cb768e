use std::collections::VecDeque;

use reckon_types::Batch;

/// Batches that wait to be returned, first in, first out.
#[derive(Default)]
pub(crate) struct BatchQueue {
    batches: VecDeque<Batch>,
    /// The rows of the first batch that have left already.
    taken_rows: usize,
    bytes: usize,
}

impl BatchQueue {
    pub(crate) fn new(mut batches: Vec<Batch>) -> Self {
        batches.retain(|batch| !batch.is_empty());
        let bytes = batches.iter().map(Batch::heap_bytes).sum();
        Self { batches: batches.into(), taken_rows: 0, bytes }
    }

    pub(crate) fn push(&mut self, batch: Batch) {
        if !batch.is_empty() {
            self.bytes += batch.heap_bytes();
            self.batches.push_back(batch);
        }
    }

    /// The first batch, or its next `max_rows`.
    pub(crate) fn pop(&mut self, max_rows: usize) -> Option<Batch> {
        let first = self.batches.front()?;
        let start = self.taken_rows;
        let left = first.len() - self.taken_rows;
        if left > max_rows {
            self.taken_rows += max_rows;
            return Some(first.slice(start, max_rows));
        }
        let first = self.batches.pop_front()?;
        self.taken_rows = 0;
        self.bytes -= first.heap_bytes();
        Some(if start == 0 { first } else { first.slice(start, left) })
    }

    /// The next `max_rows`, joined from as many batches as it takes.
    pub(crate) fn pop_full(&mut self, max_rows: usize) -> Option<Batch> {
        let mut pieces = vec![self.pop(max_rows)?];
        let mut room = max_rows - pieces[0].len();
        while room > 0
            && let Some(piece) = self.pop(room)
        {
            room -= piece.len();
            pieces.push(piece);
        }
        Some(Batch::concat(&pieces))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.bytes + self.batches.capacity() * size_of::<Batch>()
    }
}
