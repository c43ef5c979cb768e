//! A bounded cache of decoded columns over ranges of keys. It holds data, never results.
//!
//! A commit notes its keys in their blocks before it writes. So a block is right for every snapshot
//! from its reading on, apart from the keys that it lists, and a reader can patch it by fetching
//! those alone. The patched block goes on listing the writes that the reader did not see. A block with
//! too many is dropped. While a commit is under way, and for snapshots from before it, no new block of
//! the same index is let in.
//!
//! In a cluster the cache does not hear of other nodes' commits. There a block is right only for
//! snapshots that have the same [stamp](reckon_store::Snapshot::stamp) for its index.

mod block;
mod guarded;
mod keys;
mod patch;
mod row;
mod written;

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(crate) use block::{BLOCK_LIMIT, CachedBlock};
use parking_lot::{RwLock, RwLockReadGuard};
use reckon_catalog::keys::PREFIX_BYTES;
use reckon_meter::{Ledger, ServerArc, ServerOwned};
use reckon_store::{Key, KeyRange, Snapshot, Version};

/// Indexes share this many records of their writes. Sharing one only keeps some blocks out.
const WRITE_RECORDS: usize = 1021;
/// A full cache drops one block in this many.
const EVICTION_ODDS: u32 = 16;

type BlocksByStart = ServerOwned<BTreeMap<Key, ServerArc<CachedBlock>>>;

pub struct ColumnCache {
    /// By the start of their ranges, which do not overlap.
    blocks: RwLock<BlocksByStart>,
    /// Of every block that lives, in here or in a reader.
    bytes: Arc<AtomicU64>,
    capacity_bytes: u64,
    writes: Box<[IndexWrites]>,
}

#[derive(Default)]
struct IndexWrites {
    under_way: AtomicU32,
    latest: AtomicU64,
}

/// Which commits a reader sees of one index.
#[derive(Clone, Copy)]
pub(crate) enum ReadPoint {
    Version(Version),
    Stamp(u64),
}

impl ReadPoint {
    pub(crate) fn of(snapshot: &dyn Snapshot, key: &[u8]) -> Self {
        snapshot.stamp(key).map_or(Self::Version(snapshot.version()), Self::Stamp)
    }

    /// Whether a block in the cache that is of this point is right for a reader.
    #[inline]
    fn serves(self, reader: Self) -> bool {
        match (self, reader) {
            (Self::Version(block), Self::Version(reader)) => block <= reader,
            (Self::Stamp(block), Self::Stamp(reader)) => block == reader,
            _ => false,
        }
    }
}

/// The blocks at one moment. Commits wait while it is held.
pub(crate) struct Blocks<'a>(RwLockReadGuard<'a, BlocksByStart>);

impl Blocks<'_> {
    #[inline]
    pub(crate) fn holding(&self, key: &[u8]) -> Option<&ServerArc<CachedBlock>> {
        let (_, block) = self.0.range::<[u8], _>((Unbounded, Included(key))).next_back()?;
        (*key < *block.range.end).then_some(block)
    }

    /// The first that holds `key` or lies after it.
    fn first_from<'b>(&'b self, key: &[u8]) -> Option<&'b ServerArc<CachedBlock>> {
        self.holding(key)
            .or_else(|| Some(self.0.range::<[u8], _>((Excluded(key), Unbounded)).next()?.1))
    }

    pub(crate) fn start_after(&self, key: &[u8]) -> Option<&Key> {
        self.0.range::<[u8], _>((Excluded(key), Unbounded)).next().map(|(start, _)| start)
    }
}

impl ColumnCache {
    /// It is right only for a store that is written through [`guard`](Self::guard) alone.
    pub fn new(capacity_bytes: u64) -> Arc<Self> {
        let writes = (0..WRITE_RECORDS).map(|_| IndexWrites::default()).collect();
        Arc::new(Self { blocks: RwLock::default(), bytes: Arc::default(), capacity_bytes, writes })
    }

    pub(crate) fn blocks(&self) -> Blocks<'_> {
        Blocks(self.blocks.read())
    }

    /// The oldest point for which a block read at `read_point` would be right, if it would be let in.
    pub(crate) fn admits(&self, key: &[u8], read_point: ReadPoint) -> Option<ReadPoint> {
        let writes = self.writes_to(key);
        let is_quiet = self.capacity_bytes > 0 && writes.under_way.load(SeqCst) == 0;
        let oldest = match read_point {
            ReadPoint::Version(_) => ReadPoint::Version(writes.latest.load(SeqCst)),
            ReadPoint::Stamp(_) => read_point,
        };
        (is_quiet && oldest.serves(read_point)).then_some(oldest)
    }

    /// Replaces the blocks that it overlaps.
    pub(crate) fn insert(&self, block: &ServerArc<CachedBlock>) {
        let mut blocks = self.blocks.write();
        // A commit that begins after this finds the block, because it has to wait for the lock.
        if self.admits(&block.range.start, block.valid_from).is_none() {
            return;
        }
        let KeyRange { start, end } = &block.range;
        blocks.change(|blocks| {
            while let Some((overlapping, _)) = blocks
                .range::<Key, _>(..end)
                .next_back()
                .filter(|(_, other)| other.range.end > *start)
            {
                let overlapping = overlapping.clone();
                blocks.remove(&overlapping);
            }
            blocks.insert(start.clone(), block.clone());
        });
        drop(blocks);
        self.stay_within_capacity();
    }

    /// Drops blocks at random: by age, a scan larger than the cache would never find one.
    pub(crate) fn stay_within_capacity(&self) {
        let capacity = self.capacity_bytes.min(Ledger::server().quota_bytes() / 4);
        if self.bytes.load(Relaxed) > capacity {
            let mut blocks = self.blocks.write();
            while self.bytes.load(Relaxed) > capacity && !blocks.is_empty() {
                blocks.change(|it| it.retain(|_, _| fastrand::u32(..EVICTION_ODDS) != 0));
            }
        }
    }

    fn clear(&self) {
        drop(std::mem::take(&mut *self.blocks.write()));
    }

    fn writes_to(&self, key: &[u8]) -> &IndexWrites {
        let prefix = key.iter().take(PREFIX_BYTES);
        let slot = prefix.fold(0, |slot, byte| (slot * 257 + usize::from(*byte)) % WRITE_RECORDS);
        &self.writes[slot]
    }
}
