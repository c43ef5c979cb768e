//! A result that the client fetches a few rows at a time. As in MySQL, its statement has run to the
//! end by then, so an open cursor holds no lock and no snapshot.

use reckon_error::Result;
use reckon_types::{Batch, Charset, ResultColumn};

use crate::backend::HeldRows;
use crate::outbox::Outbox;
use crate::rows::{RowEncoder, RowFormat};

pub(crate) struct Cursor {
    pub(crate) columns: Vec<ResultColumn>,
    encoder: RowEncoder,
    held: Box<dyn HeldRows>,
    next_batch: usize,
    /// What is left of the batch before that.
    unsent: Option<Batch>,
}

impl Cursor {
    pub(crate) fn new(
        columns: &[ResultColumn],
        results: Option<Charset>,
        held: Box<dyn HeldRows>,
    ) -> Self {
        let encoder = RowEncoder::new(RowFormat::Binary, columns, results);
        Self { columns: columns.into(), encoder, held, next_batch: 0, unsent: None }
    }

    pub(crate) fn push(&mut self, batch: &Batch) -> Result<()> {
        self.encoder.check(batch)?;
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
