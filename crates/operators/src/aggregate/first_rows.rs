use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::groups::Groups;
use super::overflow::{Overflow, Sorted};
use crate::keys::KeyColumns;

/// Picks the first row with each key, in order of arrival.
#[derive(Default)]
pub(super) struct FirstRows {
    groups: Groups,
    overflow: Option<Box<Overflow>>,
}

impl FirstRows {
    /// The rows of `batch` that are already known to be first. Others may be held back.
    pub(super) fn add(&mut self, batch: &Batch, keys: &KeyColumns, cx: &Context) -> Result<Batch> {
        self.groups.assign(keys, batch.len(), cx)?;
        match &mut self.overflow {
            Some(overflow) => overflow.push(batch, keys, self.groups.of_rows(), cx)?,
            None if cx.must_stop_growing(self.groups.held_bytes()) => {
                self.groups.freeze();
                self.overflow = Some(Box::default());
            }
            None => {}
        }
        Ok(batch.take(self.groups.first_rows()))
    }

    /// After the last `add`: the first rows that were held back.
    pub(super) fn pop(&mut self, cx: &Context) -> Result<Option<Batch>> {
        self.groups = Groups::default();
        let Some(overflow) = &mut self.overflow else { return Ok(None) };
        while let Some(Sorted { rows, numbers, firsts }) = overflow.pop_sorted(cx)? {
            overflow.push_results(rows.take(&firsts), |at| numbers[firsts[at] as usize], cx)?;
        }
        overflow.pop_results(cx)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.groups.held_bytes() + self.overflow.as_deref().map_or(0, Overflow::held_bytes)
    }

    pub(super) fn spilled_bytes(&self) -> u64 {
        self.overflow.as_deref().map_or(0, Overflow::spilled_bytes)
    }
}
