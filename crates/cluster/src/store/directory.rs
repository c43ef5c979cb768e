//! Where blocks were last seen to begin and end.
//!
//! It lets one query fetch many blocks by their ids. It is only a guess: every block that is fetched
//! says its own range, and is checked against that.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use parking_lot::RwLock;
use reckon_store::{Key, KeyRange};

/// Some 8 GB of data, in about 100 MB.
const MOST_BLOCKS: usize = 1 << 20;
const BYTES_PER_BLOCK: usize = 100;
/// Longer fences are not worth their memory.
const LONGEST_FENCE: usize = 256;

/// Each block's end, by its start.
#[derive(Default)]
pub(super) struct Directory(RwLock<BTreeMap<Key, Key>>);

impl Directory {
    /// The last block that starts at or before `key`. It may end before it.
    pub(super) fn nearest(&self, key: &[u8]) -> Option<KeyRange> {
        let blocks = self.0.read();
        let (start, end) = blocks.range::<[u8], _>((Unbounded, Included(key))).next_back()?;
        Some(KeyRange { start: start.clone(), end: end.clone() })
    }

    pub(super) fn holding(&self, key: &[u8]) -> Option<KeyRange> {
        self.nearest(key).filter(|range| range.contains(key))
    }

    pub(super) fn learn(&self, KeyRange { start, end }: &KeyRange) {
        if self.0.read().get(start) == Some(end) || start >= end {
            return;
        }
        let mut blocks = self.0.write();
        if blocks.len() >= MOST_BLOCKS {
            blocks.retain(|_, _| fastrand::bool());
        }
        if let Some((_, earlier_end)) = blocks.range_mut::<Key, _>(..start).next_back() {
            *earlier_end = (&*earlier_end).min(start).clone();
        }
        blocks.extract_if(start.clone()..end.clone(), |_, _| true).for_each(drop);
        if start.len().max(end.len()) <= LONGEST_FENCE {
            blocks.insert(start.clone(), end.clone());
        }
    }

    pub(super) fn forget(&self, start: &Key) {
        self.0.write().remove(start);
    }

    pub(super) fn clear(&self) {
        self.0.write().clear();
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.0.read().len() * BYTES_PER_BLOCK) as u64
    }
}
