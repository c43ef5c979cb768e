//! What REPLACE and ON DUPLICATE KEY UPDATE do about the row whose key a new one repeats.

use reckon_catalog::KeyRef;
use reckon_error::Result;
use reckon_types::{Batch, Column};

use super::insert::Inserter;
use super::update::Updater;

impl Inserter<'_, '_> {
    /// Removes rows until `row` fits. It has repeated the key `index`.
    pub(super) fn replace(&mut self, row: &Batch, mut index: KeyRef) -> Result<()> {
        let (writer, counts) = (&mut *self.writer, &mut self.counts);
        let target = &writer.plan.targets[0];
        loop {
            let old = writer.tables[0].holder_of(index, row)?;
            // MySQL overwrites the row if no other can be in the way, and counts no deletion if it is the same.
            if Some(index) == target.table.keys().filter(|key| target.table.is_unique(*key)).last()
                && target.children.is_empty()
            {
                let all = Vec::from_iter(0..row.columns().len());
                if all.iter().any(|at| old.column(*at).value(0) != row.column(*at).value(0)) {
                    writer.update(0, (&old, row), 0, &all)?;
                    counts.replaced += 1;
                }
                return Ok(());
            }
            writer.delete(0, &old)?;
            counts.replaced += 1;
            let Some(refusal) = writer.insert(0, row)? else { return Ok(()) };
            index = refusal.repeats.ok_or(refusal.error)?;
        }
    }

    /// Updates the row that `refused` collides with on `index`.
    pub(super) fn update_holder(
        &mut self,
        updater: &Updater,
        (refused, index): (&Batch, KeyRef),
        further: &[Column],
    ) -> Result<()> {
        let (old, width) =
            (self.writer.tables[0].holder_of(index, refused)?, refused.columns().len());
        let mut seen = [&old.columns()[..width], refused.columns(), further].concat();
        self.assigner.localize(&mut seen);
        self.assigner.localize(&mut seen[width..]);
        let number = self.counts.records;
        self.counts.found += 1;
        let Some(changed) =
            self.writer.attempt(|writer| updater.apply(writer, &old, &mut seen, number))?
        else {
            return Ok(());
        };
        self.counts.updated += changed;
        self.note_last_id(&seen);
        Ok(())
    }
}
