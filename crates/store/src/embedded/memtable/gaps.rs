//! Ranges in which scans have met nothing but deleted keys, so that the next scan can jump.
//!
//! Compaction alone would not do: the head of a queue gathers thousands of deletions each second.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use crate::{Direction, Key, KeyRange, Version};

const MOST_GAPS: usize = 2048;
const LONGEST_KEY_BYTES: usize = 512;

/// By their starts. They do not overlap.
#[derive(Clone, Default)]
pub(super) struct Gaps(BTreeMap<Key, Gap>);

#[derive(Clone)]
struct Gap {
    end: Key,
    /// The whole store has no key there, from this version on.
    since: Version,
    /// The least `since` of the gaps that were joined into this one.
    first_since: Version,
}

impl Gaps {
    /// Where a scan that has reached `key` can go on, if that lies in a gap.
    pub(super) fn far_side(
        &self,
        key: &[u8],
        version: Version,
        direction: Direction,
    ) -> Option<Key> {
        let is_usable = |(_, gap): &(&Key, &Gap)| gap.since <= version;
        let (mut start, gap) = self.holding(key).filter(is_usable)?;
        let mut end = &gap.end;
        match direction {
            Direction::Forward => {
                let mut later = self.0.range::<Key, _>(end..).take_while(is_usable);
                while let Some((_, gap)) = later.next().filter(|(next, _)| *next == end) {
                    end = &gap.end;
                }
                Some(end.clone())
            }
            Direction::Backward => {
                let mut earlier = self.0.range::<Key, _>(..start).rev().take_while(is_usable);
                while let Some((previous, _)) = earlier.next().filter(|(_, it)| it.end == *start) {
                    start = previous;
                }
                Some(start.clone())
            }
        }
    }

    /// The parts of `range` that no gap has.
    pub(super) fn unknown_in(&self, range: &KeyRange) -> Vec<KeyRange> {
        let mut unknown = Vec::new();
        let mut from = self.holding(&range.start).map_or(&range.start, |(_, gap)| &gap.end);
        for (start, gap) in self.0.range::<Key, _>(&range.start..&range.end) {
            unknown.push(KeyRange::new(from.clone(), start.clone()));
            from = &gap.end;
        }
        unknown.push(KeyRange::new(from.clone(), range.end.clone()));
        unknown.retain(|range| !range.is_empty());
        unknown
    }

    /// `range` must overlap no gap.
    pub(super) fn add(&mut self, range: &KeyRange, since: Version) {
        self.insert(range.start.clone(), Gap { end: range.end.clone(), since, first_since: since });
    }

    /// Takes out `key`, which is being written.
    #[inline]
    pub(super) fn cut(&mut self, key: &[u8]) {
        let Some((start, gap)) = self.holding(key) else { return };
        let (start, gap) = (start.clone(), gap.clone());
        self.0.remove(&start);
        self.insert(start, Gap { end: key.into(), ..gap });
        self.insert(Key::concat(key, &[0]), gap);
    }

    /// Joins neighbours in `range` that are about equally old. Joining all would leave a snapshot
    /// that is a moment old with no gap to use. This way their number grows with the log of the time.
    pub(super) fn join(&mut self, range: &KeyRange, now: Version) {
        let first = self.holding(&range.start).map_or(&range.start, |(start, _)| start).clone();
        let mut joined: Vec<(Key, Gap)> = Vec::new();
        for (start, gap) in self.0.extract_if(first..range.end.clone(), |_, _| true) {
            if let Some((_, last)) = joined.last_mut().filter(|(_, last)| last.end == start) {
                let since = last.since.max(gap.since);
                let first_since = last.first_since.min(gap.first_since);
                if since - first_since <= now.saturating_sub(since) {
                    *last = Gap { end: gap.end, since, first_since };
                    continue;
                }
            }
            joined.push((start, gap));
        }
        self.0.extend(joined);
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&KeyRange) -> bool) {
        self.0.retain(|start, gap| keep(&KeyRange::new(start.clone(), gap.end.clone())));
    }

    #[inline]
    fn holding(&self, key: &[u8]) -> Option<(&Key, &Gap)> {
        let last = self.0.range::<[u8], _>((Unbounded, Included(key))).next_back();
        last.filter(|(_, gap)| *key < *gap.end)
    }

    /// Forgetting a gap only costs the next scan its time.
    fn insert(&mut self, start: Key, gap: Gap) {
        if self.0.len() >= MOST_GAPS {
            self.0.retain(|_, _| fastrand::bool());
        }
        if start < gap.end && start.len().max(gap.end.len()) <= LONGEST_KEY_BYTES {
            self.0.insert(start, gap);
        }
    }
}
