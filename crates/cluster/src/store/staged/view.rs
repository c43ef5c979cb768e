//! A snapshot with the unapplied parts of a published commit laid over its blocks.

use std::sync::Arc;

use reckon_error::Result;
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Version};
use reckon_txn::overlay_batch;

use super::format::{CommitId, Marker};
use crate::store::block::END;
use crate::store::snapshot::MongoSnapshot;

struct PublishedView {
    /// The blocks, perhaps under other published commits. Those write other keys.
    base: Arc<dyn Snapshot>,
    stored: Arc<MongoSnapshot>,
    id: CommitId,
    /// All of the commit's keys lie in it.
    range: KeyRange,
}

/// What callers see of a snapshot. Nearly always that is just its blocks.
pub(in crate::store) fn with_published(stored: &Arc<MongoSnapshot>) -> Arc<dyn Snapshot> {
    stored.records().published().fold(stored.clone(), |base, (id, range)| {
        Arc::new(PublishedView { base, stored: stored.clone(), id, range: range.clone() })
    })
}

impl PublishedView {
    fn marker_in(&self, range: &KeyRange, direction: Direction) -> Result<Option<Marker>> {
        self.stored.marker_in(self.id, &range.intersect(&self.range), direction)
    }

    /// Reads keys that only the part of `marker` can have, or that no part has.
    fn read<T>(
        &self,
        marker: Option<&Marker>,
        read: impl FnOnce(&dyn Snapshot) -> Result<T>,
    ) -> Result<T> {
        let Some(marker) = marker else { return read(&*self.base) };
        let part = self.stored.blocks.parts.get(&self.stored, marker)?;
        let view = overlay_batch(self.base.clone(), Arc::clone(&part));
        read(&view)
    }

    /// A range around `key` that lies within one part, or outside of all.
    fn stretch_of(&self, key: &[u8]) -> Result<(KeyRange, Option<Marker>)> {
        if *key < *self.range.start {
            return Ok((KeyRange::new(Key::default(), self.range.start.clone()), None));
        }
        Ok(match self.marker_in(&KeyRange::new(key, END), Direction::Forward)? {
            Some(marker) if *marker.first <= *key => (marker.range(), Some(marker)),
            Some(marker) => (KeyRange::new(key, marker.first), None),
            None => (KeyRange::new(key, END), None),
        })
    }
}

impl Snapshot for PublishedView {
    fn version(&self) -> Version {
        self.stored.version()
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn stamp(&self, key: &[u8]) -> Option<u64> {
        self.stored.stamp(key)
    }

    fn address(&self) -> Option<&[u8]> {
        self.stored.address()
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let entries_before = out.len();
        let bytes_before = out.bytes();
        let mut done = 0;
        while let [key, later @ ..] = &keys[done..] {
            let (stretch, marker) = self.stretch_of(key)?;
            let count = 1 + later.iter().take_while(|key| stretch.contains(key)).count();
            let left_bytes = max_bytes - (out.bytes() - bytes_before);
            let together = &keys[done..done + count];
            done += self.read(marker.as_ref(), |view| view.get_many(together, left_bytes, out))?;
            if out.len() > entries_before && out.bytes() - bytes_before >= max_bytes {
                break;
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
        let mut rest = range.clone();
        while let Some(marker) = self.marker_in(&rest, direction)? {
            let within = rest.intersect(&marker.range());
            let below = KeyRange { start: rest.start, end: within.start.clone() };
            let above = KeyRange { start: within.end.clone(), end: rest.end };
            let gap;
            (gap, rest) = match direction {
                Direction::Forward => (below, above),
                Direction::Backward => (above, below),
            };
            for (stretch, marker) in [(gap, None), (within, Some(&marker))] {
                let entries_before = out.len();
                let bytes_before = out.bytes();
                let scanned =
                    self.read(marker, |view| view.scan(&stretch, direction, limit, out))?;
                if scanned == Scanned::Paused {
                    return Ok(scanned);
                }
                limit.keys -= out.len() - entries_before;
                limit.bytes -= out.bytes() - bytes_before;
            }
        }
        self.base.scan(&rest, direction, limit, out)
    }
}
