//! Keeps a table's rows and index entries in step, in the transaction's write buffer.
//!
//! A key that must be unique is locked before it is checked, written or deleted. Of two transactions
//! that want the same one, the second therefore waits and then sees what the first did.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use hashbrown::HashSet;
use reckon_catalog::{Decoder, Encoder, KeyPart, KeyRef, Table, TableCounter};
use reckon_error::{Error, Result};
use reckon_store::Entries;
use reckon_txn::LockMode;
use reckon_types::{Batch, DataType};

use super::{Changes, row_key};
use crate::Execution;
use crate::read::row_keys;

pub(super) struct TableWriter<'a> {
    pub(super) run: &'a Execution,
    pub(super) table: &'a Table,
    pub(super) encoder: Encoder<'a>,
    pub(super) decoder: OnceCell<Decoder>,
    pub(super) changes: Changes,
    /// The keys that foreign keys search, and what the statement has added to them, with the rows' keys.
    watched: Vec<KeyRef>,
    pub(super) added: BTreeMap<Vec<u8>, Vec<u8>>,
    mark: Option<Mark>,
}

/// A state to return to.
struct Mark {
    changes: Changes,
    /// Each key written since, with the value that it had.
    overwritten: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// The records of new rows, and their entries for one index after another.
pub(super) struct Encoded {
    records: Entries,
    entries: Entries,
}

/// The first row that repeats a key, and that key.
type Duplicate = Option<(usize, KeyRef)>;

impl<'a> TableWriter<'a> {
    pub(super) fn new(run: &'a Execution, table: &'a Table) -> Self {
        let (decoder, changes, watched, added) = Default::default();
        Self {
            run,
            table,
            encoder: Encoder::new(table),
            decoder,
            changes,
            watched,
            added,
            mark: None,
        }
    }

    pub(super) fn watch(&mut self, key: KeyRef) {
        self.watched.push(key);
    }

    /// Locks the unique keys of new rows.
    pub(super) fn claim_rows(&self, rows: &Batch) -> Result<(Encoded, Duplicate)> {
        let (records, mut entries) = (self.encode_rows(rows)?, Entries::new());
        let mut duplicate: Duplicate = None;
        if !self.table.primary_key.is_empty() {
            let keys: Vec<&[u8]> = records.iter().map(|(key, _)| key).collect();
            duplicate = self.claim(&keys)?.map(|row| (row, KeyRef::Primary));
        }
        let (mut key, mut value) = (Vec::new(), Vec::new());
        for (at, index) in self.table.indexes.iter().enumerate() {
            let (first, mut distinct) = (entries.len(), Vec::new());
            for (row, (row_key, _)) in records.iter().enumerate() {
                if self.encoder.index_key(index, rows, row, row_key, &mut key) {
                    distinct.push(row);
                }
                self.encoder.index_value(index, rows, row, row_key, &mut value);
                entries.push(&key, &value);
            }
            let keys: Vec<&[u8]> = distinct.iter().map(|row| entries.get(first + row).0).collect();
            let taken = self.claim(&keys)?.map(|position| (distinct[position], KeyRef::Index(at)));
            duplicate = duplicate.into_iter().chain(taken).min();
        }
        Ok((Encoded { records, entries }, duplicate))
    }

    /// It cannot fail halfway, so it leaves nothing for a mark to take back.
    pub(super) fn insert(&mut self, Encoded { records, entries }: &Encoded) -> Result<()> {
        if !self.table.primary_key.is_empty() {
            self.run.catch_up(self.table, &Vec::from_iter(records.iter().map(|(key, _)| key)))?;
        }
        let mut transaction = self.run.transaction.lock();
        records.iter().chain(entries.iter()).for_each(|(key, value)| transaction.put(key, value));
        for index in &self.watched {
            for (row, (row_key, _)) in records.iter().enumerate() {
                let key = match index {
                    KeyRef::Primary => row_key,
                    KeyRef::Index(at) => entries.get(at * records.len() + row).0,
                };
                self.added.insert(key.into(), row_key.into());
            }
        }
        self.changes.added += records.len() as u64;
        Ok(())
    }

