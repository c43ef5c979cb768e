use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use reckon_catalog::keys::PREFIX_BYTES;
use reckon_catalog::{Decoder, Field, Table};
use reckon_error::{Result, internal};
use reckon_meter::{ServerArc, ServerOwned};
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Snapshot, Version};
use reckon_types::{Column, TimeZone};

use super::ColumnCache;
use super::keys::{BlockKeys, start_of};
use super::written::{WRITTEN_BYTES, WrittenKeys};
use crate::ScanSource;

/// A patch copies a whole block, and a slice of a block keeps all of it alive.
pub(crate) const BLOCK_LIMIT: ReadLimit = ReadLimit { keys: 2048, bytes: 256 << 10 };

/// Every entry in a range of one index, or of a table's rows.
pub(crate) struct CachedBlock {
    pub(crate) range: KeyRange,
    pub(super) valid_from: Version,
    pub(super) written: WrittenKeys,
    /// The definition that it was decoded by.
    table: Arc<Table>,
    keys: BlockKeys,
    /// For each entry, the stored bytes of all entries up to it.
    stored_ends: Box<[u32]>,
    /// The row's key, then the table's columns. Each is decoded when it is first wanted.
    columns: Box<[OnceLock<Column>]>,
    bytes: AtomicU64,
    cache_bytes: Arc<AtomicU64>,
}

fn slot(field: Field) -> usize {
    match field {
        Field::RowKey => 0,
        Field::Column(position) | Field::Utc(position) => position + 1,
    }
}

/// A block's entries in the making. Its fields are as [`CachedBlock`] has them.
pub(super) struct Outline {
    keys: BlockKeys,
    stored_ends: Vec<u32>,
}

impl Outline {
    pub(super) fn with_capacity(rows: usize) -> Self {
        Self { keys: BlockKeys::new(), stored_ends: Vec::with_capacity(rows) }
    }

    pub(super) fn push(&mut self, entries: &Entries, rows: Range<usize>) {
        self.keys.extend(rows.clone().map(|row| &entries.get(row).0[PREFIX_BYTES..]));
        let before = self.stored_ends.last().copied().unwrap_or(0);
        let end = |row: usize| before + entries.bytes_of(&(rows.start..row + 1)) as u32;
        self.stored_ends.extend(rows.clone().map(end));
    }

    pub(super) fn copy(&mut self, block: &CachedBlock, rows: Range<usize>) {
        self.keys.copy(&block.keys, rows.clone());
        let from = start_of(&block.stored_ends, rows.start) as u32;
        let to = self.stored_ends.last().copied().unwrap_or(0);
        self.stored_ends.extend(block.stored_ends[rows].iter().map(|end| end - from + to));
    }
}

impl CachedBlock {
    /// `entries` are all that `range` holds from `valid_from` on.
    pub(crate) fn new(
        cache: &ColumnCache,
        source: &ScanSource,
        range: &KeyRange,
        valid_from: Version,
        entries: &Entries,
    ) -> Result<ServerArc<Self>> {
        ServerOwned::try_new(|| {
            let mut outline = Outline::with_capacity(entries.len());
            outline.push(entries, 0..entries.len());
            let block = Self::without_columns(cache, source, range, valid_from, outline);
            block.decode(source, entries).map(|()| Arc::new(block))
        })
    }

    pub(super) fn without_columns(
        cache: &ColumnCache,
        source: &ScanSource,
        range: &KeyRange,
        valid_from: Version,
        Outline { mut keys, stored_ends }: Outline,
    ) -> Self {
        let key_bytes = keys.shrink();
        let block = Self {
            range: range.clone(),
            valid_from,
            written: WrittenKeys::default(),
            table: source.table.clone(),
            keys,
            stored_ends: stored_ends.into(),
            columns: (0..=source.table.columns.len()).map(|_| OnceLock::new()).collect(),
            bytes: AtomicU64::new(0),
            cache_bytes: cache.bytes.clone(),
        };
        let Self { stored_ends, columns, .. } = &block;
        block.count(
            size_of::<Self>()
                + WRITTEN_BYTES
                + key_bytes
                + size_of_val(&**stored_ends)
                + size_of_val(&**columns),
        );
        block
    }

    pub(super) fn rows(&self) -> usize {
        self.stored_ends.len()
    }

    /// Whether a reader that it [`serves`](Self::serves) can take the entry of `key` from it.
    #[inline]
    pub(crate) fn can_give(&self, source: &ScanSource, key: &[u8]) -> bool {
        self.is_unwritten() || !self.written.may_have(key) && self.has_columns(source)
    }

