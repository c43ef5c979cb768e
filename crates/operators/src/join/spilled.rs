//! The build side of a hash join that did not fit in memory.
//!
//! The rows are sorted by their key's hash into one file of small blocks, and only each block's last
//! hash stays in memory. A left row then costs one read. Partitioning both sides would read less at
//! random, but this keeps the left side streaming and in order, and a heavy key is just a long
//! stretch of blocks.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::DefaultHashBuilder;
use reckon_error::Result;
use reckon_expr::{Context, Expr};
use reckon_types::Batch;

use super::{JoinKey, Wanted};
use crate::sort::{Keyed, Sorter};
use crate::spill::{BatchFile, SpillBlock, cell_bytes, rows_within};

const LEAST_BLOCK_BYTES: usize = 2 << 10;
/// Blocks grow to keep their list under this share of the quota.
const LIST_SHARE: u64 = 16;

/// Gathers the rows.
#[derive(Default)]
pub(super) struct Spiller {
    hasher: DefaultHashBuilder,
    sorter: Sorter,
    bytes: usize,
}

pub(super) struct SpilledTable {
    hasher: DefaultHashBuilder,
    file: BatchFile,
    blocks: Vec<(Hash, SpillBlock)>,
    /// The key of each row of the current left batch that has one.
    probes: Keys,
    probe: usize,
    /// The block in which the current probe goes on, and how many of its matches there were given.
    resume: Option<(usize, usize)>,
}

type Hash = [u8; 8];

/// The join keys of some rows of a batch.
#[derive(Default)]
pub(super) struct Keys {
    rows: Vec<u32>,
    ranges: Vec<Range<usize>>,
    bytes: Vec<u8>,
    seen_rows: u32,
}

impl Keys {
    pub(super) fn of(
        keys: &[JoinKey],
        side: fn(&JoinKey) -> &Expr,
        batch: &Batch,
        cx: &Context,
    ) -> Result<Self> {
        let mut found = Self::default();
        JoinKey::for_each_row(keys, side, batch, cx, |key| found.push(key))?;
        Ok(found)
    }

    /// Adds the batch's next row. One with no key matches nothing, and is left out.
    pub(super) fn push(&mut self, key: Option<&[u8]>) {
        if let Some(key) = key {
            self.rows.push(self.seen_rows);
            self.ranges.push(self.bytes.len()..self.bytes.len() + key.len());
            self.bytes.extend_from_slice(key);
        }
        self.seen_rows += 1;
    }

    /// What the rows are sorted by: the hash, and then the key.
    fn write(&self, position: usize, hasher: &DefaultHashBuilder, out: &mut Vec<u8>) {
        let key = &self.bytes[self.ranges[position].clone()];
        out.extend(hasher.hash_one(key).to_be_bytes());
        out.extend_from_slice(key);
    }
}

fn hash_of(sort_key: &[u8]) -> Hash {
    *sort_key.first_chunk().expect("a sort key begins with a hash")
}

impl Spiller {
    pub(super) fn push(&mut self, batch: &Batch, keys: &Keys, cx: &Context) -> Result<()> {
        self.bytes += cell_bytes(batch) + keys.bytes.len();
        let keyed =
            Keyed::new(batch.take(&keys.rows), |row, out| keys.write(row, &self.hasher, out));
        self.sorter.push(keyed, cx)
    }

    pub(super) fn finish(mut self, cx: &Context) -> Result<SpilledTable> {
        let most_blocks =
            cx.ledger.quota_bytes() / LIST_SHARE / size_of::<(Hash, SpillBlock)>() as u64;
        let block_bytes = (self.bytes / most_blocks.max(1) as usize).max(LEAST_BLOCK_BYTES);
        let mut file = BatchFile::create(cx)?;
        let mut blocks = Vec::new();
        while let Some(sorted) = self.sorter.pop(cx.batch_rows, cx)? {
            let keys = sorted.keys();
            let step = rows_within(&sorted.0, block_bytes);
            let mut start = 0;
            while start < sorted.len() {
                let mut end = sorted.len().min(start + step);
                // Whoever reads a block of one key wants all of it, so that may be larger.
                while end < sorted.len() && keys.value(end) == keys.value(start) {
                    end += 1;
                }
                let block = file.append(&sorted.0.slice(start, end - start))?;
                blocks.push((hash_of(keys.value(end - 1)), block));
                start = end;
            }
        }
        let hasher = self.hasher;
        let probes = Keys::default();
        Ok(SpilledTable { hasher, file, blocks, probes, probe: 0, resume: None })
    }
}

impl SpilledTable {
    pub(super) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub(super) fn start(&mut self, probes: Keys) {
        self.probes = probes;
        self.probe = 0;
        self.resume = None;
    }

    pub(super) fn skip_to(&mut self, left_row: usize) {
        let probe = self.probes.rows.partition_point(|&row| (row as usize) < left_row);
        if probe > self.probe {
            self.probe = probe;
            self.resume = None;
        }
    }

    /// As [`Partners::next_pairs`](super::Partners::next_pairs).
    pub(super) fn next_pairs(
        &mut self,
        Wanted { first_only, max_rows }: Wanted,
        cx: &Context,
    ) -> Result<Option<(Vec<u32>, Batch)>> {
        let mut left_rows = Vec::new();
        let mut pieces = Vec::new();
        let mut bytes = 0;
        let mut sort_key = Vec::new();
        while left_rows.len() < max_rows
            && bytes < cx.batch_bytes()
            && let Some(&left_row) = self.probes.rows.get(self.probe)
        {
            sort_key.clear();
            self.probes.write(self.probe, &self.hasher, &mut sort_key);
            let hash = hash_of(&sort_key);
            let first_block = || (self.blocks.partition_point(|(last, _)| *last < hash), 0);
            let (position, given) = self.resume.take().unwrap_or_else(first_block);
            if let Some(&(last_hash, block)) = self.blocks.get(position) {
                let rows = Keyed(self.file.read(block)?);
                let equal = rows.equal_to(&sort_key);
                let room = if first_only { 1 } else { max_rows - left_rows.len() };
                let count = (equal.len() - given).min(room);
                self.resume = match given + count < equal.len() {
                    _ if first_only && count > 0 => None,
                    true => Some((position, given + count)),
                    false => (last_hash == hash).then_some((position + 1, 0)),
                };
                if count > 0 {
                    bytes += rows.0.heap_bytes();
                    left_rows.resize(left_rows.len() + count, left_row);
                    pieces.push(rows.into_rows().slice(equal.start + given, count));
                }
            }
            self.probe += usize::from(self.resume.is_none());
        }
        Ok((!left_rows.is_empty()).then(|| (left_rows, Batch::concat(&pieces))))
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<(Hash, SpillBlock)>() + self.probes.bytes.capacity()
    }

    pub(super) fn spilled_bytes(&self) -> u64 {
        self.file.bytes()
    }
}
