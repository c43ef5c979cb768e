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

use crate::context::WriteContext;
use crate::encode::IndexEntries;

/// Call it for rows that are locked and about to be written.
pub(crate) fn refresh_index_entries(
    context: &WriteContext,
    table: &Table,
    row_keys: &[&[u8]],
) -> Result<()> {
    if table.indexes.is_empty() {
        return Ok(());
    }
    let mut transaction = context.transaction.lock();
    let [seen, latest] = transaction.changed_since_snapshot(row_keys)?;
    if !(seen.is_empty() && latest.is_empty()) {
        let outdated = index_entries(table, &seen)?;
        let current = index_entries(table, &latest)?;
        transaction.patch_snapshot(outdated.as_entries(), current.as_entries())?;
    }
    Ok(())
}

fn index_entries(table: &Table, records: &Entries) -> Result<IndexEntries> {
    let fields: Vec<_> = (0..table.columns.len()).map(Field::Utc).collect();
    let decoder = Decoder::new(table, KeyRef::Primary, &fields);
    let rows = decoder.decode(records, 0..records.len(), &TimeZone::UTC)?;
    let encoder = Encoder::new(table);
    let mut entries = IndexEntries::default();
    for index in &table.indexes {
        entries.add_all(&encoder, index, &rows, records);
    }
    Ok(entries)
}
