//! A bounded cache of decoded columns over ranges of keys. It holds data, never results.
//!
//! A commit notes its keys in their blocks before it writes. So a block is right for every snapshot
//! from its reading on, apart from the keys that it lists, and a reader can patch it by fetching
//! those alone. The patched block goes on listing the writes that the reader did not see. A block with
//! too many is dropped. While a commit is under way, and for snapshots from before it, no new block of
//! the same index is let in.
//!
//! In a cluster it is the readers who note the keys of all nodes' commits: see [`follow`].

mod block;
mod evict;
mod follow;
mod guarded;
mod keys;
mod patch;
mod row;
mod written;

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(crate) use block::{BLOCK_LIMIT, CachedBlock};
use follow::Follower;
pub use follow::WrittenBetween;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use reckon_catalog::keys::{PREFIX_BYTES, family};
use reckon_meter::{ServerArc, ServerOwned};
use reckon_store::{Key, KeyRange, Version};

/// Indexes share this many records of their writes. Sharing one only keeps some blocks out.
/// In a cluster each family has its own, and there are fewer families.
const WRITE_RECORDS: usize = 1021;

type BlocksByStart = ServerOwned<BTreeMap<Key, ServerArc<CachedBlock>>>;

pub struct ColumnCache {
    /// By the start of their ranges, which do not overlap.
    blocks: RwLock<BlocksByStart>,
    /// Of every block that lives, in here or in a reader.
    bytes: Arc<AtomicU64>,
    capacity_bytes: u64,
    /// The start of the last block that eviction has looked at.
    eviction_hand: Mutex<ServerOwned<Key>>,
    writes: Box<[IndexWrites]>,
    /// Only in a cluster.
    follower: Option<Follower>,
}

#[derive(Default)]
struct IndexWrites {
    under_way: AtomicU32,
    latest: AtomicU64,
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
        Self::with(capacity_bytes, None)
    }

    /// For a store that other processes write to.
    pub fn in_cluster(capacity_bytes: u64, written_between: WrittenBetween) -> Arc<Self> {
        Self::with(capacity_bytes, Some(Follower::new(written_between)))
    }

    fn with(capacity_bytes: u64, follower: Option<Follower>) -> Arc<Self> {
        Arc::new(Self {
            blocks: RwLock::default(),
            bytes: Arc::default(),
            capacity_bytes,
            eviction_hand: Mutex::default(),
            writes: (0..WRITE_RECORDS).map(|_| IndexWrites::default()).collect(),
            follower,
        })
    }

    pub(crate) fn blocks(&self) -> Blocks<'_> {
        Blocks(self.blocks.read())
    }

    /// The oldest version for which a block read at `version` would be right, if it would be let in.
    pub(crate) fn admits(&self, key: &[u8], version: Version) -> Option<Version> {
        let writes = self.writes_to(key);
        let is_quiet = self.capacity_bytes > 0 && writes.under_way.load(SeqCst) == 0;
        let oldest = writes.latest.load(SeqCst);
        (is_quiet && oldest <= version).then_some(oldest)
    }

    /// Replaces the blocks that it overlaps.
    pub(crate) fn insert(&self, block: &ServerArc<CachedBlock>) {
        if let Some(follower) = &self.follower {
            follower.expect_block(&block.range.start);
        }
        let mut blocks = self.blocks.write();
        // A commit that begins after this finds the block, because it has to wait for the lock.
        if self.admits(&block.range.start, block.valid_from).is_none() {
            return;
        }
        let KeyRange { start, end } = &block.range;
        let replaced = blocks.change(|blocks| {
            let mut replaced = Vec::new();
            while let Some((overlapping, _)) = blocks
                .range::<Key, _>(..end)
                .next_back()
                .filter(|(_, other)| other.range.end > *start)
            {
                let overlapping = overlapping.clone();
                replaced.extend(blocks.remove(&overlapping));
            }
            blocks.insert(start.clone(), block.clone());
            ServerOwned::new(|| replaced)
        });
        drop(blocks);
        drop(replaced);
        self.stay_within_capacity();
    }

    fn writes_to(&self, key: &[u8]) -> &IndexWrites {
        if self.follower.is_some() {
            return &self.writes[usize::from(family(key))];
        }
        let prefix = key.iter().take(PREFIX_BYTES);
        let slot = prefix.fold(0, |slot, byte| (slot * 257 + usize::from(*byte)) % WRITE_RECORDS);
        &self.writes[slot]
    }
}
