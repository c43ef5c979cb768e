//! What the store's threads tell the others without the committer's lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reckon_spill::DiskSpace;

use super::files::Files;
use super::trouble::{Cause, Trouble};
use crate::{FileUse, Health};

/// A disk that takes this long for a commit counts as failing.
const LONGEST_COMMIT: Duration = Duration::from_secs(10);

pub(super) struct Status {
    /// While it is set, nothing can be committed.
    pub(super) journal: Trouble,
    /// While it is set, no rows can be added.
    pub(super) space: Trouble,
    pub(super) seal: Trouble,
    pub(super) flush: Trouble,
    pub(super) compaction: Trouble,
    /// When the group of commits began that is being written.
    pub(super) committing_since: Mutex<Option<Instant>>,
    /// Of the memtables in the layout, and of the commits on their way there.
    pub(super) unflushed_bytes: AtomicU64,
    pub(super) queued_bytes: AtomicU64,
    /// Of all commits since the start.
    pub(super) written_bytes: AtomicU64,
    pub(super) runs: AtomicU64,
    pub(super) debt_bytes: AtomicU64,
    pub(super) stalled_commits: AtomicU64,
    pub(super) stalls: AtomicU64,
    pub(super) stall_ns: AtomicU64,
}

impl Status {
    pub(super) fn new() -> Self {
        Self {
            journal: Trouble::new("writing the journal"),
            space: Trouble::new("adding rows"),
            seal: Trouble::new("beginning a journal"),
            flush: Trouble::new("flushing"),
            compaction: Trouble::new("compaction"),
            committing_since: Mutex::default(),
            unflushed_bytes: 0.into(),
            queued_bytes: 0.into(),
            written_bytes: 0.into(),
            runs: 0.into(),
            debt_bytes: 0.into(),
            stalled_commits: 0.into(),
            stalls: 0.into(),
            stall_ns: 0.into(),
        }
    }

    /// Rows leave the last of the disk to flushes, merges and the dropping of tables.
    pub(super) fn look_at_disk(&self, files: &Files) {
        let room = DiskSpace::of(&files.folder).map(|disk| disk.require_room_for_rows());
        match room {
            Ok(Err(error)) => self.space.set(&error),
            _ => self.space.clear(),
        }
    }

    /// `hindrance` is why commits that are held back cannot go on.
    pub(super) fn health(&self, files: &Files, hindrance: Option<Cause>) -> Health {
        let disk = DiskSpace::of(&files.folder).unwrap_or_default();
        let cause = self.journal.cause().or_else(|| self.space.cause()).or(hindrance);
        let waited = self.committing_since.lock().map(|since| since.elapsed());
        let hanging = waited.filter(|waited| *waited >= LONGEST_COMMIT);
        let problem = match (cause, hanging) {
            (Some(cause), _) => Some(format!("cannot write the data folder: {}", cause.reason)),
            (_, Some(waited)) => {
                Some(format!("a commit has waited {} s for the disk", waited.as_secs()))
            }
            _ => None,
        };
        let files = FileUse {
            disk_bytes: files.disk_bytes.load(Relaxed),
            pinned_bytes: files.pinned_bytes.load(Relaxed),
            free_bytes: disk.free_bytes,
            capacity_bytes: disk.size_bytes,
            compaction_debt_bytes: self.debt_bytes.load(Relaxed),
            sorted_runs: self.runs.load(Relaxed),
            stalled_commits: self.stalled_commits.load(Relaxed),
            stalls: self.stalls.load(Relaxed),
            stall_time: Duration::from_nanos(self.stall_ns.load(Relaxed)),
        };
        Health { problem, files: Some(files) }
    }
}
