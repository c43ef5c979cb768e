//! A sorted run: parts of tables that do not overlap.

use std::io;
use std::sync::Arc;

use super::files::Files;
use super::table::{Caching, Chunk, Compression, KeyHash, Table, TableWriter};
use crate::{Direction, KeyRange};

/// A writer keeps 8 bytes for each key until its table ends.
const MOST_TABLE_KEYS: usize = 1 << 19;

pub(super) struct Run {
    /// It stays the same while a merge moves parts in and out.
    pub(super) id: u64,
    /// In key order.
    pub(super) parts: Vec<Part>,
}

/// What still counts of a table. Narrowing the range removes keys without writing anything.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) table: Arc<Table>,
    pub(super) range: KeyRange,
}

impl Part {
    pub(super) fn whole(table: Arc<Table>) -> Self {
        Self { range: table.range(), table }
    }

    /// The blocks whose last keys it has.
    pub(super) fn blocks(&self) -> std::ops::Range<usize> {
        let index = &self.table.index;
        index.block_from(&self.range.start)..index.block_from(&self.range.end)
    }

    /// Its share of the table's file.
    pub(super) fn bytes(&self) -> u64 {
        let index = &self.table.index;
        let blocks = self.blocks();
        let own = index.start_of(blocks.end) - index.start_of(blocks.start);
        let share = own as f64 / index.start_of(index.last_keys.len()) as f64;
        (share * self.table.file.bytes() as f64) as u64
    }
}

impl Run {
    pub(super) fn new(parts: Vec<Part>) -> Self {
        Self { id: fastrand::u64(..), parts }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.parts.iter().map(Part::bytes).sum()
    }

    pub(super) fn has_damage(&self) -> bool {
        self.parts.iter().any(|part| part.table.is_damaged())
    }

    #[inline]
    pub(super) fn part_holding(&self, key: &[u8]) -> Option<&Part> {
        let at = self.parts.partition_point(|part| *part.range.end <= *key);
        self.parts.get(at).filter(|part| *part.range.start <= *key)
    }

    pub(super) fn overlapping(&self, range: &KeyRange) -> &[Part] {
        let rest = &self.parts[self.parts.partition_point(|part| part.range.end <= range.start)..];
        let count = rest.partition_point(|part| part.range.start < range.end);
        &rest[..if range.is_empty() { 0 } else { count }]
    }

    /// Its parts, narrowed to `range`.
    pub(super) fn within(&self, range: KeyRange) -> impl Iterator<Item = Part> {
        let parts = self.overlapping(&range).iter();
        parts.map(move |it| Part { table: it.table.clone(), range: it.range.intersect(&range) })
    }

    /// The same run, with `parts` in place of what it has in `range`.
    pub(super) fn replacing(&self, range: &KeyRange, parts: Vec<Part>) -> Self {
        let all = KeyRange::all();
        let before = self.within(KeyRange::new(all.start, range.start.clone()));
        let after = self.within(KeyRange::new(range.end.clone(), all.end));
        Self { id: self.id, parts: before.chain(parts).chain(after).collect() }
    }

    /// Whether it may have a write of `key`. It reads only a filter, and `false` is certain.
    pub(super) fn may_hold(&self, key: &[u8]) -> bool {
        self.part_holding(key).is_some_and(|part| part.table.may_hold(KeyHash::of(key)))
    }

    /// Its first writes in `range`, if it has any.
    pub(super) fn chunk(
        &self,
        range: &KeyRange,
        direction: Direction,
        caching: Caching,
    ) -> io::Result<Option<Chunk>> {
        let mut parts = self.overlapping(range).iter();
        while let Some(part) = direction.next(&mut parts) {
            let start = (&range.start).max(&part.range.start);
            let end = (&range.end).min(&part.range.end);
            if let Some(chunk) = part.table.chunk(start, end, direction, caching)? {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }
}

/// Cuts ascending writes into tables. Dropping it deletes them.
pub(super) struct RunWriter {
    files: Arc<Files>,
    table_bytes: u64,
    compression: Compression,
    table: Option<TableWriter>,
    parts: Vec<Part>,
}

impl RunWriter {
    pub(super) fn new(files: &Arc<Files>, table_bytes: u64, compression: Compression) -> Self {
        Self { files: files.clone(), table_bytes, compression, table: None, parts: Vec::new() }
    }

    /// Returns whether that filled a table.
    #[inline]
    pub(super) fn push(&mut self, key: &[u8], value: Option<&[u8]>) -> io::Result<bool> {
        let table = match &mut self.table {
            Some(table) => table,
            none => none.insert(TableWriter::create(&self.files, self.compression)?),
        };
        table.push(key, value)?;
        let is_full = table.entry_bytes() >= self.table_bytes || table.keys() >= MOST_TABLE_KEYS;
        if is_full {
            self.take_over([])?;
        }
        Ok(is_full)
    }

    /// Ends the table, and adds `parts` after it as they are.
    pub(super) fn take_over(&mut self, parts: impl IntoIterator<Item = Part>) -> io::Result<()> {
        if let Some(table) = self.table.take() {
            self.parts.push(Part::whole(table.finish()?));
        }
        self.parts.extend(parts);
        Ok(())
    }

    pub(super) fn finish(&mut self) -> io::Result<Vec<Part>> {
        self.take_over([])?;
        Ok(std::mem::take(&mut self.parts))
    }
}
