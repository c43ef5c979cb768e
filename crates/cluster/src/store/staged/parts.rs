//! Reads the records, markers and parts that a snapshot has.

use std::collections::VecDeque;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{ServerArc, ServerOwned};
use reckon_store::{Direction, Entries, Key, KeyRange, ReadLimit, WriteBatch};

use super::format::{CommitId, Marker, RECORDS, Record, damaged, decode_part};
use crate::store::block::END;
use crate::store::snapshot::MongoSnapshot;

const CACHE_BYTES: usize = 16 << 20;

/// With its key in the store.
type CachedPart = (Key, ServerArc<WriteBatch>);

/// The parts that readers needed last, the oldest first. A part never changes.
#[derive(Default)]
pub(in crate::store) struct PartCache(Mutex<ServerOwned<VecDeque<CachedPart>>>);

impl PartCache {
    pub(in crate::store) fn clear(&self) {
        self.0.lock().change(VecDeque::clear);
    }

    pub(in crate::store) fn bytes(&self) -> u64 {
        self.0.lock().iter().map(|(_, part)| part.heap_bytes() as u64).sum()
    }

    pub(super) fn get(
        &self,
        snapshot: &MongoSnapshot,
        marker: &Marker,
    ) -> Result<ServerArc<WriteBatch>> {
        let key = marker.part_key();
        if let Some((_, part)) = self.0.lock().iter().find(|(cached, _)| *cached == key) {
            return Ok(part.clone());
        }
        // Asking for a write sorts them all, which must be done under the server's ledger.
        let load = || snapshot.part(marker).inspect(|part| _ = part.iter()).map(Into::into);
        let part = ServerArc::try_new(load)?;
        self.0.lock().change(|parts| {
            parts.push_back((key.clone(), part.clone()));
            while parts.iter().map(|(_, part)| part.heap_bytes()).sum::<usize>() > CACHE_BYTES {
                parts.pop_front();
            }
        });
        Ok(part)
    }
}

impl MongoSnapshot {
    pub(in crate::store) fn read_records(&self) -> Result<Vec<Record>> {
        let found = self.read_own(&KeyRange::prefix(RECORDS), Direction::Forward, usize::MAX)?;
        found.iter().map(|(key, value)| Record::decode(key, value)).collect()
    }

    /// Of the first unapplied part that a scan of `range` meets.
    pub(super) fn marker_in(
        &self,
        id: CommitId,
        range: &KeyRange,
        direction: Direction,
    ) -> Result<Option<Marker>> {
        if range.is_empty() {
            return Ok(None);
        }
        let first_ending_in = |start: &[u8], end: &[u8], direction| {
            let markers = KeyRange::new(id.marker_key(start), id.marker_key(end));
            let found = self.read_own(&markers, direction, 1)?;
            found.last().map(|(key, value)| Marker::decode(key, value)).transpose()
        };
        let from = if direction == Direction::Forward { &range.start } else { &range.end };
        match first_ending_in(from, END, Direction::Forward)?.filter(|it| it.first < range.end) {
            None if direction == Direction::Backward => {
                first_ending_in(&range.start, &range.end, direction)
            }
            found => Ok(found),
        }
    }

    pub(super) fn part(&self, marker: &Marker) -> Result<WriteBatch> {
        let key = marker.part_key();
        let only = KeyRange { end: key.successor(), start: key };
        decode_part(self.read_own(&only, Direction::Forward, 1)?.last().ok_or_else(damaged)?.1)
    }

    fn read_own(&self, range: &KeyRange, direction: Direction, keys: usize) -> Result<Entries> {
        let mut found = Entries::new();
        self.scan_blocks(range.clone(), direction, ReadLimit::keys(keys), &mut found)?;
        Ok(found)
    }
}
