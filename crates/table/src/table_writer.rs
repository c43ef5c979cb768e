//! Keeps a table's rows and index entries in step, in the transaction's write buffer.
//!
//! A key that must be unique is locked before it is checked, written or deleted. Of two transactions
//! that want the same one, the second therefore waits and then sees what the first did.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use hashbrown::HashSet;
use reckon_catalog::{KeyPart, KeyRef, Table, TableCounter};
use reckon_error::{Error, Result};
use reckon_store::{Entries, KeyRange};
use reckon_txn::LockMode;
use reckon_types::{Batch, DataType};

use crate::change::{ChangeCounts, Refusal, Row, RowChange};
use crate::context::WriteContext;
use crate::encode::{IndexEntries, IndexEntry, encode_rows};
use crate::old_snapshot::refresh_index_entries;
use crate::table_reader::TableReader;

pub(crate) struct TableWriter<'a> {
    context: WriteContext<'a>,
    table: &'a Table,
    pub(crate) reader: TableReader<'a>,
    pub(crate) counts: ChangeCounts,
    /// The keys that foreign keys search.
    watched: Vec<KeyRef>,
    /// The entries that the statement has added to those, with their rows' keys. No scan shows them.
    added: BTreeMap<Vec<u8>, Vec<u8>>,
    mark: Option<Mark>,
    /// Kept between changes only for their memory.
    spare_entries: [IndexEntries; 2],
}

/// A state to return to.
struct Mark {
    counts: ChangeCounts,
    /// Each key written since, with the value that it had.
    overwritten: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// The rows of an insert, encoded and with their unique keys locked.
#[derive(Default)]
pub(crate) struct NewRows {
    records: Entries,
    entries: IndexEntries,
    /// The first row that repeats a key.
    pub(crate) duplicate: Option<Refusal>,
}

impl<'a> TableWriter<'a> {
    pub(crate) fn new(context: WriteContext<'a>, table: &'a Table) -> Self {
        Self {
            context,
            table,
            reader: TableReader::new(context, table),
            counts: ChangeCounts::default(),
            watched: Vec::new(),
            added: BTreeMap::new(),
            mark: None,
            spare_entries: Default::default(),
        }
    }

    /// Lets [`Self::candidates`] search the key.
    pub(crate) fn watch(&mut self, key: KeyRef) {
        self.watched.push(key);
    }

    /// The keys of all rows that a watched key may list under `prefix`. The running statement may
    /// have moved some of them away.
    pub(crate) fn candidates(&self, watched: KeyRef, prefix: &[u8]) -> Result<Vec<Vec<u8>>> {
        let range = KeyRange::prefix(prefix);
        let mut found = self.reader.scan_row_keys(watched, &range)?;
        let bounds = (Bound::Included(prefix), Bound::Excluded(&*range.end));
        found.extend(self.added.range::<[u8], _>(bounds).map(|(_, row_key)| row_key.clone()));
        Ok(found)
    }

    /// Does all of an insert that can fail. For any other change there is nothing to do.
    pub(crate) fn prepare(&self, change: &RowChange) -> Result<NewRows> {
        let Some(rows) = change.inserted() else { return Ok(NewRows::default()) };
        let encoder = &self.reader.encoder;
        let first_row_id = self.take_row_ids(rows.len())?;
        let records = encode_rows(encoder, rows, first_row_id);
        let mut duplicate = None;
        // A hidden row id is new, and nobody else knows it, so it needs neither lock nor check.
        if first_row_id.is_none() {
            let keys: Vec<&[u8]> = records.iter().map(|(key, _)| key).collect();
            duplicate = self.lock_and_find_taken(&keys)?.map(|row| (row, KeyRef::Primary));
        }
        let mut entries = IndexEntries::default();
        for (key, index) in self.table.index_keys().zip(&self.table.indexes) {
            let first = entries.as_entries().len();
            entries.add_all(encoder, index, rows, &records);
            let distinct = || entries.iter_from(first).filter(|entry| entry.is_distinct);
            let keys: Vec<&[u8]> = distinct().map(|entry| entry.key).collect();
            let taken = self.lock_and_find_taken(&keys)?.and_then(|at| distinct().nth(at));
            duplicate = duplicate.into_iter().chain(taken.map(|entry| (entry.row, key))).min();
        }
        let duplicate = duplicate.map(|(row, key)| {
            let error = self.duplicate_error(Row { batch: rows, at: row }, key);
            Refusal { row, key, is_duplicate: true, error }
        });
        Ok(NewRows { records, entries, duplicate })
    }

