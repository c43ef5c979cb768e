//! Scans forward by merging the sources.

use lsm_tree::Result;
use lsm_tree::table::DataBlock;

use super::Sources;
use super::blocks::Blocks;
use crate::{Entries, Key, Write};

/// A source decodes a few entries at first, since most scans are short, and more as it is used.
const FIRST_CHUNK_ENTRIES: usize = 4;
const MAX_CHUNK_ENTRIES: usize = 256;
const MAX_CHUNK_BYTES: usize = 32 << 10;

impl Sources {
    /// Shows `visit` the entries in `start..end`, until it returns false.
    pub(in crate::embedded) fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<()> {
        let runs = self.runs.runs.iter().map(|run| Some(Blocks::new(self.runs.tree, run)));
        let mut cursors = Vec::with_capacity(1 + runs.len());
        for run in [None].into_iter().chain(runs) {
            let mut cursor = Cursor { sources: self, run, end, chunk: Chunk::default(), at: 0 };
            if cursor.fill(start)? {
                cursors.push(cursor);
            }
        }
        // Of equal keys, the first is the newest.
        while let Some(first) = (0..cursors.len()).min_by_key(|&index| cursors[index].key()) {
            for older in (first + 1..cursors.len()).rev() {
                if cursors[older].key() == cursors[first].key() && !cursors[older].advance()? {
                    cursors.remove(older);
                }
            }
            // Sources mostly take turns in long stretches, which need one comparison an entry.
            let others = cursors.iter().enumerate().filter(|&(index, _)| index != first);
            let bound = others.map(|(_, cursor)| cursor.key()).min().map(Key::from);
            let cursor = &mut cursors[first];
            loop {
                let (key, value) = cursor.chunk.entries.get(cursor.at);
                if bound.as_deref().is_some_and(|bound| key >= bound) {
                    break;
                }
                if !cursor.chunk.deleted[cursor.at] && !visit(key, value) {
                    return Ok(());
                }
                if !cursor.advance()? {
                    cursors.remove(first);
                    break;
                }
            }
        }
        Ok(())
    }
}

struct Cursor<'a> {
    sources: &'a Sources,
    /// `None` for the memtable.
    run: Option<Blocks<'a>>,
    end: &'a [u8],
    chunk: Chunk,
    at: usize,
}

impl Cursor<'_> {
    #[inline]
    fn key(&self) -> &[u8] {
        self.chunk.entries.get(self.at).0
    }

    /// Returns whether there is another entry.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if self.at + 1 < self.chunk.entries.len() {
            self.at += 1;
            return Ok(true);
        }
        self.fill(&Key::concat(self.key(), &[0]))
    }

    /// Decodes the next chunk, and returns whether it has an entry.
    fn fill(&mut self, start: &[u8]) -> Result<bool> {
        self.at = 0;
        self.chunk.restart();
        match &mut self.run {
            None => self.sources.visit_memtable(start, self.end, |write| self.chunk.push(write)),
            Some(blocks) => {
                let table = blocks.table_from(start);
                if table.is_some_and(|table| **table.metadata.key_range.min() < *self.end)
                    && let Some(block) = blocks.block_from(start)?
                {
                    self.chunk.decode(block, start, self.end);
                }
            }
        }
        Ok(!self.chunk.entries.is_empty())
    }
}

/// The newest entry of each of some consecutive keys of one source.
#[derive(Default)]
struct Chunk {
    entries: Entries,
    deleted: Vec<bool>,
    max_entries: usize,
    /// Where a key is put together from the prefix that it shares and its own rest.
    key: Vec<u8>,
}

impl Chunk {
    fn restart(&mut self) {
        self.entries.clear();
        self.deleted.clear();
        self.max_entries = (4 * self.max_entries).clamp(FIRST_CHUNK_ENTRIES, MAX_CHUNK_ENTRIES);
    }

    /// Returns whether there is room for more.
    #[inline]
    fn push(&mut self, (key, value): Write) -> bool {
        if self.entries.last().is_none_or(|(last, _)| last != key) {
            self.entries.push(key, value.unwrap_or_default());
            self.deleted.push(value.is_none());
        }
        self.entries.len() < self.max_entries && self.entries.bytes() < MAX_CHUNK_BYTES
    }

    fn decode(&mut self, block: &DataBlock, start: &[u8], end: &[u8]) {
        let bytes: &[u8] = block.as_slice();
        let mut key = std::mem::take(&mut self.key);
        let mut items = block.iter();
        items.seek(start);
        for item in items {
            key.clear();
            key.extend_from_slice(item.prefix.map_or(&[][..], |at| &bytes[at.0..at.1]));
            key.extend_from_slice(&bytes[item.key.0..item.key.1]);
            let value = item.value.map_or(&[][..], |at| &bytes[at.0..at.1]);
            let value = (!item.value_type.is_tombstone()).then_some(value);
            if *key >= *end || !self.push((&key, value)) {
                break;
            }
        }
        self.key = key;
    }
}
