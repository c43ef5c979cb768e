//! A store whose commits keep the cache true.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use reckon_catalog::keys::{self, PREFIX_BYTES};
use reckon_error::Result;
use reckon_store::{
    CommitError, Coordinator, Health, Key, KeyRange, Limits, Parts, Snapshot, Store, Term, Version,
    WriteBatch,
};
use smallvec::SmallVec;

use super::written::CommitVersion;
use super::{ColumnCache, IndexWrites};

struct CacheUpdatingStore {
    store: Arc<dyn Store>,
    cache: Arc<ColumnCache>,
}

/// The records of the indexes that a commit writes to. Dropping it ends the commit.
pub(super) struct RunningCommit<'a> {
    cache: &'a ColumnCache,
    writes: SmallVec<[&'a IndexWrites; 8]>,
    /// Of the index that was written last.
    prefix: Key,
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

    pub(super) fn begin_commit(&self) -> RunningCommit<'_> {
        let writes = SmallVec::new();
        RunningCommit {
            cache: self,
            writes,
            prefix: Key::default(),
            version: Version::MAX,
            seen: None,
        }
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

impl RunningCommit<'_> {
    /// Takes note of the commit's next writes, before the store gets them.
    fn add(&mut self, batch: &WriteBatch) {
        for (key, _) in batch.iter().filter(|(key, _)| keys::storage_of(key).is_some()) {
            let prefix = key.get(..PREFIX_BYTES).unwrap_or(key);
            if *self.prefix != *prefix {
                self.prefix = prefix.into();
                self.enter(key);
            }
        }
        self.note(batch);
    }

    /// Keeps new blocks out of the index of `key`.
    pub(super) fn enter(&mut self, key: &[u8]) {
        let record = self.cache.writes_to(key);
        record.under_way.fetch_add(1, SeqCst);
        self.writes.push(record);
    }

    /// Lists the keys in their blocks. It must have entered their indexes.
    pub(super) fn note(&mut self, batch: &WriteBatch) {
        self.cache.remove(&self.cache.note_writes(batch, &mut self.seen));
    }

    pub(super) fn end_at(mut self, version: Version) {
        self.version = version;
    }

    fn end(mut self, outcome: Result<Version, CommitError>) -> Result<Version, CommitError> {
        match outcome {
            Ok(version) => self.version = version,
            Err(CommitError::Conflict | CommitError::Failed(_)) => self.version = 0,
            Err(CommitError::Unknown(_)) => {}
        }
        outcome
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
        let mut commit = self.cache.begin_commit();
        commit.add(batch);
        commit.end(self.store.commit_shared(batch))
    }

    fn commit_parts(&self, term: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        if !self.limits().sees_every_commit {
            return self.store.commit_parts(term, parts);
        }
        let mut commit = self.cache.begin_commit();
        let mut batches = parts.batches.inspect(|batch| batch.iter().for_each(|it| commit.add(it)));
        let noted = Parts { batches: &mut batches, most_bytes: parts.most_bytes };
        let outcome = self.store.commit_parts(term, noted);
        commit.end(outcome)
    }

    fn discard(&self, range: &KeyRange) -> Result<bool> {
        let blocks = self.cache.blocks.read();
        let cached = blocks.range::<Key, _>(&range.start..).map(|(start, _)| start);
        let starts = Vec::from_iter(cached.take_while(|start| **start < range.end).cloned());
        drop(blocks);
        self.cache.remove(&starts);
        self.store.discard(range)
    }

    fn health(&self) -> Health {
        self.store.health()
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
