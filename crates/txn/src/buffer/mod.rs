//! A transaction's uncommitted writes.

#[cfg(test)]
mod tests;

use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_spill::Spilling;
use reckon_store::{Entries, Snapshot, WriteBatch};

use crate::layers::{Layers, find_in_files};
use crate::sorted_file::SortedFile;
use crate::spill::Spiller;
use crate::view::get_many_over;

/// A layer of fewer keys takes in the next one, however small that is.
const SMALL_LAYER_KEYS: usize = 64;
/// Writes spill at this part of the quota even if there is room, which later statements will need.
const QUOTA_SHARE: u64 = 4;

/// The layers as they were at a savepoint. The buffer moves their batches to disk with its own.
#[derive(Default)]
pub(crate) struct SavedLayers(Option<Arc<Mutex<Layers>>>);

/// The running statement's writes, over the layers of the earlier ones.
///
/// Each batch is more than twice the size of the next, so there are few of them, and a write is
/// merged and sorted only a logarithmic number of times. One map for everything would be copied or
/// sorted again by every statement of a long transaction.
#[derive(Default)]
pub(crate) struct WriteBuffer {
    /// While there is a mark, the writes since. They lie over the statement's, and never spill.
    since_mark: Option<Box<WriteBatch>>,
    pub(crate) statement: WriteBatch,
    /// The running statement's older writes. While there are any, `layers` has no batch.
    statement_files: Vec<Arc<SortedFile>>,
    layers: Layers,
    /// Batches that have been merged into others while a savepoint shared them, with their sizes.
    superseded: Vec<(Weak<WriteBatch>, usize)>,
    /// What [`Self::count_frozen_bytes`] gave when the layers last changed.
    frozen_bytes: usize,
    /// The savepoints that may hold batches.
    saved: Vec<Weak<Mutex<Layers>>>,
    /// Every file that may still be held, by a savepoint too.
    files: Vec<Weak<SortedFile>>,
}

impl WriteBuffer {
    pub(crate) fn layers(&self) -> &Layers {
        &self.layers
    }

    /// Where the next write goes.
    #[inline]
    pub(crate) fn newest(&mut self) -> &mut WriteBatch {
        self.since_mark.as_deref_mut().unwrap_or(&mut self.statement)
    }

    pub(crate) fn mark(&mut self) {
        self.forget_mark();
        self.since_mark = Some(Box::default());
    }

    pub(crate) fn forget_mark(&mut self) {
        if let Some(kept) = self.since_mark.take() {
            self.statement.absorb(&kept);
        }
    }

    pub(crate) fn return_to_mark(&mut self) {
        self.since_mark = None;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.statement_files.is_empty() && !self.statement_wrote()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let since_mark = self.since_mark.as_deref().map_or(0, WriteBatch::heap_bytes);
        since_mark
            + self.statement.heap_bytes()
            + self.count_frozen_bytes()
            + self.count_file_bytes()
    }

    /// The length of the keys and values that the running statement has written.
    pub(crate) fn statement_bytes(&self) -> usize {
        let spilled = self.statement_files.iter().map(|file| file.bytes as usize);
        self.statement.bytes() + spilled.sum::<usize>()
    }

    /// Adds the entries that `keys` have with all the writes laid over `base`.
    pub(crate) fn read(
        &self,
        base: &dyn Snapshot,
        keys: &[&[u8]],
        out: &mut Entries,
    ) -> Result<()> {
        let spilled = self.find_spilled(keys)?;
        let own = |key: &[u8]| self.get_in_memory(key).or_else(|| spilled.as_ref()?.get(key));
        get_many_over(base, own, keys, usize::MAX, out).map(drop)
    }

    pub(crate) fn has_written(&self, key: &[u8]) -> Result<bool> {
        let is_spilled = self.find_spilled(&[key])?.is_some_and(|found| !found.is_empty());
        Ok(is_spilled || self.get_in_memory(key).is_some())
    }

    pub(crate) fn commit_statement(&mut self) {
        self.forget_mark();
        self.layers.files.append(&mut self.statement_files);
        if self.statement_wrote() {
            self.layers.batches.push(Arc::new(std::mem::take(&mut self.statement)));
            self.merge_while(|older, newer| older.len() <= SMALL_LAYER_KEYS.max(2 * newer.len()));
            self.frozen_bytes = self.count_frozen_bytes();
        }
    }

    pub(crate) fn rollback_statement(&mut self) {
        self.return_to_mark();
        self.statement_files.clear();
        if self.statement_wrote() {
            self.statement = WriteBatch::new();
        }
    }

    pub(crate) fn save(&mut self) -> SavedLayers {
        if self.layers.is_empty() {
            return SavedLayers::default();
        }
        let saved = Arc::new(Mutex::new(self.layers.clone()));
        self.saved.retain(|saved| saved.strong_count() > 0);
        self.saved.push(Arc::downgrade(&saved));
        SavedLayers(Some(saved))
    }

    pub(crate) fn restore(&mut self, saved: &SavedLayers) {
        self.rollback_statement();
        self.layers = saved.0.as_ref().map(|layers| layers.lock().clone()).unwrap_or_default();
        let batches = &self.layers.batches;
        let is_current = |old: &Weak<_>| batches.iter().any(|it| Arc::as_ptr(it) == old.as_ptr());
        self.superseded.retain(|(old, _)| !is_current(old));
        self.frozen_bytes = self.count_frozen_bytes();
    }

