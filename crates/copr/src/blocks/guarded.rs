//! A store whose commits keep the cache true.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use reckon_catalog::keys::{self, PREFIX_BYTES};
use reckon_error::Result;
use reckon_store::{
    CommitError, Coordinator, Key, KeyRange, Limits, Snapshot, Store, Version, WriteBatch,
};
use smallvec::SmallVec;

use super::written::CommitVersion;
use super::{ColumnCache, IndexWrites};

struct CacheUpdatingStore {
    store: Arc<dyn Store>,
    cache: Arc<ColumnCache>,
}

/// The records of the indexes that a commit writes to. Dropping it ends the commit.
struct RunningCommit<'a> {
    writes: SmallVec<[&'a IndexWrites; 8]>,
    /// Until the outcome is known, the commit may have any version.
    version: Version,
    /// What the blocks keep with its keys.
    seen: Option<CommitVersion>,
}

impl ColumnCache {
    /// The store to use in place of `store`, which also reports the cache's memory.
    pub fn guard(self: &Arc<Self>, store: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(CacheUpdatingStore { store, cache: self.clone() })
    }

    fn begin_commit(&self, batch: &WriteBatch) -> RunningCommit<'_> {
        let table_keys =
            || batch.iter().map(|(key, _)| key).filter(|key| keys::storage_of(key).is_some());
        let mut writes = SmallVec::new();
        let mut prefix = None;
        for key in table_keys() {
            if prefix.replace(key.get(..PREFIX_BYTES)) != Some(key.get(..PREFIX_BYTES)) {
                let record = self.writes_to(key);
                record.under_way.fetch_add(1, SeqCst);
                writes.push(record);
            }
        }
        let mut seen = None;
        let spent = self.note_writes(batch, &mut seen);
        if !spent.is_empty() {
            self.blocks.write().change(|blocks| {
                spent.iter().for_each(|start| drop(blocks.remove(start)));
            });
        }
        RunningCommit { writes, version: Version::MAX, seen }
    }

    /// Returns the starts of the blocks that have had too many.
    fn note_writes(&self, batch: &WriteBatch, seen: &mut Option<CommitVersion>) -> Vec<Key> {
        let blocks = self.blocks();
        let mut spent = Vec::new();
        let mut rest = KeyRange::all();
        while let Some((key, _)) = batch.range(&rest).next()
            && let Some(block) = blocks.first_from(key)
        {
            let keys = batch.range(&block.range).map(|(key, _)| key);
            if !block.written.add(keys, seen.get_or_insert_with(CommitVersion::not_yet)) {
                spent.push(block.range.start.clone());
            }
            rest.start = block.range.end.clone();
        }
        spent
    }
}

impl Drop for RunningCommit<'_> {
    fn drop(&mut self) {
        let mut latest = self.version;
        for writes in &self.writes {
            latest = latest.max(writes.latest.fetch_max(self.version, SeqCst));
            writes.under_way.fetch_sub(1, SeqCst);
        }
        if let Some(seen) = self.seen.take() {
            // A commit that failed stands for the earlier ones that it has replaced in the blocks.
            seen.set(if self.version == 0 { latest } else { self.version });
        }
    }
}

impl Store for CacheUpdatingStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.store.snapshot()
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        if !self.limits().sees_every_commit {
            return self.store.commit_shared(batch);
        }
        let mut commit = self.cache.begin_commit(batch);
        let outcome = self.store.commit_shared(batch);
        match outcome {
            Ok(version) => commit.version = version,
            Err(CommitError::Conflict | CommitError::Failed(_)) => commit.version = 0,
            Err(CommitError::Unknown(_)) => {}
        }
        outcome
    }

    fn limits(&self) -> Limits {
        self.store.limits()
    }

    fn coordinator(&self) -> &dyn Coordinator {
        self.store.coordinator()
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        [self.store.memory(), vec![("column cache", self.cache.bytes.load(Relaxed))]].concat()
    }

    fn shrink_caches(&self) {
        self.cache.clear();
        self.store.shrink_caches();
    }
}
