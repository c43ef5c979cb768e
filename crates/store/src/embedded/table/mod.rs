//! A file of sorted writes that never changes: its blocks, a filter of its keys, and an index.

mod block;
mod filter;
mod writer;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reckon_meter::ServerArc;
use serde::{Deserialize, Serialize};

pub(super) use self::block::{BLOCK_BYTES, Block, BlockBuilder, Chunk};
pub(super) use self::filter::KeyHash;
pub(super) use self::writer::{Compression, TableWriter};
use super::checksum::verified;
use super::files::{FileId, Files, StoredFile, TABLE, damaged};
use crate::{Direction, Key, KeyRange};

/// The last byte of a piece, before its checksum.
const RAW: u8 = 0;
const LZ4: u8 = 1;
/// The index's offset ends the file.
const FOOTER_BYTES: u64 = 8;
/// A larger value would push out many blocks, and reading it again costs little beside copying it.
const LARGEST_CACHED_BYTES: usize = 1 << 20;

pub(super) struct Table {
    pub(super) file: StoredFile,
    pub(super) index: Index,
    is_damaged: AtomicBool,
}

/// It stays in memory, and is about a 400th of the table.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) first_key: Key,
    /// Of each block of entries.
    pub(super) last_keys: Vec<Key>,
    /// Where each block ends. The filter's pages follow the entries, as blocks of one value.
    pub(super) ends: Vec<u64>,
    keys: usize,
    /// The length of all keys and values, and of the keys that are deletions.
    pub(super) entry_bytes: u64,
    pub(super) deletion_bytes: u64,
}

/// Whether a block that has to be read stays in the cache.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caching {
    Keep,
    Bypass,
}

impl Index {
    fn heap_bytes(&self) -> u64 {
        let keys: usize =
            self.last_keys.iter().map(|key| size_of::<Key>() + key.heap_bytes()).sum();
        (keys + size_of_val(&*self.ends)) as u64
    }

    /// The first block that has `key` or a later one.
    #[inline]
    pub(super) fn block_from(&self, key: &[u8]) -> usize {
        self.last_keys.partition_point(|last| **last < *key)
    }

    pub(super) fn start_of(&self, block: usize) -> u64 {
        block.checked_sub(1).map_or(0, |previous| self.ends[previous])
    }
}

impl Table {
    fn new(file: StoredFile, index: Index) -> Arc<Self> {
        file.files.index_bytes.fetch_add(index.heap_bytes(), Relaxed);
        Arc::new(Self { file, index, is_damaged: false.into() })
    }

    pub(super) fn open(files: &Arc<Files>, id: FileId) -> io::Result<Arc<Self>> {
        let file = StoredFile::listed(files, id, TABLE)?;
        let end = file.bytes().checked_sub(FOOTER_BYTES).ok_or_else(|| damaged(&file.path))?;
        let mut footer = [0; FOOTER_BYTES as usize];
        file.descriptor()?.read_exact_at(&mut footer, end)?;
        let piece = read_piece(&file, u64::from_le_bytes(footer).min(end)..end)?;
        let index = postcard::from_bytes(&piece).map_err(|_| damaged(&file.path))?;
        Ok(Self::new(file, index))
    }

    /// From its first key to its last.
    pub(super) fn range(&self) -> KeyRange {
        let last = self.index.last_keys.last().unwrap_or(&self.index.first_key);
        KeyRange::new(self.index.first_key.clone(), last.successor())
    }

    /// Whether a read has met damage.
    pub(super) fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    /// `false` is certain. A filter that cannot be read rules nothing out.
    pub(super) fn may_hold(&self, hash: KeyHash) -> bool {
        let (page, line) = hash.place(self.index.keys);
        let page = self.block(self.index.last_keys.len() + page, Caching::Keep).ok();
        page.is_none_or(|page| page.value(0).is_none_or(|page| hash.may_be_in(&page[line])))
    }

    /// The entries in `start..end` of the first block that has any.
    pub(super) fn chunk(
        &self,
        start: &[u8],
        end: &[u8],
        direction: Direction,
        caching: Caching,
    ) -> io::Result<Option<Chunk>> {
        let last_keys = &self.index.last_keys;
        let chunk_of = |number| {
            let block = self.block(number, caching)?;
            let entries = block.position(start)..block.position(end);
            Ok((!entries.is_empty()).then_some(Chunk { block, entries }))
        };
        let may_have_any = |number: usize| last_keys.get(number).is_some_and(|it| **it >= *start);
        let number = match direction {
            Direction::Forward => self.index.block_from(start),
            Direction::Backward => self.index.block_from(end),
        };
        if may_have_any(number)
            && let Some(chunk) = chunk_of(number)?
        {
            return Ok(Some(chunk));
        }
        // That block may begin at the end of the range, or later.
        match number.checked_sub(1) {
            Some(previous) if may_have_any(previous) => chunk_of(previous),
            _ => Ok(None),
        }
    }

    #[inline]
    pub(super) fn cached_block(&self, number: usize) -> Option<ServerArc<Block>> {
        self.file.files.blocks.get(&(self.file.id, number))
    }

    pub(super) fn block(&self, number: usize, caching: Caching) -> io::Result<ServerArc<Block>> {
        if let Some(block) = self.cached_block(number) {
            return Ok(block);
        }
        let block = ServerArc::try_new(|| self.read_block(number).map(Arc::new))?;
        if caching == Caching::Keep && block.bytes().len() <= LARGEST_CACHED_BYTES {
            block.with(|_| self.file.files.blocks.insert((self.file.id, number), block.clone()));
        }
        Ok(block)
    }

    /// Reads every block from the file.
    pub(super) fn check(&self) -> io::Result<()> {
        (0..self.index.ends.len()).try_for_each(|number| self.read_block(number).map(drop))
    }

    fn read_block(&self, number: usize) -> io::Result<Block> {
        let bytes = read_piece(&self.file, self.index.start_of(number)..self.index.ends[number]);
        let block = bytes.and_then(|it| Block::decode(it).ok_or_else(|| damaged(&self.file.path)));
        block.inspect_err(|error| {
            if error.kind() == ErrorKind::InvalidData && !self.is_damaged.swap(true, Relaxed) {
                tracing::error!("{error}");
            }
        })
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let files = &self.file.files;
        files.index_bytes.fetch_sub(self.index.heap_bytes(), Relaxed);
        for number in 0..self.index.ends.len() {
            files.blocks.remove(&(self.file.id, number));
        }
    }
}

fn read_piece(file: &StoredFile, place: Range<u64>) -> io::Result<Vec<u8>> {
    let mut piece = vec![0; (place.end - place.start) as usize];
    file.descriptor()?.read_exact_at(&mut piece, place.start).map_err(|error| {
        match error.kind() {
            ErrorKind::UnexpectedEof => damaged(&file.path),
            _ => error,
        }
    })?;
    let content = match verified(&piece, file.id ^ place.start).and_then(<[u8]>::split_last) {
        Some((&LZ4, packed)) => lz4_flex::block::decompress_size_prepended(packed).ok(),
        Some((&RAW, content)) => {
            piece.truncate(content.len());
            Some(piece)
        }
        _ => None,
    };
    content.ok_or_else(|| damaged(&file.path))
}
