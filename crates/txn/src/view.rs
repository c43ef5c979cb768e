//! A snapshot with a transaction's own writes laid over it.

use std::sync::Arc;

use reckon_error::Result;
use reckon_store::{
    Direction, Entries, KeyRange, ReadLimit, Scanned, Snapshot, Version, WriteBatch,
};

use crate::layers::{Layers, find_in_files};
use crate::merge::{Merge, scan_order};

/// Bounds the buffer through which stored entries pass on their way to being merged.
const MAX_PAGE: ReadLimit = ReadLimit { keys: 4096, bytes: 1 << 20 };

struct View {
    base: Arc<dyn Snapshot>,
    layers: Layers,
}

/// With nothing written, the view is the snapshot itself.
pub(crate) fn overlay(base: Arc<dyn Snapshot>, layers: &Layers) -> Arc<dyn Snapshot> {
    if layers.is_empty() { base } else { Arc::new(View { base, layers: layers.clone() }) }
}

/// `base`, with `writes` laid over it.
pub fn overlay_batch(base: Arc<dyn Snapshot>, writes: Arc<WriteBatch>) -> impl Snapshot {
    View { base, layers: Layers { files: Vec::new(), batches: vec![writes] } }
}

impl Snapshot for View {
    fn version(&self) -> Version {
        self.base.version()
    }

    fn is_committed(&self, range: &KeyRange) -> bool {
        !self.layers.may_write_in(range) && self.base.is_committed(range)
    }

    fn stamp(&self, key: &[u8]) -> Option<u64> {
        self.base.stamp(key)
    }

    fn address(&self) -> Option<&[u8]> {
        self.base.address()
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let in_memory = |key: &[u8]| self.layers.get_in_memory(key);
        if self.layers.files.is_empty() {
            return get_many_over(&*self.base, in_memory, keys, max_bytes, out);
        }
        let is_shadowed = |key: &[u8]| in_memory(key).is_some();
        let (spilled, count) =
            find_in_files(self.layers.files.iter(), keys, is_shadowed, max_bytes)?;
        let own = |key: &[u8]| in_memory(key).or_else(|| spilled.get(key));
        get_many_over(&*self.base, own, &keys[..count], max_bytes, out)
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        mut limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        let batches = self.layers.batches.iter().map(Arc::as_ref);
        let mut own = Merge::new(&self.layers.files, batches, range, direction)?;
        let mut rest = range.clone();
        let mut page = Entries::new();
        let mut page_keys = limit.keys.clamp(1, MAX_PAGE.keys);
        while own.key().is_some() {
            page.clear();
            let page_limit = ReadLimit { keys: page_keys, bytes: limit.bytes.min(MAX_PAGE.bytes) };
            let scanned = self.base.scan(&rest, direction, page_limit, &mut page)?;
            let mut stored = page.iter().map(|(key, value)| (key, Some(value))).peekable();
            // Own writes beyond a paused page must wait for the stored entries before them.
            while stored.peek().is_some() || scanned == Scanned::Complete {
                let bound = stored.peek().map(|&(key, _)| key);
                let is_own_turn = own.key().is_some_and(|key| {
                    bound.is_none_or(|bound| scan_order(direction, key, bound).is_le())
                });
                let write = if is_own_turn { own.current()? } else { None };
                let shadowed = stored.next_if(|(key, _)| write.is_none_or(|own| own.0 == *key));
                let Some((key, value)) = write.or(shadowed) else { return Ok(Scanned::Complete) };
                if let Some(value) = value {
                    out.push(key, value);
                    if limit.spend(key, value) {
                        return Ok(Scanned::Paused);
                    }
                }
                if is_own_turn {
                    own.advance()?;
                }
            }
            if let Some((last, _)) = page.last() {
                rest.resume_after(last, direction);
            }
            // Deletions swallowed part of the page. Ask for more, in case a long run follows.
            page_keys = (2 * page_keys).min(MAX_PAGE.keys);
        }
        self.base.scan(&rest, direction, limit, out)
    }
}

/// [`Snapshot::get_many`] with the writes that `own` reports laid over `base`, in one read of it.
pub(crate) fn get_many_over<'a>(
    base: &dyn Snapshot,
    own: impl Fn(&[u8]) -> Option<Option<&'a [u8]>>,
    keys: &[&[u8]],
    max_bytes: usize,
    out: &mut Entries,
) -> Result<usize> {
    if keys.iter().all(|key| own(key).is_none()) {
        return base.get_many(keys, max_bytes, out);
    }
    let unwritten: Vec<_> = keys.iter().copied().filter(|key| own(key).is_none()).collect();
    let mut stored = Entries::new();
    // If this stops early, it has read `max_bytes`, so the loop below stops no later.
    base.get_many(&unwritten, max_bytes, &mut stored)?;
    let mut stored = stored.iter().peekable();
    let mut limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
    for (index, &key) in keys.iter().enumerate() {
        let from_store = || stored.next_if(|entry| entry.0 == key).map(|entry| entry.1);
        if let Some(value) = own(key).unwrap_or_else(from_store) {
            out.push(key, value);
            if limit.spend(key, value) {
                return Ok(index + 1);
            }
        }
    }
    Ok(keys.len())
}
