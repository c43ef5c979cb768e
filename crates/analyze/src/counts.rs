//! One table's row and modification counts, kept exact while ANALYZE races with commits.
//!
//! A commit reports its changes some time after it is published, so the order of the calls says
//! nothing about what a snapshot saw. Only versions do.

use jiff::Timestamp;
use reckon_store::Version;
use reckon_table::ChangeCounts;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RowCounts {
    /// Below zero for a moment if a delete reports before the insert that it follows.
    pub(crate) rows: i64,
    /// Since the last ANALYZE.
    pub(crate) modified: u64,
    pub(crate) updated_at: Timestamp,
    /// When the last ANALYZE ended, and the rows that it saw.
    pub(crate) analyzed: Option<(Timestamp, u64)>,
}

impl RowCounts {
    pub(crate) fn rows(&self) -> u64 {
        self.rows.max(0).cast_unsigned()
    }

    pub(crate) fn healthy(&self) -> u64 {
        let unmodified = self.rows().saturating_sub(self.modified);
        (100 * unmodified).checked_div(self.rows()).unwrap_or(100 * u64::from(self.modified == 0))
    }

    fn add(&mut self, changes: ChangeCounts, now: Timestamp) {
        self.rows += changes.added.cast_signed() - changes.removed.cast_signed();
        self.modified += changes.added + changes.removed + changes.updated;
        self.updated_at = now;
    }
}

#[derive(Default)]
pub(crate) struct RowCounter {
    pub(crate) counts: RowCounts,
    /// The last ANALYZE saw the commits up to this one.
    counted_through: Version,
    /// The snapshot of a running ANALYZE, and the changes that it cannot see.
    unseen: Option<(Version, RowCounts)>,
}

impl RowCounter {
    pub(crate) fn committed(&mut self, version: Version, changes: ChangeCounts, now: Timestamp) {
        if version > self.counted_through {
            self.counts.add(changes, now);
        }
        if let Some((snapshot, unseen)) = &mut self.unseen
            && version > *snapshot
        {
            unseen.add(changes, now);
        }
    }

    /// The stored counts went from `old` to `new` on other nodes. What this one has added stays.
    pub(crate) fn rebase(&mut self, old: &RowCounts, new: &RowCounts) {
        let shift = |counts: &mut RowCounts| {
            counts.rows += new.rows - old.rows;
            counts.modified = (counts.modified + new.modified).saturating_sub(old.modified);
            counts.updated_at = counts.updated_at.max(new.updated_at);
        };
        shift(&mut self.counts);
        self.counts.analyzed = new.analyzed;
        let run_of = |counts: &RowCounts| counts.analyzed.map(|(at, rows)| (at.as_second(), rows));
        if let Some((_, unseen)) = self.unseen.as_mut().filter(|_| run_of(old) == run_of(new)) {
            shift(unseen);
        }
    }

    /// `snapshot` must be at least as new as every commit reported so far.
    pub(crate) fn begin_analyze(&mut self, snapshot: Version) {
        self.unseen = Some((snapshot, RowCounts::default()));
    }

    /// The counts as they will be if the running ANALYZE, which saw `rows`, succeeds.
    pub(crate) fn after_analyze(&self, rows: u64, now: Timestamp) -> RowCounts {
        let unseen = self.unseen.map(|(_, unseen)| unseen).unwrap_or_default();
        RowCounts {
            rows: rows.cast_signed() + unseen.rows,
            modified: unseen.modified,
            updated_at: now,
            analyzed: Some((now, rows)),
        }
    }

    pub(crate) fn finish_analyze(&mut self, rows: u64, now: Timestamp) {
        self.counts = self.after_analyze(rows, now);
        self.counted_through = self.unseen.take().map_or(self.counted_through, |(at, _)| at);
    }

    pub(crate) fn abandon_analyze(&mut self) {
        self.unseen = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commit `n` adds `10^n` rows, so each digit of a count tells how often one commit was counted.
    fn report(counter: &mut RowCounter, version: Version) {
        let changes = ChangeCounts { added: 10_u64.pow(version as u32), ..ChangeCounts::default() };
        counter.committed(version, changes, Timestamp::UNIX_EPOCH);
    }

    #[test]
    fn a_commit_counts_once_however_late_it_reports() {
        let mut counter = RowCounter::default();
        report(&mut counter, 1);
        counter.begin_analyze(3);
        report(&mut counter, 4);
        report(&mut counter, 2);
        counter.finish_analyze(1_110, Timestamp::UNIX_EPOCH);
        report(&mut counter, 3);
        report(&mut counter, 5);
        assert_eq!((counter.counts.rows, counter.counts.modified), (111_110, 110_000));
    }

    #[test]
    fn a_failed_run_changes_no_count() {
        let mut counter = RowCounter::default();
        counter.begin_analyze(2);
        report(&mut counter, 1);
        counter.abandon_analyze();
        report(&mut counter, 2);
        assert_eq!((counter.counts.rows, counter.counts.modified), (110, 110));
    }
}
