//! Scans forward by merging the sources.

use std::ops::Range;

use lsm_tree::Result;
use lsm_tree::table::DataBlock;

use super::SnapshotRuns;
use super::blocks::TableBlocks;
use crate::{Entries, Key};

/// A source decodes a few entries at first, since most scans are short, and more as it is used.
const FIRST_CHUNK_ENTRIES: usize = 4;
const MAX_CHUNK_ENTRIES: usize = 256;
const MAX_CHUNK_BYTES: usize = 32 << 10;

impl SnapshotRuns {
    /// Shows `visit` the entries in `start..end`, a stretch at a time, until it returns false.
    pub(in crate::embedded) fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        mut visit: impl FnMut(&Entries, Range<usize>) -> bool,
    ) -> Result<()> {
        let runs = self.runs.runs.iter().map(|run| Some(TableBlocks::new(self.runs.tree, run)));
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
            // Sources mostly take turns in long stretches, which need no comparison for each entry.
            let others = cursors.iter().enumerate().filter(|&(index, _)| index != first);
            let bound = others.map(|(_, cursor)| cursor.key()).min().map(Key::from);
            let cursor = &mut cursors[first];
            loop {
                let Chunk { entries, deleted, .. } = &cursor.chunk;
                let end = bound.as_ref().map_or(entries.len(), |bound| entries.position(bound));
                if end <= cursor.at {
                    break;
                }
                let gaps = deleted.iter().copied().filter(|at| (cursor.at..end).contains(at));
                let mut start = cursor.at;
                for gap in gaps.chain([end]) {
                    if start < gap && !visit(entries, start..gap) {
                        return Ok(());
                    }
                    start = gap + 1;
                }
                cursor.at = end - 1;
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
    sources: &'a SnapshotRuns,
    /// `None` for the memtable.
    run: Option<TableBlocks<'a>>,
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
            None => self.sources.visit_memtable(start, self.end, |(key, value)| {
                self.chunk.entries.push(key, value.unwrap_or_default());
                self.chunk.settle_last(value.is_none())
            }),
            Some(blocks) => {
                let table = blocks.table_from(start);
                if table.is_some_and(|table| **table.metadata.key_range.min() < *self.end)
                    && let Some(block) = blocks.block_from(start)?.cloned()
                {
                    let end = Some(self.end).filter(|end| !blocks.block_ends_before(end));
                    self.chunk.decode(&block, start, end);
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
    /// The positions of those that are deletions.
    deleted: Vec<usize>,
    max_entries: usize,
}

impl Chunk {
    fn restart(&mut self) {
        self.entries.clear();
        self.deleted.clear();
        self.max_entries = (4 * self.max_entries).clamp(FIRST_CHUNK_ENTRIES, MAX_CHUNK_ENTRIES);
    }

    /// Follows each push of an entry. Returns whether there is room for more.
    #[inline]
    fn settle_last(&mut self, is_deletion: bool) -> bool {
        let at = self.entries.len() - 1;
        // Neighbours nearly always differ in their last byte, which spares a call to compare them.
        let is_same = |a: &[u8], b: &[u8]| a.last() == b.last() && a == b;
        if at > 0 && is_same(self.entries.get(at - 1).0, self.entries.get(at).0) {
            self.entries.pop();
        } else if is_deletion {
            self.deleted.push(at);
        }
        self.entries.len() < self.max_entries && self.entries.bytes() < MAX_CHUNK_BYTES
    }

    /// `end` is `None` if the block lies before it.
    fn decode(&mut self, block: &DataBlock, start: &[u8], end: Option<&[u8]>) {
        let bytes: &[u8] = block.as_slice();
        let mut items = block.iter();
        items.seek(start);
        let is_past = |key: &[u8]| end.is_some_and(|end| key >= end);
        for item in items {
            let [head, tail, value] = [item.prefix, Some(item.key), item.value]
                .map(|at| at.map_or(0..0, |at| at.0..at.1));
            // Every few entries have a whole key. Only those are compared, and the excess is cut off.
            if head.is_empty() && is_past(&bytes[tail.clone()]) {
                break;
            }
            self.entries.push_parts(bytes, [head, tail, value]);
            if !self.settle_last(item.value_type.is_tombstone()) {
                break;
            }
        }
        while self.entries.last().is_some_and(|(key, _)| is_past(key)) {
            self.entries.pop();
        }
    }
}
