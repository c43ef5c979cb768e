//! Writes that have been moved to disk, in key order.
//!
//! The writes lie in [blocks](block), and about a megabyte of blocks makes a *segment*. Each segment
//! ends with a [filter] of its keys, and an index that is a block too. Memory holds only where the
//! segments are, and their filters if there is room. No other process reads a file, so its format
//! has no version.

mod block;
mod cursor;
mod filter;
mod writer;

use std::sync::Arc;

pub(crate) use block::Stored;
pub(crate) use cursor::FileCursor;
pub(crate) use filter::{filter_bytes, key_hash};
use reckon_error::{Result, corrupt};
use reckon_spill::SpillFile;
use reckon_store::{Direction, Key, KeyRange};
pub(crate) use writer::FileWriter;
use xxhash_rust::xxh3::xxh3_64;

use self::filter::Filter;

pub(crate) struct SortedFile {
    /// It may hold other sorted files too.
    pub(crate) file: Arc<SpillFile>,
    segments: Vec<Segment>,
    pub(crate) keys: u64,
    /// The total length of the keys and values.
    pub(crate) bytes: u64,
    pub(crate) heap_bytes: usize,
    /// How many rounds of merging have made it.
    pub(crate) level: usize,
}

struct Segment {
    first: Key,
    last: Key,
    /// A block that has each block's extent under its last key.
    index: Extent,
    filter: Filter,
}

/// Some bytes of a file. They will be committed, so damage to them must not go unnoticed.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    offset: u64,
    length: u64,
    checksum: u64,
}

impl SortedFile {
    /// A cursor at the write with which a scan of `range` begins, if there is one.
    pub(crate) fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
    ) -> Result<Option<FileCursor<'_>>> {
        let segment = self.segments.get(self.segment_from(&range.start));
        if segment.is_none_or(|segment| segment.first >= range.end) {
            return Ok(None);
        }
        let mut cursor = FileCursor::new(self);
        let is_found = match direction {
            Direction::Forward => cursor.seek(&range.start)?,
            Direction::Backward => cursor.seek_before(&range.end)?,
        };
        Ok((is_found && range.contains(cursor.key())).then_some(cursor))
    }

    pub(crate) fn ends_before(&self, key: &[u8]) -> bool {
        self.segment_from(key) == self.segments.len()
    }

    /// `next` lies in the same file, and has later keys.
    pub(crate) fn followed_by(mut self, next: Self) -> Self {
        self.segments.extend(next.segments);
        self.keys += next.keys;
        self.bytes += next.bytes;
        self.heap_bytes += next.heap_bytes;
        self
    }

    /// The number of the first segment with a key at or after `key`.
    fn segment_from(&self, key: &[u8]) -> usize {
        self.segments.partition_point(|segment| *segment.last < *key)
    }

    /// Replaces what `out` holds.
    pub(crate) fn read(&self, extent: Extent, out: &mut Vec<u8>) -> Result<()> {
        let length = extent.length as usize;
        out.reserve_exact(length.saturating_sub(out.len()));
        out.resize(length, 0);
        self.file.read(extent.offset, out)?;
        if xxh3_64(out) == extent.checksum {
            Ok(())
        } else {
            Err(corrupt("a temporary file with the transaction's writes"))
        }
    }
}

impl Extent {
    fn of(offset: u64, bytes: &[u8]) -> Self {
        Self { offset, length: bytes.len() as u64, checksum: xxh3_64(bytes) }
    }

    fn encode(self) -> [[u8; 8]; 3] {
        [self.offset, self.length, self.checksum].map(u64::to_le_bytes)
    }

    fn decode(bytes: &[u8]) -> Self {
        let field = |at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        Self { offset: field(0), length: field(1), checksum: field(2) }
    }
}