    /// Takes all writes out. Unless some are in files, they come as one batch.
    pub(crate) fn take(&mut self) -> Layers {
        self.commit_statement();
        if self.layers.files.is_empty() {
            self.merge_while(|_, _| true);
        }
        std::mem::take(&mut self.layers)
    }

    /// After an error, the buffer has the same writes as before.
    #[inline]
    pub(crate) fn spill_if_due(&mut self, spilling: Spilling, ledger: &Arc<Ledger>) -> Result<()> {
        let held_bytes = self.statement.heap_bytes() + self.frozen_bytes;
        let is_large = held_bytes as u64 >= ledger.quota_bytes() / QUOTA_SHARE;
        if held_bytes > 0 && (is_large || spilling.is_due(ledger, held_bytes, held_bytes)) {
            self.spill(Spiller { spilling, ledger, held_bytes: self.count_file_bytes() })?;
        }
        Ok(())
    }

    #[cold]
    fn spill(&mut self, mut spiller: Spiller) -> Result<()> {
        // A small statement after many others stays in memory, or each would leave a small file.
        let spills_statement = self.statement.heap_bytes() >= self.frozen_bytes;
        self.files.retain(|file| file.strong_count() > 0);
        self.spill_frozen(&mut spiller)?;
        spiller.merge_crowded(&mut self.layers.files)?;
        track(&mut self.files, self.layers.files.last());
        if spills_statement && self.statement_wrote() {
            spiller.add_batch(&mut self.statement_files, &self.statement)?;
            self.statement = WriteBatch::new();
            spiller.merge_crowded(&mut self.statement_files)?;
            track(&mut self.files, self.statement_files.last());
        }
        Ok(())
    }

    /// The running statement's view may keep the batches in memory until it ends.
    fn spill_frozen(&mut self, spiller: &mut Spiller) -> Result<()> {
        self.spill_saved(spiller)?;
        if !self.layers.batches.is_empty() {
            let batches = self.layers.batches.iter().map(Arc::as_ref);
            self.layers
                .files
                .push(Arc::new(spiller.write_batches(batches, spiller.create_file()?)?));
            self.layers.batches.clear();
        }
        self.superseded.clear();
        self.frozen_bytes = 0;
        Ok(())
    }

    /// Savepoints can be many, so their batches share one descriptor.
    fn spill_saved(&mut self, spiller: &mut Spiller) -> Result<()> {
        let saved = Vec::from_iter(self.saved.iter().filter_map(Weak::upgrade));
        let mut shared = None;
        let mut written = HashMap::new();
        for batch in saved.iter().flat_map(|layers| layers.lock().batches.clone()) {
            if !written.contains_key(&Arc::as_ptr(&batch)) {
                let into = shared.take().map_or_else(|| spiller.create_file(), Ok)?;
                shared = Some(into.clone());
                let file = Arc::new(spiller.write_batches(std::iter::once(&*batch), into)?);
                self.files.push(Arc::downgrade(&file));
                written.insert(Arc::as_ptr(&batch), file);
            }
        }
        for layers in &saved {
            let Layers { files, batches } = &mut *layers.lock();
            files.extend(batches.drain(..).map(|batch| written[&Arc::as_ptr(&batch)].clone()));
        }
        self.saved.clear();
        Ok(())
    }

    fn get_in_memory(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        let since_mark = self.since_mark.as_ref().and_then(|batch| batch.get(key));
        since_mark.or_else(|| self.statement.get(key)).or_else(|| self.layers.get_in_memory(key))
    }

    /// The writes of `keys` that are only in files. `None` if there are no files.
    fn find_spilled(&self, keys: &[&[u8]]) -> Result<Option<WriteBatch>> {
        if self.layers.files.is_empty() && self.statement_files.is_empty() {
            return Ok(None);
        }
        let files = self.layers.files.iter().chain(&self.statement_files);
        let is_shadowed = |key: &[u8]| self.get_in_memory(key).is_some();
        find_in_files(files, keys, is_shadowed, usize::MAX).map(|(found, _)| Some(found))
    }

    /// The memory of the earlier statements' batches.
    fn count_frozen_bytes(&self) -> usize {
        let current = self.layers.batches.iter().map(|batch| batch.heap_bytes());
        let still_held = self.superseded.iter().filter(|(batch, _)| batch.strong_count() > 0);
        current.chain(still_held.map(|(_, bytes)| *bytes)).sum()
    }

    fn count_file_bytes(&self) -> usize {
        self.files.iter().filter_map(Weak::upgrade).map(|file| file.heap_bytes).sum()
    }

    /// Of its batch. A write that the batch refused counts too: it has to fail the commit.
    fn statement_wrote(&self) -> bool {
        !self.statement.is_empty() || self.statement.validate().is_err()
    }

    fn merge_while(&mut self, should_merge: impl Fn(&WriteBatch, &WriteBatch) -> bool) {
        while let [.., older, newer] = &mut self.layers.batches[..]
            && should_merge(older, newer)
        {
            for shared in [&*older, &*newer].into_iter().filter(|it| Arc::strong_count(it) > 1) {
                self.superseded.retain(|(batch, _)| batch.strong_count() > 0);
                self.superseded.push((Arc::downgrade(shared), shared.heap_bytes()));
            }
            Arc::make_mut(older).absorb(newer);
            self.layers.batches.pop();
        }
    }
}

fn track(files: &mut Vec<Weak<SortedFile>>, newest: Option<&Arc<SortedFile>>) {
    let newest = newest.map(Arc::downgrade);
    files.extend(newest.filter(|newest| !files.iter().any(|file| file.ptr_eq(newest))));
}
