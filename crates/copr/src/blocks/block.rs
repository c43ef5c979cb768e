use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use reckon_catalog::keys::PREFIX_BYTES;
use reckon_catalog::{Decoder, Field, Table};
use reckon_error::{Result, internal};
use reckon_meter::MemoryScope;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Snapshot};
use reckon_types::{Column, TimeZone};

use super::written::{WRITTEN_BYTES, Written};
use super::{Age, ColumnCache};
use crate::Source;

/// A patch copies a whole block, and a slice of a block keeps all of it alive.
pub(crate) const BLOCK_LIMIT: ReadLimit = ReadLimit { keys: 2048, bytes: 256 << 10 };

/// Every entry in a range of one index, or of a table's rows.
pub(crate) struct Block {
    pub(crate) range: KeyRange,
    pub(super) valid_from: Age,
    pub(super) written: Written,
    /// The definition that it was decoded by.
    table: Arc<Table>,
    /// The keys without their prefix, end to end.
    keys: Box<[u8]>,
    /// For each entry: where its key ends, and the stored bytes of all entries up to it.
    pub(super) ends: Box<[(u32, u32)]>,
    /// If the keys count up by one, as generated ids do: what they share, and the first number.
    dense: Option<(Key, u64)>,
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

/// A key's last eight bytes as a number, and the bytes before them.
#[inline]
fn numbered(key: &[u8]) -> Option<(&[u8], u64)> {
    key.split_last_chunk().map(|(head, tail)| (head, u64::from_be_bytes(*tail)))
}

/// A block's keys in the making. Its fields are as [`Block`] has them.
#[derive(Default)]
pub(super) struct Keys {
    bytes: Vec<u8>,
    ends: Vec<(u32, u32)>,
}

impl Keys {
    pub(super) fn push(&mut self, entries: &Entries, rows: Range<usize>) {
        let mut stored_bytes = self.ends.last().map_or(0, |last| last.1);
        self.bytes.reserve(
            rows.clone()
                .next()
                .map_or(0, |first| (entries.get(first).0.len() - PREFIX_BYTES) * rows.len()),
        );
        self.ends.extend(rows.map(|row| entries.get(row)).map(|(key, value)| {
            self.bytes.extend_from_slice(&key[PREFIX_BYTES..]);
            stored_bytes += (key.len() + value.len()) as u32;
            (self.bytes.len() as u32, stored_bytes)
        }));
    }

    pub(super) fn copy(&mut self, block: &Block, rows: Range<usize>) {
        let (from, to) =
            (block.start_of(rows.start), self.ends.last().copied().unwrap_or_default());
        self.bytes
            .extend_from_slice(&block.keys[from.0 as usize..block.start_of(rows.end).0 as usize]);
        self.ends.extend(
            block.ends[rows].iter().map(|end| (end.0 - from.0 + to.0, end.1 - from.1 + to.1)),
        );
    }

    /// Ascending keys of one length count up by one if the first and the last lie that far apart.
    fn dense_start(&self, prefix: &[u8]) -> Option<(Key, u64)> {
        let length = self.ends.first()?.0 as usize;
        let is_even =
            self.ends.iter().zip(1..).all(|(end, count)| end.0 as usize == count * length);
        let (head, first) = numbered(&self.bytes[..length]).filter(|_| is_even)?;
        let last = first.checked_add(self.ends.len() as u64 - 1)?;
        (numbered(&self.bytes[self.bytes.len() - length..]) == Some((head, last)))
            .then(|| (Key::concat(prefix, head), first))
    }
}

impl Block {
    /// `entries` are all that `range` holds from `valid_from` on.
    pub(crate) fn new(
        cache: &ColumnCache,
        source: &Source,
        range: &KeyRange,
        valid_from: Age,
        entries: &Entries,
    ) -> Result<Arc<Self>> {
        let (_server, mut keys) = (MemoryScope::server(), Keys::default());
        keys.push(entries, 0..entries.len());
        let block = Self::without_columns(cache, source, range, valid_from, keys);
        block.decode(source, entries).map(|()| Arc::new(block))
    }

