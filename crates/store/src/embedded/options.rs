//! How the embedded store is sized.

#[derive(Clone, Debug)]
pub struct EmbeddedOptions {
    /// The size of the cache of table blocks.
    pub cache_bytes: u64,
    /// How much is gathered in memory before it is written to a table. Fixed when the folder is
    /// created.
    pub memtable_bytes: u64,
    /// A commit of this many keys, or of half of `memtable_bytes`, bypasses the journal.
    pub large_commit_keys: usize,
}

impl Default for EmbeddedOptions {
    fn default() -> Self {
        Self {
            cache_bytes: 1 << 30,
            // A scan steps over every version of a key that the memtable holds, so keep it modest.
            memtable_bytes: 32 << 20,
            // Each large commit adds a table to merge. Much smaller ones would cost more in
            // compaction than they save.
            large_commit_keys: 100_000,
        }
    }
}
