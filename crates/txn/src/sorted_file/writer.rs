//! Makes a sorted file from ascending writes.

use std::sync::Arc;

use reckon_error::Result;
use reckon_spill::SpillFile;
use reckon_store::{Key, Write};

use super::block::{BlockBuilder, Stored};
use super::filter::{self, Filter, key_hash};
use super::{Extent, Segment, SortedFile};

/// Reading one write reads its whole block. The unit tests get many blocks from few writes.
const BLOCK_BYTES: usize = if cfg!(test) { 64 } else { 8 << 10 };
const SEGMENT_BLOCKS: usize = if cfg!(test) { 3 } else { 128 };
/// A longer value lies apart. A merge holds a block of every file, but only one such value.
const LONGEST_INLINE_VALUE: usize = BLOCK_BYTES;
const OUTPUT_BYTES: usize = 64 << 10;

/// Nothing else may append to its file until it has finished.
pub(crate) struct FileWriter {
    sorted: SortedFile,
    keeps_filters: bool,
    /// What comes next in the file.
    output: Vec<u8>,
    block: BlockBuilder,
    index: BlockBuilder,
    /// These three are of the open segment.
    first: Key,
    hashes: Vec<u64>,
    blocks: usize,
}

impl FileWriter {
    pub(crate) fn new(file: Arc<SpillFile>, level: usize, keeps_filters: bool) -> Self {
        let heap_bytes = size_of::<SortedFile>();
        Self {
            sorted: SortedFile { file, segments: Vec::new(), keys: 0, bytes: 0, heap_bytes, level },
            keeps_filters,
            output: Vec::new(),
            block: BlockBuilder::default(),
            index: BlockBuilder::default(),
            first: Key::default(),
            hashes: Vec::new(),
            blocks: 0,
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, (key, value): Write) -> Result<()> {
        let stored = match value {
            None => Stored::Deleted,
            Some(value) if value.len() <= LONGEST_INLINE_VALUE => Stored::Inline(value),
            Some(value) => {
                self.flush()?;
                Stored::Apart(Extent::of(self.sorted.file.append(value)?, value))
            }
        };
        if self.hashes.is_empty() {
            self.first = key.into();
        }
        self.hashes.push(key_hash(key));
        self.block.push(key, stored);
        self.sorted.keys += 1;
        self.sorted.bytes += (key.len() + value.map_or(0, <[u8]>::len)) as u64;
        if self.block.bytes() >= BLOCK_BYTES {
            self.end_block();
            if self.blocks == SEGMENT_BLOCKS {
                self.end_segment();
            }
            if self.output.len() >= OUTPUT_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<SortedFile> {
        self.end_block();
        self.end_segment();
        self.flush()?;
        self.sorted.segments.shrink_to_fit();
        Ok(self.sorted)
    }

    fn end_block(&mut self) {
        let Some(last) = self.block.last_key().map(Key::from) else { return };
        let start = self.output.len();
        self.block.finish(&mut self.output);
        self.index.push(&last, Stored::Apart(self.extent_from(start)));
        self.blocks += 1;
    }

    fn end_segment(&mut self) {
        let Some(last) = self.index.last_key().map(Key::from) else { return };
        let start = self.output.len();
        self.index.finish(&mut self.output);
        let index = self.extent_from(start);
        let bits = filter::build(&self.hashes);
        let filter = if self.keeps_filters {
            Filter::InMemory(bits)
        } else {
            self.output.extend_from_slice(&bits);
            Filter::on_disk(index.offset + index.length, &bits)
        };
        let first = std::mem::take(&mut self.first);
        self.sorted.heap_bytes +=
            size_of::<Segment>() + first.len() + last.len() + filter.heap_bytes();
        self.sorted.segments.push(Segment { first, last, index, filter });
        self.hashes.clear();
        self.blocks = 0;
    }

    /// Of the output from `start` on.
    fn extent_from(&self, start: usize) -> Extent {
        Extent::of(self.sorted.file.bytes() + start as u64, &self.output[start..])
    }

    fn flush(&mut self) -> Result<()> {
        self.sorted.file.append(&self.output)?;
        self.output.clear();
        Ok(())
    }
}
