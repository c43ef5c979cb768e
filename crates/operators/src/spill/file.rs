use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use reckon_error::{Result, internal};
use reckon_expr::{Context, Spilling};
use reckon_meter::Ledger;
use reckon_types::Batch;

use super::cell_bytes;
use crate::errors;

/// Where one batch lies in its file.
#[derive(Clone, Copy)]
pub(crate) struct SpillBlock {
    offset: u64,
    bytes: usize,
}

/// Batches in a file that has no name, so that it is gone when it is dropped or the process dies.
pub(crate) struct SpillFile {
    file: File,
    bytes: u64,
    spilling: Spilling,
    ledger: Arc<Ledger>,
}

impl SpillFile {
    pub(crate) fn create(cx: &Context) -> Result<Self> {
        let spilling = cx.spilling.ok_or_else(|| internal("spilling is off"))?;
        let file = tempfile::tempfile_in(spilling.dir)
            .map_err(|error| errors::cannot_spill(spilling.dir.display(), error))?;
        Ok(Self { file, bytes: 0, spilling, ledger: cx.ledger.clone() })
    }

    pub(crate) fn append(&mut self, batch: &Batch) -> Result<SpillBlock> {
        self.ledger.check()?;
        let mut encoded = Vec::with_capacity(cell_bytes(batch));
        reckon_types::encode_batch(batch, &mut encoded);
        let block = SpillBlock { offset: self.bytes, bytes: encoded.len() };
        // Counted first, so that statements that race cannot pass the limit together.
        self.bytes += block.bytes as u64;
        self.ledger.add_disk_bytes(block.bytes as i64);
        if Ledger::server().disk_bytes() > self.spilling.limit_bytes {
            return Err(errors::spill_limit(self.spilling.limit_bytes));
        }
        self.file.write_all_at(&encoded, block.offset).map_err(|error| self.failure(error))?;
        Ok(block)
    }

    pub(crate) fn read(&self, block: SpillBlock) -> Result<Batch> {
        self.ledger.check()?;
        let mut encoded = vec![0; block.bytes];
        self.file.read_exact_at(&mut encoded, block.offset).map_err(|error| self.failure(error))?;
        reckon_types::decode_batch(&encoded)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    fn failure(&self, error: std::io::Error) -> reckon_error::Error {
        errors::cannot_spill(self.spilling.dir.display(), error)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.ledger.add_disk_bytes(-(self.bytes as i64));
    }
}
