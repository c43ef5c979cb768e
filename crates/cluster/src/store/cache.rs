//! The blocks that were fetched last, each for the one version at which it was read.
//!
//! Scans read ahead into it, and the steps of a statement find each other's blocks.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use parking_lot::RwLock;
use reckon_store::{Direction, Key, Version};

use super::block::StoredBlock;

const CAPACITY_BYTES: usize = 64 << 20;

type Name = (Version, Key);

#[derive(Default)]
pub(super) struct BlockCache(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    by_start: BTreeMap<Name, Arc<StoredBlock>>,
    /// The oldest first.
    arrivals: VecDeque<Name>,
    bytes: usize,
}

impl BlockCache {
    /// The block in which a scan from `key` begins. Going backward, `key` itself is left out.
    pub(super) fn get(
        &self,
        version: Version,
        key: &[u8],
        direction: Direction,
    ) -> Option<Arc<StoredBlock>> {
        let first = Included((version, Key::default()));
        let name = (version, key.into());
        let blocks = self.0.read();
        let last = |bound| blocks.by_start.range((first, bound)).next_back().map(|it| it.1);
        match direction {
            Direction::Forward => last(Included(name)).filter(|it| *key < *it.range.end).cloned(),
            Direction::Backward => last(Excluded(name)).filter(|it| *key <= *it.range.end).cloned(),
        }
    }

    pub(super) fn insert(&self, version: Version, block: &Arc<StoredBlock>) {
        let mut blocks = self.0.write();
        let name = (version, block.range.start.clone());
        if blocks.by_start.insert(name.clone(), block.clone()).is_none() {
            blocks.arrivals.push_back(name);
            blocks.bytes += block.memory_bytes();
        }
        while blocks.bytes > CAPACITY_BYTES
            && let Some(oldest) = blocks.arrivals.pop_front()
        {
            blocks.bytes -= blocks.by_start.remove(&oldest).map_or(0, |it| it.memory_bytes());
        }
    }

    pub(super) fn clear(&self) {
        *self.0.write() = Contents::default();
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.read().bytes as u64
    }
}
