//! Reads at one of MongoDB's cluster times.

use std::sync::Arc;

use mongodb::bson::Timestamp;
use reckon_error::Result;
use reckon_meter::{Ledger, MemoryScope, current_ledger};
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Version};
use serde::{Deserialize, Serialize};

use super::Blocks;
use super::block::{BLOCK_BYTES, Block, END, Stored};
use super::finder::{At, Finder};
use crate::engine::Attempt;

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
pub(super) struct Moment {
    /// The parts of a cluster time.
    pub(super) time: (u32, u32),
    pub(super) version: Version,
    /// By family.
    pub(super) stamps: Vec<u64>,
}

pub(super) struct MongoSnapshot {
    blocks: Arc<Blocks>,
    moment: Moment,
    /// The encoded moment.
    address: Vec<u8>,
}

/// The statement that reads. What is fetched stays for others, so only its copies are its own.
struct Caller(Option<Arc<Ledger>>);

impl Caller {
    fn scope(&self) -> Option<MemoryScope> {
        self.0.as_ref().map(MemoryScope::enter)
    }
}

impl MongoSnapshot {
    pub(super) fn new(blocks: Arc<Blocks>, moment: Moment) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { blocks, address: reckon_peers::encode(&moment)?, moment }))
    }

    fn fetch<T>(
        &self,
        caller: &Caller,
        mut work: impl FnMut(&mut Finder) -> Attempt<T>,
    ) -> Result<T> {
        let (Moment { time: (time, increment), version, .. }, waiter) =
            (&self.moment, caller.0.as_ref());
        let time = Timestamp { time: *time, increment: *increment };
        let mut finder =
            Finder { blocks: &self.blocks, at: At::Snapshot { time, version: *version, waiter } };
        self.blocks.engine.persist(waiter, || work(&mut finder))
    }

    /// Returns whether that used up the limit. Call it in the caller's scope.
    #[inline]
    fn push(
        &self,
        caller: &Caller,
        (key, stored): (&[u8], Stored),
        limit: &mut ReadLimit,
        out: &mut Entries,
    ) -> Result<bool> {
        if let Stored::Inline(value) = stored {
            out.push(key, value);
            return Ok(limit.spend(key, value));
        }
        let _server = MemoryScope::server();
        let value = self.fetch(caller, |finder| finder.value(key, stored))?;
        let _own = caller.scope();
        out.push(key, &value);
        Ok(limit.spend(key, &value))
    }
}

impl Snapshot for MongoSnapshot {
    fn version(&self) -> Version {
        self.moment.version
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn stamp(&self, key: &[u8]) -> Option<u64> {
        Some(self.moment.stamps.get(usize::from((self.blocks.family)(key))).copied().unwrap_or(0))
    }

    fn address(&self) -> Option<&[u8]> {
        Some(&self.address)
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let (caller, _server) = (Caller(current_ledger()), MemoryScope::server());
        let (mut limit, mut done) = (ReadLimit { bytes: max_bytes, ..ReadLimit::NONE }, 0);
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
            let blocks = self.fetch(&caller, |finder| finder.locate(&wanted, &[], MOST_BLOCKS))?;
            let _own = caller.scope();
            for key in ahead {
                let block = blocks.get(blocks.partition_point(|block| *block.range.end <= **key));
                if block.is_none() && can_be_stored(key) {
                    break;
                }
                done += 1;
                if let Some(stored) = block.and_then(|block| block.get(key))
                    && self.push(&caller, (key, stored), &mut limit, out)?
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
        mut limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let (caller, _server) = (Caller(current_ledger()), MemoryScope::server());
        let (mut rest, mut last) = (range.intersect(&KeyRange::all()), None::<Arc<Block>>);
        let (is_long, mut began_in_recent) = (limit.keys >= LONG_SCAN_KEYS, None);
        while !rest.is_empty() {
            let keys_per_block = last.as_ref().map_or(KEYS_PER_BLOCK, |it| it.entries.len().max(1));
            let count =
                (limit.keys / keys_per_block).min(limit.bytes / BLOCK_BYTES).saturating_add(2);
            let block = self.fetch(&caller, |finder| {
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
            let own = caller.scope();
            let mut positions =
                block.entries.position(&rest.start)..block.entries.position(&rest.end);
            while let Some((key, value)) =
                direction.next(&mut positions).map(|at| block.entries.get(at))
            {
                if self.push(&caller, (key, Stored::read(value)), &mut limit, out)? {
                    return Ok(Scanned::Paused);
                }
            }
            drop(own);
            match direction {
                Direction::Forward => rest.start = block.range.end.clone(),
                Direction::Backward => rest.end = block.range.start.clone(),
            }
            last = Some(block);
        }
        Ok(Scanned::Complete)
    }
}

impl Drop for MongoSnapshot {
    fn drop(&mut self) {
        let _server = MemoryScope::server();
        (self.address, self.moment.stamps) = <_>::default();
    }
}
