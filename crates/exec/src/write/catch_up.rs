//! Keeps indexes true to their table in a transaction whose snapshot has grown old.
//!
//! A write works on a row's latest version, so it replaces that version's index entries. Plain reads
//! lay the write over the snapshot, where an older version may have other entries: an index would
//! then show the row twice, or not at all. So the snapshot's entries for the row are first brought
//! up to the latest version.

use reckon_catalog::{Decoder, Encoder, Field, KeyRef, Table};
use reckon_error::Result;
use reckon_store::Entries;
use reckon_types::TimeZone;

use crate::Execution;

impl Execution {
    /// Call it for rows that are locked and about to be written.
    pub(super) fn catch_up(&self, table: &Table, row_keys: &[&[u8]]) -> Result<()> {
        if table.indexes.is_empty() {
            return Ok(());
        }
        let mut transaction = self.transaction.lock();
        let [seen, latest] = transaction.changed_since_snapshot(row_keys)?;
        if !(seen.is_empty() && latest.is_empty()) {
            transaction.catch_up(&index_entries(table, &seen)?, &index_entries(table, &latest)?);
        }
        Ok(())
    }
}

fn index_entries(table: &Table, records: &Entries) -> Result<Entries> {
    let fields: Vec<_> = (0..table.columns.len()).map(Field::Utc).collect();
    let rows = Decoder::new(table, KeyRef::Primary, &fields).decode(
        records,
        0..records.len(),
        &TimeZone::UTC,
    )?;
    let (encoder, mut entries) = (Encoder::new(table), Entries::new());
    let (mut key, mut value) = (Vec::new(), Vec::new());
    for (row, (row_key, _)) in records.iter().enumerate() {
        for index in &table.indexes {
            encoder.index_key(index, &rows, row, row_key, &mut key);
            encoder.index_value(index, &rows, row, row_key, &mut value);
            entries.push(&key, &value);
        }
    }
    Ok(entries)
}
