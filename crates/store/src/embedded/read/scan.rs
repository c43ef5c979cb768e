//! Scans a range, and jumps over the deleted keys that earlier scans have met.

use std::io;

use reckon_meter::{Counts, Usage, current_ledger};

use super::{EmbeddedSnapshot, Merge};
use crate::embedded::layout::Reading;
use crate::embedded::table::Caching;
use crate::{Direction, Entries, Key, KeyRange, ReadLimit, Scanned};

/// After each so many deleted keys in a row, a scan asks whether it is in a known gap.
const DELETED_KEYS_PER_QUESTION: u64 = 8;
/// Fewer deleted keys in a row do not repay remembering them.
const DELETED_KEYS_OF_A_GAP: u64 = 32;

pub(super) fn scan(
    snapshot: &EmbeddedSnapshot,
    range: &KeyRange,
    direction: Direction,
    mut limit: ReadLimit,
    out: &mut Entries,
) -> io::Result<Scanned> {
    let reading = Reading { version: snapshot.version, direction, caching: Caching::Keep };
    let mut merge = Merge::new(&snapshot.layout.layers, range.clone(), reading)?;
    let mut deleted = DeletedKeys { snapshot, direction, gap: None, in_gap: 0, total: 0 };
    while let Some((block, mut stretch)) = merge.next()? {
        while let Some(at) = direction.next(&mut stretch) {
            if !block.is_deleted(at) {
                deleted.end_gap();
                let bytes_before = out.bytes();
                block.copy(at, out);
                if limit.spend_bytes(out.bytes() - bytes_before) {
                    return Ok(Scanned::Paused);
                }
            } else if let Some(far_side) = deleted.add(block.key(at)) {
                merge.skip_to(far_side)?;
                break;
            }
        }
    }
    deleted.end_gap();
    Ok(Scanned::Complete)
}

/// Dropping it charges them to the reader's ledger.
struct DeletedKeys<'a> {
    snapshot: &'a EmbeddedSnapshot,
    direction: Direction,
    /// Of those since the last key that was not deleted.
    gap: Option<KeyRange>,
    in_gap: u64,
    total: u64,
}

impl DeletedKeys<'_> {
    /// Returns where the scan can go on, if that lies further.
    fn add(&mut self, key: Key) -> Option<Key> {
        self.in_gap += 1;
        self.total += 1;
        let is_time = self.in_gap.is_multiple_of(DELETED_KEYS_PER_QUESTION);
        let memtable = self.snapshot.layout.active().filter(|_| is_time);
        let far_side =
            memtable.and_then(|it| it.end_of_gap(&key, self.snapshot.version, self.direction));
        let gap = self.gap.get_or_insert_with(|| KeyRange::point(&key));
        match self.direction {
            Direction::Forward => gap.end = far_side.clone().unwrap_or_else(|| key.successor()),
            Direction::Backward => gap.start = far_side.clone().unwrap_or(key),
        }
        far_side
    }

    #[inline]
    fn end_gap(&mut self) {
        if self.in_gap == 0 {
            return;
        }
        let is_long = std::mem::take(&mut self.in_gap) >= DELETED_KEYS_OF_A_GAP;
        if let Some(gap) = self.gap.take().filter(|_| is_long)
            && let Some(memtable) = self.snapshot.layout.active()
        {
            memtable.note_gap(&gap, self.snapshot.version);
        }
    }
}

impl Drop for DeletedKeys<'_> {
    fn drop(&mut self) {
        if self.total > 0
            && let Some(ledger) = current_ledger()
        {
            ledger.charge(Usage::new(Counts { skipped_keys: self.total, ..Counts::default() }));
        }
    }
}
