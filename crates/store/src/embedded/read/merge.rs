//! Merges layers into the newest write of each key.
//!
//! Layers mostly take turns in long stretches. So the merge hands out a stretch of one block at a
//! time, found by a search, and compares no single entries.

use std::io;
use std::ops::Range;

use crate::embedded::layout::{Layer, Reading};
use crate::embedded::table::{Block, Chunk};
use crate::{Direction, Key, KeyRange};

/// A memtable copies a few entries at first, since most scans are short, and more as it is used.
const FIRST_CHUNK_ENTRIES: usize = 4;
const MOST_CHUNK_ENTRIES: usize = 1024;

pub(in crate::embedded) struct Merge<'a> {
    layers: &'a [Layer],
    range: KeyRange,
    reading: Reading,
    /// The one whose turn is next comes last.
    waiting: Vec<Cursor>,
    /// The one whose stretch has been handed out.
    current: Option<Cursor>,
    /// Of all blocks so far.
    pub read_bytes: u64,
}

struct Cursor {
    /// The position of its layer.
    age: usize,
    /// What is left of it.
    chunk: Chunk,
    /// Of its next entry.
    key: Key,
    enough: usize,
}

impl<'a> Merge<'a> {
    pub(in crate::embedded) fn new(
        layers: &'a [Layer],
        range: KeyRange,
        reading: Reading,
    ) -> io::Result<Self> {
        let mut merge =
            Self { layers, range, reading, waiting: Vec::new(), current: None, read_bytes: 0 };
        for age in 0..layers.len() {
            merge.start_cursor(age, None, FIRST_CHUNK_ENTRIES)?;
        }
        Ok(merge)
    }

    /// The next entries. They ascend in the block, whatever the direction.
    pub(in crate::embedded) fn next(&mut self) -> io::Result<Option<(&Block, Range<usize>)>> {
        if let Some(cursor) = self.current.take() {
            self.resume(cursor)?;
        }
        let Some(mut first) = self.waiting.pop() else { return Ok(None) };
        let direction = self.reading.direction;
        while let Some(mut older) = self.waiting.pop_if(|next| next.key == first.key) {
            direction.next(&mut older.chunk.entries);
            self.resume(older)?;
        }
        let Chunk { block, entries } = &mut first.chunk;
        let mut stretch = entries.clone();
        let bound = self.waiting.last().map(|next| block.search(&next.key));
        match direction {
            Direction::Forward => {
                stretch.end = bound.map_or(entries.end, |(Ok(at) | Err(at))| at.min(entries.end));
                entries.start = stretch.end;
            }
            Direction::Backward => {
                let after = bound.map_or(0, |found| found.map_or_else(|at| at, |at| at + 1));
                stretch.start = after.max(entries.start);
                entries.end = stretch.start;
            }
        }
        Ok(Some((&self.current.insert(first).chunk.block, stretch)))
    }

    /// Leaves out everything up to `bound`, which must lie past the first entry of the last stretch.
    pub(in crate::embedded) fn skip_to(&mut self, bound: Key) -> io::Result<()> {
        match self.reading.direction {
            Direction::Forward => self.range.start = bound,
            Direction::Backward => self.range.end = bound,
        }
        let behind = self.waiting.extract_if(.., |cursor| !self.range.contains(&cursor.key));
        let ages: Vec<_> = behind.chain(self.current.take()).map(|cursor| cursor.age).collect();
        ages.into_iter().try_for_each(|age| self.start_cursor(age, None, FIRST_CHUNK_ENTRIES))
    }

    /// Puts back a cursor that has given up some entries.
    fn resume(&mut self, mut cursor: Cursor) -> io::Result<()> {
        let Chunk { block, entries } = &cursor.chunk;
        let direction = self.reading.direction;
        if let Some(at) = direction.next(&mut entries.clone()) {
            cursor.key = block.key(at);
            self.enqueue(cursor);
            return Ok(());
        }
        let last = block.key(entries.start - usize::from(direction == Direction::Forward));
        self.start_cursor(cursor.age, Some(&last), MOST_CHUNK_ENTRIES.min(4 * cursor.enough))
    }

    fn start_cursor(&mut self, age: usize, after: Option<&Key>, enough: usize) -> io::Result<()> {
        let direction = self.reading.direction;
        let rest = after.map(|key| {
            let mut rest = self.range.clone();
            rest.resume_after(key, direction);
            rest
        });
        let range = rest.as_ref().unwrap_or(&self.range);
        if let Some(chunk) = self.layers[age].chunk(range, self.reading, enough)?
            && let Some(first) = direction.next(&mut chunk.entries.clone())
        {
            self.read_bytes += chunk.block.bytes().len() as u64;
            self.enqueue(Cursor { age, key: chunk.block.key(first), chunk, enough });
        }
        Ok(())
    }

    fn enqueue(&mut self, cursor: Cursor) {
        let comes_later = |other: &Cursor| {
            let by_key = match self.reading.direction {
                Direction::Forward => other.key.cmp(&cursor.key),
                Direction::Backward => cursor.key.cmp(&other.key),
            };
            by_key.then(other.age.cmp(&cursor.age)).is_gt()
        };
        let at = self.waiting.iter().rposition(comes_later).map_or(0, |at| at + 1);
        self.waiting.insert(at, cursor);
    }
}
