//! A position in a sorted file.

use reckon_error::{Result, internal};
use reckon_store::Direction;

use super::SortedFile;
use super::block::{Block, Stored};

/// It keeps the last block that it read, so keys that lie together cost one read. It is at a write
/// only while its last move returned true.
pub(crate) struct FileCursor<'a> {
    pub(crate) file: &'a SortedFile,
    /// The segment that `index` belongs to.
    segment: Option<usize>,
    index: Block,
    /// Where `index` lists `block`.
    block_at: Option<usize>,
    block: Block,
    at: usize,
}

impl<'a> FileCursor<'a> {
    pub(crate) fn new(file: &'a SortedFile) -> Self {
        let index = Block::default();
        Self { file, segment: None, index, block_at: None, block: Block::default(), at: 0 }
    }

    #[inline]
    pub(crate) fn key(&self) -> &[u8] {
        self.block.key(self.at)
    }

    #[inline]
    pub(crate) fn stored(&self) -> Stored<'_> {
        self.block.stored(self.at)
    }

    /// Moves to the write of `key`, whose [hash](super::key_hash) is `hash`.
    #[inline]
    pub(crate) fn find(&mut self, key: &[u8], hash: u64) -> Result<bool> {
        let file = self.file;
        let Some(segment) = file.segments.get(file.segment_from(key)) else { return Ok(false) };
        Ok(*segment.first <= *key
            && segment.filter.may_have(hash, &file.file)?
            && self.seek(key)?
            && self.key() == key)
    }

    /// Moves to the first write at or after `key`.
    pub(super) fn seek(&mut self, key: &[u8]) -> Result<bool> {
        let segment = self.file.segment_from(key);
        if segment == self.file.segments.len() {
            return Ok(false);
        }
        self.load_segment(segment)?;
        self.load_block(self.index.position(key))?;
        self.at = self.block.position(key);
        Ok(true)
    }

    /// Moves to the last write before `key`.
    pub(super) fn seek_before(&mut self, key: &[u8]) -> Result<bool> {
        if self.seek(key)? {
            return self.step(Direction::Backward);
        }
        self.file.segments.last().map_or(Ok(false), |segment| self.seek(&segment.last))
    }

    #[inline]
    pub(crate) fn step(&mut self, direction: Direction) -> Result<bool> {
        match neighbour(Some(self.at), self.block.len(), direction) {
            Some(at) => self.at = at,
            None => return self.step_to_next_block(direction),
        }
        Ok(true)
    }

    fn step_to_next_block(&mut self, direction: Direction) -> Result<bool> {
        let first_of = |count: usize| direction.next(&mut (0..count)).unwrap_or(0);
        if let Some(block) = neighbour(self.block_at, self.index.len(), direction) {
            self.load_block(block)?;
        } else if let Some(segment) = neighbour(self.segment, self.file.segments.len(), direction) {
            self.load_segment(segment)?;
            self.load_block(first_of(self.index.len()))?;
        } else {
            return Ok(false);
        }
        self.at = first_of(self.block.len());
        Ok(true)
    }

    fn load_segment(&mut self, segment: usize) -> Result<()> {
        if self.segment.take() != Some(segment) {
            self.block_at = None;
            self.file.read(self.file.segments[segment].index, &mut self.index.bytes)?;
        }
        self.segment = Some(segment);
        Ok(())
    }

    fn load_block(&mut self, at: usize) -> Result<()> {
        if self.block_at.take() != Some(at) {
            let Stored::Apart(extent) = self.index.stored(at) else {
                return Err(internal("an index lists no block"));
            };
            self.file.read(extent, &mut self.block.bytes)?;
        }
        self.block_at = Some(at);
        Ok(())
    }
}

/// The next of `count` positions.
#[inline]
fn neighbour(at: Option<usize>, count: usize, direction: Direction) -> Option<usize> {
    match direction {
        Direction::Forward => Some(at? + 1).filter(|next| *next < count),
        Direction::Backward => at?.checked_sub(1),
    }
}