    /// Rows change one at a time, as in MySQL: `SET id = id + 1` meets the next row's key.
    pub(super) fn update(
        &mut self,
        old: &Batch,
        new: &Batch,
        row: usize,
        touched: &[usize],
    ) -> Result<()> {
        let table = self.table;
        let old_key = row_key(old, table.columns.len(), row).expect("a stored row has a key");
        let (mut new_key, mut key, mut value) = (old_key.to_vec(), Vec::new(), Vec::new());
        if table.primary_key.iter().any(|part| touched.contains(&part.column)) {
            self.encoder.row_key(new, row, &mut new_key);
        }
        self.run.catch_up(table, &[old_key])?;
        if new_key != old_key {
            self.write(old_key, None)?;
            self.claim(&[&new_key])?
                .map_or(Ok(()), |_| Err(self.duplicate(new, row, KeyRef::Primary)))?;
            self.run.catch_up(table, &[&new_key])?;
            self.note_added(KeyRef::Primary, &new_key, &new_key);
        }
        self.encoder.row_value(new, row, &mut value);
        self.write(&new_key, Some(&value))?;

        let mut old_entry = Vec::new();
        for (at, index) in table.indexes.iter().enumerate() {
            if !table.columns_in(index).any(|position| touched.contains(&position)) {
                continue;
            }
            let was_distinct = self.encoder.index_key(index, old, row, old_key, &mut old_entry);
            let distinct = self.encoder.index_key(index, new, row, &new_key, &mut key);
            if old_entry != key {
                self.delete_entry(&old_entry, was_distinct)?;
                if distinct && self.claim(&[&key])?.is_some() {
                    return Err(self.duplicate(new, row, KeyRef::Index(at)));
                }
            }
            self.encoder.index_value(index, new, row, &new_key, &mut value);
            self.write(&key, Some(&value))?;
            self.note_added(KeyRef::Index(at), &key, &new_key);
        }
        self.changes.updated += 1;
        Ok(())
    }

    pub(super) fn delete(&mut self, rows: &Batch) -> Result<()> {
        let (table, mut key) = (self.table, Vec::new());
        let keys: Vec<&[u8]> = row_keys(rows, table.columns.len()).collect();
        self.run.catch_up(table, &keys)?;
        for (row, row_key) in keys.into_iter().enumerate() {
            for index in &table.indexes {
                let distinct = self.encoder.index_key(index, rows, row, row_key, &mut key);
                self.delete_entry(&key, distinct)?;
            }
            self.write(row_key, None)?;
        }
        self.changes.removed += rows.len() as u64;
        Ok(())
    }

    pub(super) fn mark(&mut self) {
        self.mark = Some(Mark { changes: self.changes, overwritten: Vec::new() });
    }

    /// Takes back the updates and deletions since the mark.
    pub(super) fn return_to_mark(&mut self) {
        let Some(Mark { changes, overwritten }) = self.mark.take() else { return };
        overwritten.iter().rev().for_each(|(key, value)| self.set(key, value.as_deref()));
        self.changes = changes;
    }

    pub(super) fn duplicate(&self, rows: &Batch, row: usize, index: KeyRef) -> Error {
        let seen = |part: &KeyPart| match (
            rows.column(part.column).value(row),
            &self.table.columns[part.column].data_type,
        ) {
            (stored, DataType::Timestamp { .. }) => stored.from_utc(&self.run.cx.time_zone),
            (value, _) => value,
        };
        let values: Vec<_> = self.table.parts_of(index).iter().map(seen).collect();
        self.table.duplicate_error(index, &values)
    }

    fn encode_rows(&self, rows: &Batch) -> Result<Entries> {
        // A hidden row id is new, and nobody else knows it, so it needs neither lock nor check.
        let row_ids =
            || self.run.catalog.counter(self.table, TableCounter::RowId)?.take(rows.len() as u64);
        let first_row_id = self.table.primary_key.is_empty().then(row_ids).transpose()?;
        let (mut records, mut key, mut value) = (Entries::new(), Vec::new(), Vec::new());
        for row in 0..rows.len() {
            match first_row_id {
                Some(first) => self.encoder.hidden_row_key(first + row as u64, &mut key),
                None => self.encoder.row_key(rows, row, &mut key),
            }
            self.encoder.row_value(rows, row, &mut value);
            records.push(&key, &value);
        }
        Ok(records)
    }

    fn note_added(&mut self, index: KeyRef, key: &[u8], row_key: &[u8]) {
        if self.watched.contains(&index) {
            self.added.insert(key.into(), row_key.into());
        }
    }

    fn delete_entry(&mut self, key: &[u8], distinct: bool) -> Result<()> {
        if distinct {
            self.run.lock(&[key], LockMode::Exclusive)?;
        }
        self.write(key, None)
    }

    fn write(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        if let Some(mark) = &mut self.mark {
            let mut before = Entries::new();
            self.run.transaction.lock().read_current(&[key], &mut before)?;
            mark.overwritten.push((key.into(), before.last().map(|(_, value)| value.into())));
        }
        self.set(key, value);
        Ok(())
    }

    fn set(&self, key: &[u8], value: Option<&[u8]>) {
        let mut transaction = self.run.transaction.lock();
        match value {
            Some(value) => transaction.put(key, value),
            None => transaction.delete(key),
        }
    }

    /// Locks the keys, and returns the position of the first that exists or repeats.
    fn claim(&self, keys: &[&[u8]]) -> Result<Option<usize>> {
        let existing = self.run.lock_and_read(keys, LockMode::Exclusive)?;
        if existing.is_empty() && keys.is_sorted_by(|a, b| a < b) {
            return Ok(None);
        }
        let mut taken: HashSet<&[u8]> = existing.iter().map(|(key, _)| key).collect();
        Ok(keys.iter().position(|key| !taken.insert(key)))
    }
}
