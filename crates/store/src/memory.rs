//! The reference model of a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;

use crate::{
    CommitError, Direction, Entries, Key, KeyRange, ReadLimit, Scanned, Snapshot, Store, Version,
    WriteBatch,
};

/// A store in memory, for tests. A commit copies the whole map if a snapshot of it is still held.
#[derive(Default)]
pub struct MemoryStore {
    latest: Mutex<Arc<State>>,
}

#[derive(Clone, Default)]
struct State {
    version: Version,
    entries: BTreeMap<Key, Arc<[u8]>>,
}

impl MemoryStore {
    pub fn new() -> Self {
        Self::default()
    }
}

impl Store for MemoryStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        Ok(self.latest.lock().clone())
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        batch.validate().map_err(CommitError::Failed)?;
        let mut latest = self.latest.lock();
        if batch.preconditions().any(|(key, value)| latest.entries.get(key).map(|v| &**v) != value)
        {
            return Err(CommitError::Conflict);
        }
        if !batch.is_empty() {
            let state = Arc::make_mut(&mut latest);
            for (key, value) in batch.iter() {
                match value {
                    Some(value) => state.entries.insert(key.into(), value.into()),
                    None => state.entries.remove(key),
                };
            }
            state.version += 1;
        }
        Ok(latest.version)
    }
}

impl Snapshot for State {
    fn version(&self) -> Version {
        self.version
    }

    fn is_committed(&self, _: &KeyRange) -> bool {
        true
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let mut limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
        for (index, &key) in keys.iter().enumerate() {
            if let Some(value) = self.entries.get(key) {
                out.push(key, value);
                if limit.spend(key, value) {
                    return Ok(index + 1);
                }
            }
        }
        Ok(keys.len())
    }

    fn scan(
        &self,
        range: &KeyRange,
        direction: Direction,
        mut limit: ReadLimit,
        out: &mut Entries,
    ) -> Result<Scanned> {
        if range.is_empty() {
            return Ok(Scanned::Complete);
        }
        let mut entries = self.entries.range::<Key, _>(&range.start..&range.end);
        while let Some((key, value)) = direction.next(&mut entries) {
            out.push(key, value);
            if limit.spend(key, value) {
                return Ok(Scanned::Paused);
            }
        }
        Ok(Scanned::Complete)
    }
}
