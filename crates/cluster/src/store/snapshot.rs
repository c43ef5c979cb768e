//! Reads at one of MongoDB's cluster times.

use std::sync::Arc;

use mongodb::bson::Timestamp;
use reckon_error::Result;
use reckon_meter::{ServerArc, ServerOwned, current_ledger};
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Version};
use serde::{Deserialize, Serialize};

use super::block::{BLOCK_BYTES, END, StoredBlock, StoredValue};
use super::block_store::BlockStore;
use super::finder::{At, Finder};
use super::staged::Records;
use crate::engine::Attempt;
use crate::heads::HeadCount;

/// Of one query.
const MOST_BLOCKS: usize = 128;
/// The keys among which a query looks for blocks to fetch together.
const LOOKAHEAD_KEYS: usize = 4096;
/// A guess, until a scan has seen a block.
const KEYS_PER_BLOCK: usize = 64;
/// A scan that may return this many keys is likely to go on into the next range.
const LONG_SCAN_KEYS: usize = 1024;

/// All that a node needs to know of a snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SnapshotPoint {
    /// The parts of a cluster time.
    pub(super) time: (u32, u32),
    pub(super) version: Version,
    /// By family.
    pub(super) stamps: Vec<u64>,
    pub(super) heads: Vec<HeadCount>,
    pub(super) records: Records,
}

/// What the blocks hold. Callers get it [with the published commits](super::staged::with_published).
pub(super) struct MongoSnapshot {
    pub(super) blocks: ServerArc<BlockStore>,
    point: ServerOwned<SnapshotPoint>,
    /// The encoded point.
    address: ServerOwned<Vec<u8>>,
}

impl MongoSnapshot {
    pub(super) fn new(blocks: ServerArc<BlockStore>, point: &SnapshotPoint) -> Result<Arc<Self>> {
        let address = ServerOwned::try_new(|| reckon_peers::encode(point))?;
        Ok(Arc::new(Self { blocks, point: ServerOwned::new(|| point.clone()), address }))
    }

    pub(super) fn records(&self) -> &Records {
        &self.point.records
    }

    /// What is fetched stays for others, so only a statement's copies of it are its own.
    fn fetch<T>(&self, mut work: impl FnMut(&mut Finder) -> Attempt<T>) -> Result<ServerOwned<T>> {
        let ledger = current_ledger();
        let waiter = ledger.as_ref();
        let (time, increment) = self.point.time;
        let time = Timestamp { time, increment };
        let at = At::Snapshot { time, version: self.point.version, waiter };
        let mut finder = Finder { blocks: &self.blocks, at };
        ServerOwned::try_new(|| self.blocks.engine.retry(waiter, || work(&mut finder)))
    }

    /// Returns whether that used up the limit.
    #[inline]
    fn push(
        &self,
        (key, stored): (&[u8], StoredValue),
        limit: &mut ReadLimit,
        out: &mut Entries,
    ) -> Result<bool> {
        if let StoredValue::Inline(value) = stored {
            out.push(key, value);
            return Ok(limit.spend(key, value));
        }
        let value = self.fetch(|finder| finder.value(key, stored))?;
        out.push(key, &value);
        Ok(limit.spend(key, &value))
    }
}

impl Snapshot for MongoSnapshot {
    fn version(&self) -> Version {
        self.point.version
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn stamp(&self, key: &[u8]) -> Option<u64> {
        Some(self.point.stamps.get(usize::from((self.blocks.family)(key))).copied().unwrap_or(0))
    }

    fn address(&self) -> Option<&[u8]> {
        Some(&self.address)
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let mut limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
        let mut done = 0;
        let can_be_stored = |key: &[u8]| KeyRange::all().contains(key);
        while done < keys.len() {
            let ahead = &keys[done..keys.len().min(done + LOOKAHEAD_KEYS)];
            // Keys out of order could each need another block, and the first must be among those fetched.
            let ahead =
                if ahead.is_sorted() { ahead } else { &ahead[..ahead.len().min(MOST_BLOCKS)] };
            let mut sorted: Vec<&[u8]> =
                ahead.iter().copied().filter(|key| can_be_stored(key)).collect();
            sorted.sort_unstable();
            let wanted = |from: &[u8]| {
                sorted.get(sorted.partition_point(|key| *key < from)).map(|key| Key::from(*key))
            };
            let blocks = self.fetch(|finder| finder.locate(&wanted, &[], MOST_BLOCKS))?;
            for key in ahead {
                let block = blocks.get(blocks.partition_point(|block| *block.range.end <= **key));
                if block.is_none() && can_be_stored(key) {
                    break;
                }
                done += 1;
                if let Some(stored) = block.and_then(|block| block.get(key))
                    && self.push((key, stored), &mut limit, out)?
                {
                    return Ok(done);
                }
            }
        }
        Ok(done)
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        self.scan_blocks(range.intersect(&KeyRange::all()), direction, limit, out)
    }
}

impl MongoSnapshot {
    /// [`Snapshot::scan`], of the store's own keys too.
    pub(super) fn scan_blocks(
        &self,
        mut rest: KeyRange,
        direction: Direction,
        mut limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let mut last = None::<ServerArc<StoredBlock>>;
        let is_long = limit.keys >= LONG_SCAN_KEYS;
        let mut began_in_recent = None;
        while !rest.is_empty() {
            let keys_per_block = last.as_ref().map_or(KEYS_PER_BLOCK, |it| it.entries.len().max(1));
            let count =
                (limit.keys / keys_per_block).min(limit.bytes / BLOCK_BYTES).saturating_add(2);
            let block = self.fetch(|finder| {
                let (key, bound) = match direction {
                    Direction::Forward => (&rest.start, &*rest.end),
                    Direction::Backward => (&rest.end, &*rest.start),
                };
                let recent = finder.recent(key, direction);
                // Then it follows another scan, as over many small regions, and a third may follow it.
                let goes_on = *began_in_recent.get_or_insert(recent.is_some()) && is_long;
                let (bound, count) = match direction {
                    Direction::Forward if goes_on => (END, count.max(MOST_BLOCKS / 4)),
                    _ => (bound, count),
                };
                recent.map_or_else(
                    || finder.read_ahead(key, direction, bound, count.min(MOST_BLOCKS)),
                    Ok,
                )
            })?;
            let mut positions =
                block.entries.position(&rest.start)..block.entries.position(&rest.end);
            while let Some((key, value)) =
                direction.next(&mut positions).map(|at| block.entries.get(at))
            {
                if self.push((key, StoredValue::read(value)), &mut limit, out)? {
                    return Ok(Scanned::Paused);
                }
            }
            match direction {
                Direction::Forward => rest.start = block.range.end.clone(),
                Direction::Backward => rest.end = block.range.start.clone(),
            }
            last = Some(block);
        }
        Ok(Scanned::Complete)
    }
}