    /// `new_rows` is what [`Self::prepare`] made of the change.
    pub(crate) fn write(&mut self, change: &RowChange, new_rows: &NewRows) -> Result<()> {
        match (change.before, change.after) {
            (None, _) => self.insert(new_rows)?,
            (Some(before), None) => self.delete(before, change.rows.clone())?,
            (Some(before), Some(after)) => {
                let at = change.rows.start;
                self.update(Row { batch: before, at }, Row { batch: after, at }, change.touched)?;
            }
        }
        self.counts.count(change);
        Ok(())
    }

    pub(crate) fn mark(&mut self) {
        self.mark = Some(Mark { counts: self.counts, overwritten: Vec::new() });
    }

    /// Takes back the updates and deletions since the mark.
    pub(crate) fn return_to_mark(&mut self) {
        let Some(Mark { counts, overwritten }) = self.mark.take() else { return };
        overwritten.iter().rev().for_each(|(key, value)| self.set(key, value.as_deref()));
        self.counts = counts;
    }

    /// It cannot fail halfway, so it leaves nothing for a mark to take back.
    fn insert(&mut self, NewRows { records, entries, .. }: &NewRows) -> Result<()> {
        if !self.table.primary_key.is_empty() {
            self.refresh_index_entries(&Vec::from_iter(records.iter().map(|(key, _)| key)))?;
        }
        let mut transaction = self.context.transaction.lock();
        for (key, value) in records.iter().chain(entries.as_entries().iter()) {
            transaction.put(key, value);
        }
        if !self.watched.is_empty() {
            records.iter().for_each(|(row_key, _)| self.note_added(row_key, row_key));
            entries.iter().for_each(|entry| self.note_added(entry.key, records.get(entry.row).0));
        }
        Ok(())
    }

    fn update(&mut self, before: Row, after: Row, touched: &[usize]) -> Result<()> {
        let table = self.table;
        let old_key = self.stored_key(before);
        let mut new_key = old_key.to_vec();
        if table.primary_key.iter().any(|part| touched.contains(&part.column)) {
            self.reader.encoder.row_key(after.batch, after.at, &mut new_key);
        }
        self.refresh_index_entries(&[old_key])?;
        if new_key != old_key {
            self.overwrite(old_key, None)?;
            self.require_free(&new_key, after, KeyRef::Primary)?;
            self.refresh_index_entries(&[&new_key])?;
            self.note_added(&new_key, &new_key);
        }
        let mut value = Vec::new();
        self.reader.encoder.row_value(after.batch, after.at, &mut value);
        self.overwrite(&new_key, Some(&value))?;

        let [mut old, mut new] = std::mem::take(&mut self.spare_entries);
        for (key, index) in table.index_keys().zip(&table.indexes) {
            if !table.columns_in(index).any(|position| touched.contains(&position)) {
                continue;
            }
            old.clear();
            old.add_keys(&self.reader.encoder, index, before, old_key);
            new.clear();
            new.add(&self.reader.encoder, index, after, &new_key);
            for entry in old.iter().filter(|entry| !new.contains(entry.key)) {
                self.delete_entry(entry)?;
            }
            for entry in new.iter() {
                if entry.is_distinct && !old.contains(entry.key) {
                    self.require_free(entry.key, after, key)?;
                }
                self.overwrite(entry.key, Some(entry.value))?;
                self.note_added(entry.key, &new_key);
            }
        }
        self.spare_entries = [old, new];
        Ok(())
    }

