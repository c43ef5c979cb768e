//! A result that the client fetches a few rows at a time. As in MySQL, its statement has run to the
//! end by then, so an open cursor holds no lock and no snapshot.

use reckon_error::Result;
use reckon_meter::Reservation;
use reckon_types::{Batch, Charset, Column, ResultColumn};

use crate::backend::HeldRows;
use crate::outbox::Outbox;
use crate::rows::{RowEncoder, RowFormat};

/// What the description of a column takes, with its names.
const COLUMN_BYTES: usize = 1024;
/// What it takes to find a batch again.
const BATCH_ENTRY_BYTES: usize = 64;

pub(crate) struct Cursor {
    pub(crate) columns: Vec<ResultColumn>,
    encoder: RowEncoder,
    held: Box<dyn HeldRows>,
    next_batch: usize,
    /// What is left of the batch before that.
    unsent: Option<Batch>,
    /// `memory` has room for any batch to become `unsent`, so that no fetch fails for lack of it.
    largest_batch_bytes: usize,
    memory: Reservation,
}

impl Cursor {
    pub(crate) fn new(
        columns: &[ResultColumn],
        results: Option<Charset>,
        held: Box<dyn HeldRows>,
        mut memory: Reservation,
    ) -> Result<Self> {
        memory.try_resize((columns.len() * COLUMN_BYTES) as u64)?;
        Ok(Self {
            columns: columns.into(),
            encoder: RowEncoder::new(RowFormat::Binary, columns, results),
            held,
            next_batch: 0,
            unsent: None,
            largest_batch_bytes: 0,
            memory,
        })
    }

    pub(crate) fn push(&mut self, batch: &Batch) -> Result<()> {
        self.encoder.check(batch)?;
        let batch_bytes: usize = batch.columns().iter().map(Column::cell_bytes).sum();
        let growth = batch_bytes.saturating_sub(self.largest_batch_bytes);
        self.memory.try_resize(self.memory.bytes() + (growth + BATCH_ENTRY_BYTES) as u64)?;
        self.largest_batch_bytes += growth;
        self.held.push(batch)
    }

    /// Returns whether it had as many rows.
    pub(crate) fn send(&mut self, mut rows: usize, outbox: &mut Outbox) -> Result<bool> {
        while rows > 0 {
            if self.unsent.is_none() {
                self.unsent = self.held.get(self.next_batch)?;
                self.next_batch += 1;
            }
            let Some(batch) = self.unsent.take() else { return Ok(false) };
            let sent = rows.min(batch.len());
            (0..sent)
                .try_for_each(|row| outbox.packet(|out| self.encoder.put(out, &batch, row)))?;
            self.unsent = (sent < batch.len()).then(|| batch.slice(sent, batch.len() - sent));
            rows -= sent;
        }
        Ok(true)
    }
}
