//! Tables that hold rows and are not in the stored schema: temporary ones, and ones being filled.

use std::sync::Arc;

use reckon_error::Result;
use reckon_store::WriteBatch;

use crate::{Catalog, Edit, StorageId, keys, reclaim};

/// Everything stored under its storage id is reclaimed when this is dropped, or else after a crash.
pub struct Unlisted {
    catalog: Arc<Catalog>,
    storage: Option<StorageId>,
}

impl Catalog {
    /// Call before anything is stored under a new storage id.
    pub fn unlisted(self: &Arc<Self>, storage: StorageId) -> Result<Unlisted> {
        let mut batch = WriteBatch::new();
        keys::owned_by(storage)
            .for_each(|range| reclaim::record(self.store.coordinator().node(), &range, &mut batch));
        self.store.commit(batch)?;
        Ok(Unlisted { catalog: self.clone(), storage: Some(storage) })
    }
}

impl Unlisted {
    /// Call within the change that adds the table. A commit that reports failure may yet prove
    /// durable, so from here on only the next start may reclaim it.
    pub fn keep(mut self, edit: &mut Edit) {
        for range in self.storage.take().into_iter().flat_map(keys::owned_by) {
            reclaim::erase_record(edit.node, &range, &mut edit.batch);
        }
    }
}

impl Drop for Unlisted {
    fn drop(&mut self) {
        let Some(storage) = self.storage else { return };
        self.catalog.forget(storage);
        keys::owned_by(storage).for_each(|range| self.catalog.reclaimer.enqueue(range));
    }
}
