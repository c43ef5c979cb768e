use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::{BatchFile, SpillBlock};

/// A list of batches that can be read any number of times. It moves to disk when memory is short.
#[derive(Default)]
pub struct Spool {
    file: Option<BatchFile>,
    /// The first batches.
    spilled: Vec<SpillBlock>,
    /// The rest.
    held: Vec<Batch>,
    held_bytes: usize,
}

impl Spool {
    pub fn push(&mut self, batch: Batch, cx: &Context) -> Result<()> {
        self.held_bytes += batch.heap_bytes();
        self.held.push(batch);
        // Asking for as much again leaves room for the operators that read from here.
        if cx.must_spill(self.held_bytes, self.held_bytes) {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(BatchFile::create(cx)?),
            };
            self.held_bytes = 0;
            for batch in self.held.drain(..) {
                self.spilled.push(file.append(&batch)?);
            }
        }
        Ok(())
    }

    /// The batch that was pushed at this position, or `None` past the last.
    pub fn get(&self, position: usize) -> Result<Option<Batch>> {
        match (&self.file, self.spilled.get(position)) {
            (Some(file), Some(block)) => file.read(*block).map(Some),
            _ => Ok(self.held.get(position - self.spilled.len()).cloned()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spilled.is_empty() && self.held.is_empty()
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes + size_of_val(&self.spilled[..])
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.file.as_ref().map_or(0, BatchFile::bytes)
    }
}
