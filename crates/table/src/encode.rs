//! Which keys and values a row is stored as: one record, and its entries in each index.

use reckon_catalog::{Encoder, Index, IndexKind};
use reckon_store::Entries;
use reckon_types::Batch;

use crate::change::Row;

/// The rows' records. A table without a primary key needs the first of their hidden row ids.
pub fn encode_rows(encoder: &Encoder, rows: &Batch, first_row_id: Option<u64>) -> Entries {
    let mut records = Entries::new();
    let mut key = Vec::new();
    let mut value = Vec::new();
    for row in 0..rows.len() {
        match first_row_id {
            Some(first) => encoder.hidden_row_key(first + row as u64, &mut key),
            None => encoder.row_key(rows, row, &mut key),
        }
        encoder.row_value(rows, row, &mut value);
        records.push(&key, &value);
    }
    records
}

#[derive(Clone, Copy)]
pub struct IndexEntry<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// The position of its row in that row's batch.
    pub row: usize,
    /// No other row may have this key.
    pub is_distinct: bool,
}

/// A list of index entries, which keeps its memory when it is cleared.
///
/// Only this type knows how many entries a row has in an index. Callers must allow for any number,
/// none included. Those of one row in one index have different keys, in ascending order.
#[derive(Default)]
pub struct IndexEntries {
    entries: Entries,
    /// For each entry, its row and whether it is distinct.
    origins: Vec<(u32, bool)>,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl IndexEntries {
    /// Adds the entries that a row has in `index`.
    #[inline]
    pub(crate) fn add(&mut self, encoder: &Encoder, index: &Index, row: Row, row_key: &[u8]) {
        encoder.index_value(index, row.batch, row.at, row_key, &mut self.value);
        self.add_with_current_value(encoder, index, row, row_key);
    }

    /// Like `add`, but leaves the values empty. That is enough to delete the entries.
    pub(crate) fn add_keys(&mut self, encoder: &Encoder, index: &Index, row: Row, row_key: &[u8]) {
        self.value.clear();
        self.add_with_current_value(encoder, index, row, row_key);
    }

    /// Adds the entries of all `rows`, which are stored as `records`.
    pub fn add_all(&mut self, encoder: &Encoder, index: &Index, rows: &Batch, records: &Entries) {
        self.origins.reserve(records.len());
        for (at, (row_key, _)) in records.iter().enumerate() {
            self.add(encoder, index, Row { batch: rows, at }, row_key);
        }
    }

    #[inline]
    fn add_with_current_value(
        &mut self,
        encoder: &Encoder,
        index: &Index,
        row: Row,
        row_key: &[u8],
    ) {
        match index.kind {
            IndexKind::Plain | IndexKind::Unique => {
                let is_distinct =
                    encoder.index_key(index, row.batch, row.at, row_key, &mut self.key);
                self.entries.push(&self.key, &self.value);
                self.origins.push((row.at as u32, is_distinct));
            }
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.origins.clear();
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = IndexEntry<'_>> {
        (0..self.origins.len()).map(|position| {
            let (key, value) = self.entries.get(position);
            let (row, is_distinct) = self.origins[position];
            IndexEntry { key, value, row: row as usize, is_distinct }
        })
    }

    pub(crate) fn as_entries(&self) -> &Entries {
        &self.entries
    }

    /// For a list that has the entries of one row in one index.
    pub(crate) fn contains(&self, key: &[u8]) -> bool {
        let position = self.entries.position(key);
        position < self.entries.len() && self.entries.get(position).0 == key
    }
}
