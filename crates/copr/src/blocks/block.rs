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

use super::{Age, ColumnCache};
use crate::Source;

/// A write costs the cache one block, and a slice of a block keeps all of it alive.
pub(crate) const BLOCK_LIMIT: ReadLimit = ReadLimit { keys: 2048, bytes: 256 << 10 };

/// Every entry in a range of one index, or of a table's rows.
pub(crate) struct Block {
    pub(crate) range: KeyRange,
    pub(super) valid_from: Age,
    /// The definition that it was decoded by.
    table: Arc<Table>,
    /// The keys without their prefix, end to end.
    keys: Box<[u8]>,
    /// For each entry: where its key ends, and the stored bytes of all entries up to it.
    ends: Box<[(u32, u32)]>,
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

fn dense_start(entries: &Entries) -> Option<(Key, u64)> {
    let (head, first) = numbered(entries.iter().next()?.0)?;
    let mut keys = entries.iter().map(|(key, _)| numbered(key)).zip(0..);
    keys.all(|(key, row)| key == Some((head, first.wrapping_add(row))))
        .then(|| (head.into(), first))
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
        let _server = MemoryScope::server();
        let (mut keys, mut stored_bytes) = (Vec::new(), 0);
        let ends = entries.iter().map(|(key, value)| {
            keys.extend_from_slice(&key[PREFIX_BYTES..]);
            stored_bytes += key.len() + value.len();
            (keys.len() as u32, stored_bytes as u32)
        });
        let block = Self {
            range: range.clone(),
            valid_from,
            table: source.table.clone(),
            ends: ends.collect(),
            keys: keys.into(),
            dense: dense_start(entries),
            columns: (0..=source.table.columns.len()).map(|_| OnceLock::new()).collect(),
            bytes: AtomicU64::new(0),
            cache_bytes: cache.bytes.clone(),
        };
        let Self { keys, ends, columns, .. } = &block;
        block
            .count(size_of::<Self>() + keys.len() + size_of_val(&**ends) + size_of_val(&**columns));
        block.decode(source, entries)?;
        Ok(Arc::new(block))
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

    fn rows_before(&self, key: &[u8]) -> usize {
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
        for (field, column) in fields.into_iter().zip(rows.into_columns()) {
            let bytes = column.heap_bytes();
            if self.columns[slot(field)].set(column).is_ok() {
                self.count(bytes);
            }
        }
        Ok(())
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
