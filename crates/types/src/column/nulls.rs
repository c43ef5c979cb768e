//! Which rows of a column in the making are NULL. A row that is not costs only a count.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

#[derive(Default)]
pub(super) struct Nulls {
    pub(super) rows: usize,
    /// A bit for each row, up to the last NULL.
    bits: Vec<u64>,
}

impl Nulls {
    #[inline]
    pub(super) fn push_value(&mut self) {
        self.rows += 1;
    }

    #[inline]
    pub(super) fn push_null(&mut self) {
        self.set(self.rows);
        self.rows += 1;
    }

    pub(super) fn extend(&mut self, rows: usize, nulls: Option<NullBuffer>) {
        if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
            (!nulls.inner()).set_indices().for_each(|row| self.set(self.rows + row));
        }
        self.rows += rows;
    }

    pub(super) fn finish(self) -> Option<NullBuffer> {
        let Self { rows, mut bits } = Some(self).filter(|it| !it.bits.is_empty())?;
        bits.resize(rows.div_ceil(64), 0);
        bits.iter_mut().for_each(|word| *word = (!*word).to_le());
        Some(NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(bits), 0, rows)))
    }

    #[inline]
    fn set(&mut self, row: usize) {
        if row / 64 >= self.bits.len() {
            self.grow_to(row);
        }
        self.bits[row / 64] |= 1 << (row % 64);
    }

    #[cold]
    fn grow_to(&mut self, row: usize) {
        self.bits.resize(row / 64 + 1, 0);
    }
}
