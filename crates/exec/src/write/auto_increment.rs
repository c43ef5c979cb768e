use std::sync::Arc;

use reckon_catalog::{Counter, Table, TableCounter};
use reckon_error::Result;
use reckon_types::{Column, ColumnBuilder, SqlMode};

use super::Written;
use crate::Execution;

/// A table's AUTO_INCREMENT column, for one statement.
pub(super) struct AutoIncrement {
    pub(super) position: usize,
    counter: Arc<Counter>,
    zero_generates: bool,
}

impl AutoIncrement {
    pub(super) fn of(table: &Table, run: &Execution) -> Result<Option<Self>> {
        let Some(position) = table.auto_increment_column() else { return Ok(None) };
        let counter = run.catalog.counter(table, TableCounter::AutoIncrement)?;
        let zero_generates = !run.cx.sql_mode.contains(SqlMode::NO_AUTO_VALUE_ON_ZERO);
        Ok(Some(Self { position, counter, zero_generates }))
    }

    /// Gives each NULL or zero the next number. A run of them gets consecutive ones.
    pub(super) fn fill(&self, given: &Column, written: &mut Written) -> Result<Column> {
        let given_id =
            |row| given.value(row).as_integer().filter(|id| *id != 0 || !self.zero_generates);
        let ids: Vec<Option<i128>> = (0..given.len()).map(given_id).collect();
        let mut filled = ColumnBuilder::of_class(given.class(), ids.len());
        for run in ids.chunk_by(|a, b| a.is_some() == b.is_some()) {
            if let Some(Some(last)) = run.last() {
                self.skip_past(run.iter().flatten().copied())?;
                run.iter().flatten().for_each(|id| filled.push_int(*id as i64));
                written.given_id = Some(*last as u64);
                continue;
            }
            // As in MySQL, a counter that has run out repeats its highest value, which is a duplicate.
            let first = self.counter.take(run.len() as u64)?;
            let id = |offset: u64| first.saturating_add(offset).min(self.counter.ceiling());
            (0..run.len() as u64).for_each(|offset| filled.push_int(id(offset) as i64));
            written.generated_id.get_or_insert(id(0));
        }
        Ok(filled.finish())
    }

    /// Later generated values will be above these.
    pub(super) fn skip_past(&self, ids: impl Iterator<Item = i128>) -> Result<()> {
        self.counter.skip_past(ids.max().unwrap_or(0).max(0) as u64)
    }
}
