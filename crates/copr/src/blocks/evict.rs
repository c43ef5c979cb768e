//! Takes blocks out of the cache. Commits need its lock, so each step holds that for a few blocks
//! only, and frees them after letting go.

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::Ordering::Relaxed;

use reckon_meter::{Ledger, ServerOwned};
use reckon_store::Key;

use super::ColumnCache;

/// The blocks that one step looks at.
pub(super) const BLOCKS_PER_LOCK: usize = 64;
/// A full cache drops one block in this many.
const EVICTION_ODDS: u32 = 16;

impl ColumnCache {
    /// Drops blocks at random: by age, a scan larger than the cache would never find one.
    pub(crate) fn stay_within_capacity(&self) {
        let capacity = self.capacity_bytes.min(Ledger::server().quota_bytes() / 4);
        while self.bytes.load(Relaxed) > capacity
            && let Some(victims) = self.next_victims()
        {
            self.remove(&victims);
        }
    }

    pub(super) fn remove(&self, starts: &[Key]) {
        for starts in starts.chunks(BLOCKS_PER_LOCK) {
            let mut blocks = self.blocks.write();
            let removed = ServerOwned::new(|| {
                blocks.change(|it| Vec::from_iter(starts.iter().filter_map(|at| it.remove(at))))
            });
            drop(blocks);
            drop(removed);
        }
    }

    pub(super) fn clear(&self) {
        // As one expression, this would free them before it lets go of the lock.
        let all = std::mem::take(&mut *self.blocks.write());
        drop(all);
    }

    /// Moves the hand over the next blocks, and picks some of them. `None` if the cache is empty.
    fn next_victims(&self) -> Option<Vec<Key>> {
        let mut hand = self.eviction_hand.lock();
        let blocks = self.blocks.read();
        let ahead = blocks.range::<Key, _>((Excluded(&**hand), Unbounded));
        let passed = ahead.chain(blocks.iter()).take(BLOCKS_PER_LOCK.min(blocks.len()));
        let mut victims = Vec::new();
        let mut last = None;
        for (start, _) in passed {
            if fastrand::u32(..EVICTION_ODDS) == 0 {
                victims.push(start.clone());
            }
            last = Some(start);
        }
        let last = last?;
        hand.change(|hand| *hand = last.clone());
        Some(victims)
    }
}
