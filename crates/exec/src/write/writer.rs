//! Keeps a table's rows and index entries in step, in the transaction's write buffer.
//!
//! A key that must be unique is locked before it is checked, written or deleted. Of two transactions
//! that want the same one, the second therefore waits and then sees what the first did.

use hashbrown::HashSet;
use reckon_catalog::{Encoder, Index, KeyPart, Table, TableCounter};
use reckon_error::{Error, Result};
use reckon_store::Entries;
use reckon_txn::{LockMode, LockWait};
use reckon_types::{Batch, DataType};

use crate::Execution;

/// Its batches have the table's columns, as they are stored.
pub(super) struct Writer<'a> {
    run: &'a Execution,
    table: &'a Table,
    encoder: Encoder<'a>,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(run: &'a Execution, table: &'a Table) -> Self {
        Self { run, table, encoder: Encoder::new(table), key: Vec::new(), value: Vec::new() }
    }

    pub(super) fn insert(&mut self, rows: &Batch) -> Result<()> {
        let records = self.encode_rows(rows)?;
        // The first row that repeats a key, and that key's index.
        let mut duplicate: Option<(usize, Option<&Index>)> = None;
        if !self.table.primary_key.is_empty() {
            let keys: Vec<&[u8]> = records.iter().map(|(key, _)| key).collect();
            duplicate = self.claim(&keys)?.map(|row| (row, None));
            self.run.catch_up(self.table, &keys)?;
        }
        let mut entries = Entries::new();
        for index in &self.table.indexes {
            let (first, mut distinct) = (entries.len(), Vec::new());
            for (row, (row_key, _)) in records.iter().enumerate() {
                if self.encoder.index_key(index, rows, row, row_key, &mut self.key) {
                    distinct.push(row);
                }
                self.encoder.index_value(index, rows, row, row_key, &mut self.value);
                entries.push(&self.key, &self.value);
            }
            let keys: Vec<&[u8]> = distinct.iter().map(|row| entries.get(first + row).0).collect();
            let taken = self.claim(&keys)?.map(|position| (distinct[position], Some(index)));
            duplicate = duplicate.into_iter().chain(taken).min_by_key(|(row, _)| *row);
        }
        if let Some((row, index)) = duplicate {
            return Err(self.duplicate(rows, row, index));
        }
        let mut transaction = self.run.transaction.lock();
        records.iter().chain(entries.iter()).for_each(|(key, value)| transaction.put(key, value));
        Ok(())
    }

    /// Rows change one at a time, as in MySQL: `SET id = id + 1` meets the next row's key. `touched`
    /// are the columns that may differ.
    pub(super) fn update(
        &mut self,
        old: &Batch,
        new: &Batch,
        row: usize,
        old_key: &[u8],
        touched: &[usize],
    ) -> Result<()> {
        let mut new_key = old_key.to_vec();
        if self.table.primary_key.iter().any(|part| touched.contains(&part.column)) {
            self.encoder.row_key(new, row, &mut new_key);
        }
        self.run.catch_up(self.table, &[old_key])?;
        if new_key != old_key {
            self.run.transaction.lock().delete(old_key);
            self.claim(&[&new_key])?.map_or(Ok(()), |_| Err(self.duplicate(new, row, None)))?;
            self.run.catch_up(self.table, &[&new_key])?;
        }
        self.encoder.row_value(new, row, &mut self.value);
        self.run.transaction.lock().put(&new_key, &self.value);

        let mut old_entry = Vec::new();
        for index in &self.table.indexes {
            if !self.table.columns_in(index).any(|position| touched.contains(&position)) {
                continue;
            }
            let was_distinct = self.encoder.index_key(index, old, row, old_key, &mut old_entry);
            let distinct = self.encoder.index_key(index, new, row, &new_key, &mut self.key);
            if old_entry != self.key {
                self.delete_entry(&old_entry, was_distinct)?;
                if distinct && self.claim(&[&self.key])?.is_some() {
                    return Err(self.duplicate(new, row, Some(index)));
                }
            }
            self.encoder.index_value(index, new, row, &new_key, &mut self.value);
            self.run.transaction.lock().put(&self.key, &self.value);
        }
        Ok(())
    }

    /// The rows are locked already.
    pub(super) fn delete<'k>(
        &mut self,
        rows: &Batch,
        keys: impl Iterator<Item = &'k [u8]>,
    ) -> Result<()> {
        let keys: Vec<&[u8]> = keys.collect();
        self.run.catch_up(self.table, &keys)?;
        for (row, row_key) in keys.into_iter().enumerate() {
            for index in &self.table.indexes {
                let distinct = self.encoder.index_key(index, rows, row, row_key, &mut self.key);
                self.delete_entry(&self.key, distinct)?;
            }
            self.run.transaction.lock().delete(row_key);
        }
        Ok(())
    }

    fn encode_rows(&mut self, rows: &Batch) -> Result<Entries> {
        // A hidden row id is new, and nobody else knows it, so it needs neither lock nor check.
        let first_row_id = match self.table.primary_key.is_empty() {
            true => Some(
                self.run
                    .catalog
                    .counter(self.table, TableCounter::RowId)?
                    .take(rows.len() as u64)?,
            ),
            false => None,
        };
        let mut records = Entries::new();
        for row in 0..rows.len() {
            match first_row_id {
                Some(first) => self.encoder.hidden_row_key(first + row as u64, &mut self.key),
                None => self.encoder.row_key(rows, row, &mut self.key),
            }
            self.encoder.row_value(rows, row, &mut self.value);
            records.push(&self.key, &self.value);
        }
        Ok(records)
    }

    fn delete_entry(&self, key: &[u8], distinct: bool) -> Result<()> {
        if distinct {
            self.lock(&[key])?;
        }
        self.run.transaction.lock().delete(key);
        Ok(())
    }

    /// Locks the keys, and returns the position of the first that exists or repeats.
    fn claim(&self, keys: &[&[u8]]) -> Result<Option<usize>> {
        if keys.is_empty() {
            return Ok(None);
        }
        self.lock(keys)?;
        let mut existing = Entries::new();
        self.run.transaction.lock().read_current(keys, &mut existing)?;
        if existing.is_empty() && keys.is_sorted_by(|a, b| a < b) {
            return Ok(None);
        }
        let mut taken: HashSet<&[u8]> = existing.iter().map(|(key, _)| key).collect();
        Ok(keys.iter().position(|key| !taken.insert(key)))
    }

    fn lock(&self, keys: &[&[u8]]) -> Result<()> {
        let wait =
            LockWait { timeout: self.run.tuning.lock_wait_timeout, ledger: &self.run.cx.ledger };
        self.run.transaction.lock().lock(keys, LockMode::Exclusive, &wait)
    }

    fn duplicate(&self, rows: &Batch, row: usize, index: Option<&Index>) -> Error {
        let seen = |part: &KeyPart| match (
            rows.column(part.column).value(row),
            &self.table.columns[part.column].data_type,
        ) {
            (stored, DataType::Timestamp { .. }) => stored.from_utc(&self.run.cx.time_zone),
            (value, _) => value,
        };
        let values: Vec<_> = self.table.key_parts(index).iter().map(seen).collect();
        self.table.duplicate_error(index, &values)
    }
}
