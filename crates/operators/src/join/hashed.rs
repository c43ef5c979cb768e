//! The right side of a hash join. With no keys every row is a partner, which is a cross join.

use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::Context;
use reckon_types::Batch;

use super::table::JoinTable;
use super::{JoinKey, Partners};
use crate::Operator;

/// Reads all of its input when the first left row arrives.
pub struct HashedRows {
    input: Option<Box<dyn Operator>>,
    keys: Arc<[JoinKey]>,
    table: JoinTable,
    /// For each left row, its next partner.
    cursors: Vec<Option<u32>>,
    left_row: usize,
}

impl HashedRows {
    pub fn new(input: Box<dyn Operator>, keys: Arc<[JoinKey]>) -> Self {
        let table = JoinTable::default();
        Self { input: Some(input), keys, table, cursors: Vec::new(), left_row: 0 }
    }
}

impl Partners for HashedRows {
    fn start(&mut self, left: &Batch, cx: &Context) -> Result<()> {
        if let Some(mut input) = self.input.take() {
            self.table = JoinTable::read(&mut *input, &self.keys, cx)?;
        }
        self.cursors.clear();
        self.left_row = 0;
        let find = |key: Option<&[u8]>| {
            self.cursors.push(key.and_then(|key| self.table.first_with(key)));
        };
        JoinKey::for_each_row(&self.keys, |key| &key.left, left, cx, find)
    }

    fn next_pairs(&mut self, first_only: bool, cx: &Context) -> Result<Option<(Vec<u32>, Batch)>> {
        let (mut left_rows, mut right_rows) = (Vec::new(), Vec::new());
        while left_rows.len() < cx.batch_rows
            && let Some(cursor) = self.cursors.get_mut(self.left_row)
        {
            let Some(partner) = *cursor else {
                self.left_row += 1;
                continue;
            };
            left_rows.push(self.left_row as u32);
            right_rows.push(partner);
            *cursor = if first_only { None } else { self.table.after(partner) };
        }
        Ok((!left_rows.is_empty()).then(|| (left_rows, self.table.take(&right_rows))))
    }

    fn skip_to(&mut self, left_row: usize) {
        self.left_row = self.left_row.max(left_row);
    }

    fn has_none_for_any_row(&self) -> bool {
        self.input.is_none() && self.table.is_empty()
    }

    fn held_bytes(&self) -> usize {
        self.table.held_bytes()
    }
}
