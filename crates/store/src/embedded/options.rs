//! How the embedded store is sized.

use reckon_meter::Ledger;
use reckon_spill::DiskSpace;

/// Memtables take up to four times their size, so each gets this part of the server's memory.
const MEMTABLE_SHARE: u64 = 16;
const SMALLEST_MEMTABLE_BYTES: u64 = 2 << 20;
/// So many tables fit in the disk's reserve, where flushes and merges have to go on.
const TABLES_IN_RESERVE: u64 = 8;

#[derive(Clone, Debug)]
pub struct EmbeddedOptions {
    /// The size of the cache of table blocks.
    pub cache_bytes: u64,
    /// How much is gathered in memory before it is written to a table. It is also a table's size.
    pub memtable_bytes: u64,
    /// A commit of this many keys, or of half a memtable, bypasses the journal.
    pub large_commit_keys: usize,
    /// How many tables are kept open.
    pub open_files: usize,
    /// Whether a key is of users' rows. The others are few, and are written even when the disk is
    /// nearly full or flushes lag: dropping a table takes such a write.
    pub is_row_data: fn(&[u8]) -> bool,
}

impl Default for EmbeddedOptions {
    fn default() -> Self {
        Self {
            cache_bytes: 1 << 30,
            // Every start replays and flushes it.
            memtable_bytes: 32 << 20,
            // Each large commit adds a run to merge. Much smaller ones would cost more in
            // compaction than they save.
            large_commit_keys: 100_000,
            open_files: 64,
            is_row_data: |_| true,
        }
    }
}

impl EmbeddedOptions {
    pub(super) fn fit_to(&mut self, disk: DiskSpace) {
        if disk.size_bytes > 0 {
            self.memtable_bytes =
                self.memtable_bytes.min(disk.reserved_bytes() / TABLES_IN_RESERVE);
        }
    }

    /// The size of a memtable under the server's present limit on memory.
    pub(super) fn memtable_limit(&self) -> u64 {
        let share = Ledger::server().quota_bytes() / MEMTABLE_SHARE;
        self.memtable_bytes.min(share.max(SMALLEST_MEMTABLE_BYTES))
    }
}
