//! A store whose commits keep the cache true.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use reckon_catalog::keys::{self, PREFIX_BYTES};
use reckon_error::Result;
use reckon_meter::MemoryScope;
use reckon_peers::NodeId;
use reckon_store::{ClusterStore, CommitError, Key, Snapshot, Store, Version, WriteBatch};
use smallvec::SmallVec;

use super::{ColumnCache, Writes};

struct Guarded {
    store: Arc<dyn Store>,
    cache: Arc<ColumnCache>,
}

/// The records of the indexes that a commit writes to. Dropping it ends the commit.
struct UnderWay<'a> {
    writes: SmallVec<[&'a Writes; 8]>,
    /// Until the outcome is known, the commit may have any version.
    version: Version,
}

impl ColumnCache {
    /// The store to use in place of `store`, which also reports the cache's memory.
    pub fn guard(self: &Arc<Self>, store: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Guarded { store, cache: self.clone() })
    }

    fn begin_commit(&self, batch: &WriteBatch) -> UnderWay<'_> {
        let table_keys =
            || batch.iter().map(|(key, _)| key).filter(|key| keys::table_of(key).is_some());
        let (mut writes, mut prefix) = (SmallVec::new(), None);
        for key in table_keys() {
            if prefix.replace(key.get(..PREFIX_BYTES)) != Some(key.get(..PREFIX_BYTES)) {
                let record = self.writes_to(key);
                record.under_way.fetch_add(1, SeqCst);
                writes.push(record);
            }
        }
        let touched = self.blocks_holding(table_keys());
        if !touched.is_empty() {
            let _server = MemoryScope::server();
            let mut blocks = self.blocks.write();
            touched.iter().for_each(|start| drop(blocks.remove(start)));
        }
        UnderWay { writes, version: Version::MAX }
    }

    /// The starts of the blocks that hold any of the ascending `keys`.
    fn blocks_holding<'a>(&self, mut keys: impl Iterator<Item = &'a [u8]>) -> Vec<Key> {
        let (blocks, mut starts, mut settled) = (self.blocks(), Vec::new(), &[][..]);
        while let Some(key) = keys.find(|key| *key >= settled) {
            let block = blocks.holding(key);
            starts.extend(block.map(|block| block.range.start.clone()));
            let Some(next) = blocks.start_after(key) else { break };
            settled = next;
        }
        starts
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        for writes in &self.writes {
            writes.latest.fetch_max(self.version, SeqCst);
            writes.under_way.fetch_sub(1, SeqCst);
        }
    }
}

impl Store for Guarded {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.store.snapshot()
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        if self.cluster().is_some() {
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

    fn cluster(&self) -> Option<&dyn ClusterStore> {
        self.store.cluster()
    }

    fn node(&self) -> NodeId {
        self.store.node()
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        [self.store.memory(), vec![("column cache", self.cache.bytes.load(Relaxed))]].concat()
    }

    fn shrink_caches(&self) {
        self.cache.clear();
        self.store.shrink_caches();
    }
}
