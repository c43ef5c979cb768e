//! What a statement must remember of each row that it has written.

use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_spill::Spilling;
use reckon_store::{Direction, KeyRange};

use crate::buffer::WriteBuffer;
use crate::merge::Merge;

/// An ordered map that spills as a transaction's writes do, and is never committed. Its keys must be
/// ones that a store would take.
pub struct ScratchMap {
    entries: WriteBuffer,
    spilling: Option<Spilling>,
    ledger: Arc<Ledger>,
}

impl ScratchMap {
    pub fn new(spilling: Option<Spilling>, ledger: &Arc<Ledger>) -> Self {
        Self { entries: WriteBuffer::default(), spilling, ledger: ledger.clone() }
    }

    pub fn contains(&self, key: &[u8]) -> Result<bool> {
        self.entries.has_written(key)
    }

    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.entries.statement.put(key, value);
        self.spilling.map_or(Ok(()), |spilling| self.entries.spill_if_due(spilling, &self.ledger))
    }

    /// In the order of their keys.
    pub fn values_in(&mut self, range: &KeyRange) -> Result<Vec<Vec<u8>>> {
        // Otherwise each call would sort all entries again.
        self.entries.commit_statement();
        let layers = self.entries.layers();
        let batches = layers.batches.iter().map(Arc::as_ref);
        let mut merge = Merge::new(&layers.files, batches, range, Direction::Forward)?;
        let mut values = Vec::new();
        while let Some((_, value)) = merge.current()? {
            values.extend(value.map(Vec::from));
            merge.advance()?;
        }
        Ok(values)
    }
}