    pub(super) fn without_columns(
        cache: &ColumnCache,
        source: &Source,
        range: &KeyRange,
        valid_from: Age,
        keys: Keys,
    ) -> Self {
        let block = Self {
            range: range.clone(),
            valid_from,
            written: Written::default(),
            table: source.table.clone(),
            dense: keys.dense_start(&range.start[..PREFIX_BYTES]),
            ends: keys.ends.into(),
            keys: keys.bytes.into(),
            columns: (0..=source.table.columns.len()).map(|_| OnceLock::new()).collect(),
            bytes: AtomicU64::new(0),
            cache_bytes: cache.bytes.clone(),
        };
        let Self { keys, ends, columns, .. } = &block;
        block.count(
            size_of::<Self>()
                + WRITTEN_BYTES
                + keys.len()
                + size_of_val(&**ends)
                + size_of_val(&**columns),
        );
        block
    }

    /// Whether a reader that it [`serves`](Self::serves) can take the entry of `key` from it.
    #[inline]
    pub(crate) fn can_give(&self, source: &Source, key: &[u8]) -> bool {
        self.is_unwritten() || !self.written.may_have(key) && self.has_columns(source)
    }

    /// The same for a range. A block that has been written to can get no more columns.
    pub(crate) fn can_give_all(&self, source: &Source, range: &KeyRange) -> bool {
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
    pub(crate) fn serves(&self, source: &Source, reader: Age) -> bool {
        self.valid_from.serves(reader) && Arc::ptr_eq(&self.table, &source.table)
    }

    #[inline]
    pub(crate) fn has_columns(&self, source: &Source) -> bool {
        source.fields.iter().all(|field| self.columns[slot(*field)].get().is_some())
    }

    /// Reads the range again, from a snapshot that the block serves.
    pub(crate) fn add_columns(&self, source: &Source, snapshot: &dyn Snapshot) -> Result<()> {
        let mut entries = Entries::new();
        snapshot.scan(&self.range, Direction::Forward, ReadLimit::NONE, &mut entries)?;
        if entries.len() != self.ends.len() {
            return Err(internal("a cached block differs from the store"));
        }
        let _server = MemoryScope::server();
        self.decode(source, &entries)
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
        let end = if range.end >= self.range.end {
            self.ends.len()
        } else {
            self.rows_before(&range.end)
        };
        start..end
    }

    /// For a key in the block's range.
    #[inline]
    pub(crate) fn row_of(&self, key: &[u8]) -> Option<usize> {
        if let Some((head, first)) = &self.dense {
            let (_, number) = numbered(key).filter(|(own, _)| *own == &**head)?;
            return Some(number.checked_sub(*first)? as usize).filter(|row| *row < self.ends.len());
        }
        let row = self.rows_before(key);
        (row < self.ends.len() && *self.suffix(row) == key[PREFIX_BYTES..]).then_some(row)
    }

    pub(crate) fn key(&self, row: usize) -> Key {
        Key::concat(&self.range.start[..PREFIX_BYTES], self.suffix(row))
    }

    /// What reading these rows from the store would count.
    #[inline]
    pub(crate) fn stored_bytes(&self, rows: &Range<usize>) -> usize {
        (self.start_of(rows.end).1 - self.start_of(rows.start).1) as usize
    }

    pub(super) fn rows_before(&self, key: &[u8]) -> usize {
        let (mut low, mut high) = (0, self.ends.len());
        while low < high {
            let middle = low.midpoint(high);
            if *self.suffix(middle) < key[PREFIX_BYTES..] {
                low = middle + 1
            } else {
                high = middle
            }
        }
        low
    }

    #[inline]
    pub(crate) fn suffix(&self, row: usize) -> &[u8] {
        &self.keys[self.start_of(row).0 as usize..self.ends[row].0 as usize]
    }

    #[inline]
    fn start_of(&self, row: usize) -> (u32, u32) {
        row.checked_sub(1).map_or((0, 0), |previous| self.ends[previous])
    }

    fn decode(&self, source: &Source, entries: &Entries) -> Result<()> {
        let is_missing = |field: &Field| self.columns[slot(*field)].get().is_none();
        let fields: Vec<Field> = source.fields.iter().copied().filter(is_missing).collect();
        let decoder = Decoder::new(&source.table, source.index(), &fields);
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

impl Drop for Block {
    fn drop(&mut self) {
        self.cache_bytes.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}
