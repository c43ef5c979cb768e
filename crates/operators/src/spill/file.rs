use std::sync::Arc;

use reckon_error::{Result, internal};
use reckon_expr::Context;
use reckon_meter::Ledger;
use reckon_spill::SpillFile;
use reckon_types::Batch;

use super::cell_bytes;

/// Where one batch lies in its file.
#[derive(Clone, Copy)]
pub(crate) struct SpillBlock {
    offset: u64,
    bytes: usize,
}

/// Batches in a [`SpillFile`].
pub(crate) struct BatchFile {
    file: SpillFile,
    ledger: Arc<Ledger>,
}

impl BatchFile {
    pub(crate) fn create(cx: &Context) -> Result<Self> {
        let spilling = cx.spilling.ok_or_else(|| internal("spilling is off"))?;
        Ok(Self { file: SpillFile::create(spilling, &cx.ledger)?, ledger: cx.ledger.clone() })
    }

    pub(crate) fn append(&mut self, batch: &Batch) -> Result<SpillBlock> {
        self.ledger.check()?;
        let mut encoded = Vec::with_capacity(cell_bytes(batch));
        reckon_types::encode_batch(batch, &mut encoded);
        Ok(SpillBlock { offset: self.file.append(&encoded)?, bytes: encoded.len() })
    }

    pub(crate) fn read(&self, block: SpillBlock) -> Result<Batch> {
        self.ledger.check()?;
        let mut encoded = vec![0; block.bytes];
        self.file.read(block.offset, &mut encoded)?;
        reckon_types::decode_batch(&encoded)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.file.bytes()
    }
}
