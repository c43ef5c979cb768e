//! The rows whose keys came after a hash table had to stop growing.
//!
//! They are sorted by key, so that each key can be finished before the next begins. Each row
//! carries its number in the input, by which the results are put back in order of first sight.

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::{Batch, Column};

use super::groups::NO_GROUP;
use crate::keys::KeyColumns;
use crate::sort::{Keyed, Sorter};

#[derive(Default)]
pub(super) struct Overflow {
    by_key: Sorter,
    rows: u64,
    last_key: Vec<u8>,
    results: Sorter,
}

/// Some of the rows, in order of key and then of arrival.
pub(super) struct Sorted {
    pub(super) rows: Batch,
    pub(super) numbers: Vec<u64>,
    /// The rows that are the first with their key.
    pub(super) firsts: Vec<u32>,
}

impl Overflow {
    /// Takes the rows of `batch` that have no group.
    pub(super) fn push(
        &mut self,
        batch: &Batch,
        keys: &KeyColumns,
        groups: &[u32],
        cx: &Context,
    ) -> Result<()> {
        let rows: Vec<u32> = (0..)
            .zip(groups)
            .filter(|(_, group)| **group == NO_GROUP)
            .map(|(row, _)| row)
            .collect();
        let numbers = self.rows..self.rows + rows.len() as u64;
        self.rows = numbers.end;
        let mut columns = batch.take(&rows).into_columns();
        columns.push(Column::UInt(numbers.collect()));
        let numbered = Batch::new(columns, rows.len());
        self.by_key.push(Keyed::new(numbered, |at, out| keys.write(rows[at] as usize, out)), cx)
    }

    pub(super) fn pop_sorted(&mut self, cx: &Context) -> Result<Option<Sorted>> {
        let Some(keyed) = self.by_key.pop(cx.batch_rows, cx)? else { return Ok(None) };
        let (keys, rows) = (keyed.keys(), keyed.len());
        let previous = |row: usize| row.checked_sub(1).map_or(&*self.last_key, |at| keys.value(at));
        let firsts = (0..rows).filter(|&row| keys.value(row) != previous(row));
        let firsts = firsts.map(|row| row as u32).collect();
        keys.value(rows - 1).clone_into(&mut self.last_key);
        let mut columns = keyed.into_rows().into_columns();
        let Some(Column::UInt(numbers)) = columns.pop() else {
            unreachable!("the numbers were pushed last")
        };
        Ok(Some(Sorted {
            rows: Batch::new(columns, rows),
            numbers: numbers.values().to_vec(),
            firsts,
        }))
    }

    /// Each result comes with the number of its key's first row.
    pub(super) fn push_results(
        &mut self,
        results: Batch,
        mut number: impl FnMut(usize) -> u64,
        cx: &Context,
    ) -> Result<()> {
        self.results.push(Keyed::new(results, |row, out| out.extend(number(row).to_be_bytes())), cx)
    }

    pub(super) fn pop_results(&mut self, cx: &Context) -> Result<Option<Batch>> {
        Ok(self.results.pop(cx.batch_rows, cx)?.map(Keyed::into_rows))
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.by_key.held_bytes() + self.results.held_bytes()
    }

    pub(super) fn spilled_bytes(&self) -> u64 {
        self.by_key.spilled_bytes() + self.results.spilled_bytes()
    }
}
