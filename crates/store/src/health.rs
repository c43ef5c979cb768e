//! What an operator needs to know of a store.

use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Why the store cannot commit, or cannot be reached. `None` if all is well.
    pub problem: Option<String>,
    /// `None` for a store that keeps no files of its own.
    pub files: Option<FileUse>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileUse {
    /// All tables and journals.
    pub disk_bytes: u64,
    /// The part of `disk_bytes` that only old snapshots still read.
    pub pinned_bytes: u64,
    /// What is left on the folder's disk.
    pub free_bytes: u64,
    /// The size of that disk.
    pub capacity_bytes: u64,
    /// What the merges that are due have yet to read.
    pub compaction_debt_bytes: u64,
    /// How many sorted runs a read may have to look into.
    pub sorted_runs: u64,
    /// The commits that are held back now, until flushes or merges catch up.
    pub stalled_commits: u64,
    /// How many have been held back since the start, and for how long together.
    pub stalls: u64,
    pub stall_time: Duration,
}