    fn delete(&mut self, rows: &Batch, positions: Range<usize>) -> Result<()> {
        let table = self.table;
        let key_of = |at| self.stored_key(Row { batch: rows, at });
        let keys: Vec<&[u8]> = positions.clone().map(key_of).collect();
        self.refresh_index_entries(&keys)?;
        let mut entries = std::mem::take(&mut self.spare_entries[0]);
        for (at, row_key) in positions.zip(keys) {
            entries.clear();
            for index in &table.indexes {
                entries.add_keys(&self.reader.encoder, index, Row { batch: rows, at }, row_key);
            }
            entries.iter().try_for_each(|entry| self.delete_entry(entry))?;
            self.overwrite(row_key, None)?;
        }
        self.spare_entries[0] = entries;
        Ok(())
    }

    fn stored_key<'r>(&self, row: Row<'r>) -> &'r [u8] {
        row.key(self.table.columns.len()).expect("a stored row has a key")
    }

    /// The first of `count` new hidden row ids. `None` for a table with a primary key.
    fn take_row_ids(&self, count: usize) -> Result<Option<u64>> {
        if !self.table.primary_key.is_empty() {
            return Ok(None);
        }
        self.context.catalog.counter(self.table, TableCounter::RowId)?.take(count as u64).map(Some)
    }

    fn refresh_index_entries(&self, row_keys: &[&[u8]]) -> Result<()> {
        refresh_index_entries(&self.context, self.table, row_keys)
    }

    fn note_added(&mut self, entry_key: &[u8], row_key: &[u8]) {
        if self.watched.iter().any(|key| entry_key.starts_with(&self.table.prefix_of(*key))) {
            self.added.insert(entry_key.into(), row_key.into());
        }
    }

    fn delete_entry(&mut self, entry: IndexEntry) -> Result<()> {
        if entry.is_distinct {
            self.context.lock(&[entry.key], LockMode::Exclusive)?;
        }
        self.overwrite(entry.key, None)
    }

    /// Like [`Self::set`], in a way that [`Self::return_to_mark`] can take back.
    fn overwrite(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        if let Some(mark) = &mut self.mark {
            let mut before = Entries::new();
            self.context.transaction.lock().read_current(&[key], &mut before)?;
            mark.overwritten.push((key.into(), before.last().map(|(_, value)| value.into())));
        }
        self.set(key, value);
        Ok(())
    }

    /// `None` deletes the key.
    fn set(&self, key: &[u8], value: Option<&[u8]>) {
        let mut transaction = self.context.transaction.lock();
        match value {
            Some(value) => transaction.put(key, value),
            None => transaction.delete(key),
        }
    }

    /// Locks the entry that `row` is to get in a unique key, and fails if another row has it.
    fn require_free(&self, entry_key: &[u8], row: Row, unique: KeyRef) -> Result<()> {
        match self.lock_and_find_taken(&[entry_key])? {
            Some(_) => Err(self.duplicate_error(row, unique)),
            None => Ok(()),
        }
    }

    /// Locks the keys, and returns the position of the first that exists or repeats.
    fn lock_and_find_taken(&self, keys: &[&[u8]]) -> Result<Option<usize>> {
        let existing = self.context.lock_and_read(keys, LockMode::Exclusive)?;
        if existing.is_empty() && keys.is_sorted_by(|a, b| a < b) {
            return Ok(None);
        }
        let mut taken: HashSet<&[u8]> = existing.iter().map(|(key, _)| key).collect();
        Ok(keys.iter().position(|key| !taken.insert(key)))
    }

    fn duplicate_error(&self, row: Row, key: KeyRef) -> Error {
        let as_seen = |part: &KeyPart| match self.table.columns[part.column].data_type {
            DataType::Timestamp { .. } => {
                row.value(part.column).from_utc(&self.context.cx.time_zone)
            }
            _ => row.value(part.column),
        };
        let values: Vec<_> = self.table.parts_of(key).iter().map(as_seen).collect();
        self.table.duplicate_error(key, &values)
    }
}
