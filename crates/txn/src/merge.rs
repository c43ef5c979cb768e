//! Reads many layers as one.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use reckon_error::Result;
use reckon_store::{Direction, KeyRange, ReadLimit, Write, WriteBatch};

use crate::sorted_file::{FileCursor, SortedFile, Stored};

/// The layers' writes in the order of a scan. For a key in several, the newest wins.
pub(crate) struct Merge<'a> {
    /// Oldest first.
    sources: Vec<Source<'a>>,
    /// The sources that have a write left, with the one whose turn it is last.
    queue: Vec<usize>,
    range: &'a KeyRange,
    direction: Direction,
    long_value: Vec<u8>,
}

enum Source<'a> {
    File(FileCursor<'a>),
    Batch { write: Write<'a>, batch: &'a WriteBatch, rest: Range<usize> },
}

impl Source<'_> {
    #[inline]
    fn key(&self) -> &[u8] {
        match self {
            Self::File(cursor) => cursor.key(),
            Self::Batch { write, .. } => write.0,
        }
    }
}

impl<'a> Merge<'a> {
    /// Both lists have their oldest first, and the files are the older.
    pub(crate) fn new(
        files: &'a [Arc<SortedFile>],
        batches: impl IntoIterator<Item = &'a WriteBatch>,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Result<Self> {
        let mut sources = Vec::new();
        for file in files {
            sources.extend(file.scan(range, direction)?.map(Source::File));
        }
        sources.extend(batches.into_iter().filter_map(|batch| {
            let mut rest = batch.ranks(range);
            Some(Source::Batch { write: batch.at_rank(direction.next(&mut rest)?), batch, rest })
        }));
        let mut merge = Self { sources, queue: Vec::new(), range, direction, long_value: vec![] };
        (0..merge.sources.len()).for_each(|source| merge.enqueue(source));
        Ok(merge)
    }

    /// Of the current write. `None` at the end.
    #[inline]
    pub(crate) fn key(&self) -> Option<&[u8]> {
        self.queue.last().map(|&source| self.sources[source].key())
    }

    #[inline]
    pub(crate) fn current(&mut self) -> Result<Option<Write<'_>>> {
        let Some(&source) = self.queue.last() else { return Ok(None) };
        let cursor = match &self.sources[source] {
            Source::File(cursor) => cursor,
            Source::Batch { write, .. } => return Ok(Some(*write)),
        };
        let value = match cursor.stored() {
            Stored::Deleted => None,
            Stored::Inline(value) => Some(value),
            Stored::Apart(extent) => {
                cursor.file.read(extent, &mut self.long_value)?;
                Some(&self.long_value[..])
            }
        };
        Ok(Some((cursor.key(), value)))
    }

    /// Moves to the next key.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<()> {
        let Some(newest) = self.queue.pop() else { return Ok(()) };
        while let Some(older) =
            self.queue.pop_if(|next| self.sources[*next].key() == self.sources[newest].key())
        {
            self.step(older)?;
        }
        self.step(newest)
    }

    /// Takes the writes up to the one that reaches `size`. `None` at the end.
    pub(crate) fn next_part(&mut self, mut size: ReadLimit) -> Result<Option<WriteBatch>> {
        let mut part = WriteBatch::new();
        while let Some((key, value)) = self.current()? {
            part.write(key, value);
            let is_full = size.spend(key, value.unwrap_or_default());
            self.advance()?;
            if is_full {
                break;
            }
        }
        self.long_value = Vec::new();
        Ok((!part.is_empty()).then_some(part))
    }

    #[inline]
    fn step(&mut self, source: usize) -> Result<()> {
        let has_more = match &mut self.sources[source] {
            Source::File(cursor) => {
                cursor.step(self.direction)?
                    && match self.direction {
                        Direction::Forward => *cursor.key() < *self.range.end,
                        Direction::Backward => *cursor.key() >= *self.range.start,
                    }
            }
            Source::Batch { write, batch, rest } => {
                self.direction.next(rest).map(|rank| *write = batch.at_rank(rank)).is_some()
            }
        };
        if has_more {
            self.enqueue(source);
        }
        Ok(())
    }

    #[inline]
    fn enqueue(&mut self, source: usize) {
        let key = self.sources[source].key();
        let comes_later = |other: &usize| {
            let by_key = scan_order(self.direction, self.sources[*other].key(), key);
            by_key.then(source.cmp(other)).is_gt()
        };
        // Layers often hold long stretches that no other one breaks into.
        if self.queue.last().is_none_or(comes_later) {
            self.queue.push(source);
        } else {
            self.queue.insert(self.queue.partition_point(comes_later), source);
        }
    }
}

#[inline]
pub(crate) fn scan_order(direction: Direction, a: &[u8], b: &[u8]) -> Ordering {
    match direction {
        Direction::Forward => a.cmp(b),
        Direction::Backward => b.cmp(a),
    }
}
