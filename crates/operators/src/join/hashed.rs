//! The right side of a hash join. With no keys every row is a partner, which is a cross join.

use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::spilled::{Keys, SpilledTable, Spiller};
use super::table::JoinTable;
use super::{JoinKey, Partners, Wanted};
use crate::Operator;

/// Reads all of its input when the first left row arrives.
pub struct HashedRows {
    input: Option<Box<dyn Operator>>,
    keys: Arc<[JoinKey]>,
    /// Empty once the rows have spilled.
    table: JoinTable,
    spilled: Option<Box<SpilledTable>>,
    /// For each left row, its next partner in `table`.
    cursors: Vec<Option<u32>>,
    left_row: usize,
}

impl HashedRows {
    pub fn new(input: Box<dyn Operator>, keys: Arc<[JoinKey]>) -> Self {
        let table = JoinTable::default();
        Self { input: Some(input), keys, table, spilled: None, cursors: Vec::new(), left_row: 0 }
    }

    fn read(&mut self, input: &mut dyn Operator, cx: &Context) -> Result<()> {
        while let Some(batch) = input.next(cx)? {
            self.table.push(batch, &self.keys, cx)?;
            if cx.must_stop_growing(self.table.held_bytes()) {
                return self.spill(input, cx);
            }
        }
        self.table.finish(cx)
    }

    fn spill(&mut self, rest: &mut dyn Operator, cx: &Context) -> Result<()> {
        let mut spiller = Spiller::default();
        std::mem::take(&mut self.table).drain(|batch, keys| spiller.push(&batch, &keys, cx))?;
        while let Some(batch) = rest.next(cx)? {
            spiller.push(&batch, &Keys::of(&self.keys, |key| &key.right, &batch, cx)?, cx)?;
        }
        self.spilled = Some(Box::new(spiller.finish(cx)?));
        Ok(())
    }
}

impl Partners for HashedRows {
    fn prepare(&mut self, cx: &Context) -> Result<()> {
        self.input.take().map_or(Ok(()), |mut input| self.read(&mut *input, cx))
    }

    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()> {
        self.prepare(cx)?;
        if let Some(spilled) = &mut self.spilled {
            spilled.start(Keys::of(&self.keys, |key| &key.left, left, cx)?);
            return Ok(());
        }
        self.cursors.clear();
        self.left_row = 0;
        let find = |key: Option<&[u8]>| {
            self.cursors.push(key.and_then(|key| self.table.first_with(key)));
        };
        JoinKey::for_each_row(&self.keys, |key| &key.left, left, cx, find)
    }

    fn next_pairs(&mut self, wanted: Wanted, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.next_pairs(wanted, cx);
        }
        let mut left_rows = Vec::new();
        let mut right_rows = Vec::new();
        let max_rows = wanted.max_rows.min(self.table.rows_in_a_batch(cx));
        while left_rows.len() < max_rows
            && let Some(cursor) = self.cursors.get_mut(self.left_row)
        {
            let Some(partner) = *cursor else {
                self.left_row += 1;
                continue;
            };
            left_rows.push(self.left_row as u32);
            right_rows.push(partner);
            *cursor = if wanted.first_only { None } else { self.table.after(partner) };
        }
        Ok((!left_rows.is_empty()).then(|| (left_rows, self.table.take(&right_rows))))
    }

    fn skip_to(&mut self, left_row: usize) {
        self.left_row = self.left_row.max(left_row);
        self.spilled.iter_mut().for_each(|spilled| spilled.skip_to(left_row));
    }

    fn has_none_for_any_row(&self) -> bool {
        let is_empty =
            self.spilled.as_deref().map_or(self.table.is_empty(), SpilledTable::is_empty);
        self.input.is_none() && is_empty
    }

    fn held_bytes(&self) -> usize {
        self.table.held_bytes() + self.spilled.as_deref().map_or(0, SpilledTable::held_bytes)
    }

    fn spilled_bytes(&self) -> u64 {
        self.spilled.as_deref().map_or(0, SpilledTable::spilled_bytes)
    }
}