    /// The same for a range. A block that has been written to can get no more columns.
    pub(crate) fn can_give_all(&self, source: &ScanSource, range: &KeyRange) -> bool {
        self.is_unwritten() || !self.written.may_have_any(range) && self.has_columns(source)
    }

    #[inline]
    pub(crate) fn is_unwritten(&self) -> bool {
        self.written.is_empty()
    }

    /// Those that it has decoded.
    pub(super) fn fields(&self) -> Vec<Field> {
        let all = [Field::RowKey].into_iter().chain((0..self.table.columns.len()).map(Field::Utc));
        all.filter(|field| self.columns[slot(*field)].get().is_some()).collect()
    }

    #[inline]
    pub(crate) fn serves(&self, source: &ScanSource, reader: Version) -> bool {
        self.valid_from <= reader && Arc::ptr_eq(&self.table, &source.table)
    }

    #[inline]
    pub(crate) fn has_columns(&self, source: &ScanSource) -> bool {
        source.fields.iter().all(|field| self.columns[slot(*field)].get().is_some())
    }

    /// Reads the range again, from a snapshot that the block serves.
    pub(crate) fn add_columns(
        block: &ServerArc<Self>,
        source: &ScanSource,
        snapshot: &dyn Snapshot,
    ) -> Result<()> {
        let mut entries = Entries::new();
        snapshot.scan(&block.range, Direction::Forward, ReadLimit::NONE, &mut entries)?;
        if entries.len() != block.rows() {
            return Err(internal("a cached block differs from the store"));
        }
        block.with(|block| block.decode(source, &entries))
    }

    /// As it is stored, so a TIMESTAMP is in UTC. The block must have it.
    #[inline]
    pub(crate) fn column(&self, field: Field) -> &Column {
        self.columns[slot(field)].get().expect("a reader adds its columns first")
    }

    /// The rows whose keys lie in `range`.
    pub(crate) fn rows_in(&self, range: &KeyRange) -> Range<usize> {
        let start =
            if range.start <= self.range.start { 0 } else { self.rows_before(&range.start) };
        let end =
            if range.end >= self.range.end { self.rows() } else { self.rows_before(&range.end) };
        start..end
    }

    /// For a key in the block's range.
    #[inline]
    pub(crate) fn row_of(&self, key: &[u8]) -> Option<usize> {
        self.keys.row_of(&key[PREFIX_BYTES..])
    }

    pub(crate) fn key(&self, row: usize) -> Key {
        let mut key = self.range.start.clone();
        self.keys.visit(row..row + 1, |suffix| key = Key::concat(&key[..PREFIX_BYTES], suffix));
        key
    }

    /// What reading these rows from the store would count.
    #[inline]
    pub(crate) fn stored_bytes(&self, rows: &Range<usize>) -> usize {
        start_of(&self.stored_ends, rows.end) - start_of(&self.stored_ends, rows.start)
    }

    pub(super) fn rows_before(&self, key: &[u8]) -> usize {
        self.keys.rows_before(&key[PREFIX_BYTES..])
    }

    /// Shows `visit` the keys of some rows, without their prefix.
    #[inline]
    pub(crate) fn visit_suffixes(&self, rows: Range<usize>, visit: impl FnMut(&[u8])) {
        self.keys.visit(rows, visit);
    }

    fn decode(&self, source: &ScanSource, entries: &Entries) -> Result<()> {
        let is_missing = |field: &Field| self.columns[slot(*field)].get().is_none();
        let fields: Vec<Field> = source.fields.iter().copied().filter(is_missing).collect();
        let decoder = Decoder::new(&source.table, source.key, &fields);
        let rows = decoder.decode(entries, 0..entries.len(), &TimeZone::UTC)?;
        fields
            .into_iter()
            .zip(rows.into_columns())
            .for_each(|(field, it)| self.set_column(field, it));
        Ok(())
    }

    pub(super) fn set_column(&self, field: Field, column: Column) {
        let bytes = column.heap_bytes();
        if self.columns[slot(field)].set(column).is_ok() {
            self.count(bytes);
        }
    }

    fn count(&self, bytes: usize) {
        self.bytes.fetch_add(bytes as u64, Relaxed);
        self.cache_bytes.fetch_add(bytes as u64, Relaxed);
    }
}

impl Drop for CachedBlock {
    fn drop(&mut self) {
        self.cache_bytes.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}
