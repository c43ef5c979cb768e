//! Turns layers into sorted files, and keeps those few.

use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_spill::{SpillFile, Spilling};
use reckon_store::{Direction, KeyRange, WriteBatch};

use crate::merge::Merge;
use crate::sorted_file::{FileWriter, SortedFile, filter_bytes};

/// A look-up asks every file, and each level rewrites every write once.
pub(crate) const FILES_PER_LEVEL: usize = if cfg!(test) { 3 } else { 16 };
/// Filters stay in memory while the files hold less than this part of the quota there.
const FILTER_SHARE: u64 = 6;

/// Writes the files of one spill.
pub(crate) struct Spiller<'a> {
    pub(crate) spilling: Spilling,
    pub(crate) ledger: &'a Arc<Ledger>,
    /// The memory of the files that the transaction has.
    pub(crate) held_bytes: usize,
}

impl Spiller<'_> {
    pub(crate) fn create_file(&self) -> Result<Arc<SpillFile>> {
        SpillFile::create(self.spilling, self.ledger).map(Arc::new)
    }

    /// Appends the merge of `batches`, oldest first, to `into`.
    pub(crate) fn write_batches<'b>(
        &mut self,
        batches: impl Iterator<Item = &'b WriteBatch> + Clone,
        into: Arc<SpillFile>,
    ) -> Result<SortedFile> {
        batches.clone().try_for_each(WriteBatch::validate)?;
        let keys = batches.clone().map(WriteBatch::len).sum();
        let all = KeyRange::all();
        let merge = Merge::new(&[], Vec::from_iter(batches), &all, Direction::Forward)?;
        self.write(merge, keys, 0, into)
    }

    /// Keys that all come after the newest file's only lengthen that file. So a statement that writes
    /// in key order has nothing to merge, however large it is.
    pub(crate) fn add_batch(
        &mut self,
        files: &mut Vec<Arc<SortedFile>>,
        batch: &WriteBatch,
    ) -> Result<()> {
        let first_key = batch.iter().next().map(|(key, _)| key);
        let newest = files.last().zip(first_key).filter(|(file, key)| file.ends_before(key));
        let lengthens = newest.is_some();
        let into = newest.map_or_else(|| self.create_file(), |(it, _)| Ok(it.file.clone()))?;
        let written = self.write_batches(std::iter::once(batch), into)?;
        let newest = files.pop_if(|newest| lengthens && Arc::strong_count(newest) == 1);
        match newest.and_then(Arc::into_inner) {
            Some(newest) => files.push(Arc::new(newest.followed_by(written))),
            None => files.push(Arc::new(written)),
        }
        Ok(())
    }

    /// Merges the newest files wherever there are too many for their levels. They are counted with
    /// the lower ones among them, which a statement that made a large file leaves behind it.
    pub(crate) fn merge_crowded(&mut self, files: &mut Vec<Arc<SortedFile>>) -> Result<()> {
        let mut level = 0;
        while files.len() >= FILES_PER_LEVEL * (level + 1) {
            let first = files.iter().rposition(|file| file.level > level).map_or(0, |at| at + 1);
            level += 1;
            if files.len() - first >= FILES_PER_LEVEL * level {
                let keys = files[first..].iter().map(|file| file.keys as usize).sum();
                let all = KeyRange::all();
                let merge = Merge::new(&files[first..], [], &all, Direction::Forward)?;
                let merged = self.write(merge, keys, level, self.create_file()?)?;
                files.truncate(first);
                files.push(Arc::new(merged));
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        mut merge: Merge,
        most_keys: usize,
        level: usize,
        into: Arc<SpillFile>,
    ) -> Result<SortedFile> {
        // A small file's filter saves as many reads as a large one's, so the large get less room.
        let room_bytes = self.ledger.quota_bytes().min(Ledger::server().quota_bytes() / 4)
            / (FILTER_SHARE * (1 + level as u64));
        let keeps_filters = (self.held_bytes + filter_bytes(most_keys)) as u64 <= room_bytes;
        let mut writer = FileWriter::new(into, level, keeps_filters);
        while let Some(write) = merge.current()? {
            writer.push(write)?;
            merge.advance()?;
        }
        let file = writer.finish()?;
        self.held_bytes += file.heap_bytes;
        Ok(file)
    }
}
