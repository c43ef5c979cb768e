//! The store in a local folder: a log-structured merge tree.
//!
//! Small commits wait in the `queue`, whose thread syncs the `journal` once for all of them and adds
//! them to a `memtable`. A `flush` writes a full memtable as a sorted `run` of tables, and
//! `compaction` merges runs. A `large` commit writes a run of its own. The `committer` stores each
//! new `layout` of these layers in the `manifest`, and publishes the snapshots that `read` it.

mod admission;
mod backup;
mod checksum;
mod committer;
mod compaction;
mod engine;
mod files;
mod flush;
mod folder;
mod format_1;
mod journal;
mod large;
mod layout;
mod manifest;
mod mark;
mod memtable;
mod options;
mod queue;
mod read;
mod run;
mod status;
mod stopped;
mod table;
mod trouble;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use reckon_error::Result;
use reckon_meter::ServerArc;
use reckon_spill::DiskSpace;

pub use self::backup::write_backup;
use self::engine::Engine;
use self::files::Files;
use self::folder::Folder;
use self::mark::CommitMark;
pub use self::options::EmbeddedOptions;
use self::queue::CommitQueue;
pub use self::stopped::StoppedStore;
use crate::{
    CommitError, Health, KeyRange, Parts, Snapshot, Store, Term, Version, WriteBatch, errors,
};

/// A durable store in a folder that it locks. Dropping it closes the folder.
pub struct EmbeddedStore {
    queue: CommitQueue,
    engine: ServerArc<Engine>,
    /// It is unlocked last.
    _folder: Folder,
}

impl EmbeddedStore {
    /// Opens the store in `path`, or creates one if the folder is missing or empty. A folder of an
    /// older format is converted.
    ///
    /// Fails if another store has the folder open, if it holds something else or a newer format,
    /// or if commits that were acknowledged are missing from it.
    pub fn open(path: impl AsRef<Path>, options: EmbeddedOptions) -> Result<Self> {
        let path = path.as_ref();
        let folder = Folder::lock(path)?;
        Self::recover(folder, options).map_err(|error| errors::cannot_open(path.display(), error))
    }

    fn recover(folder: Folder, mut options: EmbeddedOptions) -> io::Result<Self> {
        let engine = ServerArc::try_new(|| {
            folder.upgrade()?;
            options.fit_to(DiskSpace::of(folder.path())?);
            let mark = CommitMark::open(folder.path())?;
            let files = Files::new(folder.make_store_folder()?, &options);
            let recovered = manifest::load(&files, mark.version)?;
            manifest::delete_unlisted(&files, &recovered.layout)?;
            folder.delete_older_format();
            let engine = Engine::new(options, files, recovered, mark);
            // On a full disk this leaves a store that can be read, and that goes on trying.
            engine.tidy(&mut engine.committer.lock());
            io::Result::Ok(Arc::new(engine))
        })?;
        let store = Self { queue: engine.with(CommitQueue::start)?, engine, _folder: folder };
        store.engine.with(flush::start)?;
        store.engine.with(compaction::start)?;
        Ok(store)
    }

    /// It takes effect within a second.
    pub fn set_cache_bytes(&self, bytes: u64) {
        self.engine.cache_bytes.store(bytes, Relaxed);
    }
}

impl Drop for EmbeddedStore {
    fn drop(&mut self) {
        self.engine.with(|engine| {
            engine.compaction_worker.stop();
            engine.flush_worker.stop();
            engine.journal_worker.stop();
            engine.committer.lock().sync_mark();
        });
    }
}

impl Store for EmbeddedStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        Ok(self.engine.published.read().clone())
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        batch.validate().map_err(CommitError::Failed)?;
        // The order is part of the batch, so it must be allocated under the caller's ledger.
        batch.order();
        if self.engine.is_large(batch) {
            return self.engine.commit_large(
                [Ok(&**batch)].into_iter(),
                batch.bytes() as u64,
                batch,
            );
        }
        let _admitted = self.engine.admit(batch).map_err(CommitError::Failed)?;
        self.queue.commit(&self.engine, batch)
    }

    fn commit_parts(&self, _: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        self.engine.commit_large(parts.batches, parts.most_bytes, &WriteBatch::new())
    }

    fn discard(&self, range: &KeyRange) -> Result<bool> {
        let has_changed = self.engine.with(|engine| engine.committer.lock().discard(range))?;
        self.engine.wake_workers();
        Ok(has_changed)
    }

    fn health(&self) -> Health {
        let hindrance = self.engine.hindrance().filter(|_| self.engine.is_behind());
        self.engine.status.health(&self.engine.files, hindrance)
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        let files = &self.engine.files;
        vec![
            ("block cache", files.blocks.weight()),
            ("memtables", files.memtable_bytes.load(Relaxed)),
            ("table indexes", files.index_bytes.load(Relaxed)),
        ]
    }

    fn shrink_caches(&self) {
        self.engine.with(|engine| engine.files.blocks.clear());
    }
}
