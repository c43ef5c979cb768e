//! The store in a local folder, on the fjall LSM engine.
//!
//! Small commits queue for the `journal` thread, which syncs once for all that are waiting. A large
//! commit is written straight into sorted tables by its own thread. Either way the
//! [`Committer`] applies it and publishes the next snapshot.

mod audit;
mod backup;
mod committer;
mod direct;
mod engine;
mod folder;
mod journal;
mod mark;
mod options;
mod shadow;
mod snapshot;
mod stopped;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::ServerOwned;

pub use self::backup::write_backup;
use self::committer::{Committer, Published};
use self::engine::Engine;
use self::folder::Folder;
use self::journal::Journal;
pub use self::options::EmbeddedOptions;
pub use self::stopped::StoppedStore;
use crate::{CommitError, Snapshot, Store, Version, WriteBatch, errors};

/// A durable store in a folder that it locks. Dropping it closes the folder.
pub struct EmbeddedStore {
    // The order matters: the journal thread ends first, and the folder is unlocked last.
    journal: Journal,
    committer: Arc<Mutex<Committer>>,
    published: Arc<Published>,
    engine: ServerOwned<Engine>,
    options: EmbeddedOptions,
    _folder: Folder,
}

impl EmbeddedStore {
    /// Opens the store in `path`, or creates one if the folder is missing or empty.
    ///
    /// Fails if another store has the folder open, if it holds something else or a newer format,
    /// or if commits that were acknowledged are missing from it.
    pub fn open(path: impl AsRef<Path>, options: EmbeddedOptions) -> Result<Self> {
        let path = path.as_ref();
        let cannot_open = |error| errors::cannot_open(path.display(), error);
        let folder = Folder::lock(path)?;
        let (engine, version, mark) = folder.recover(&options).map_err(cannot_open)?;
        let committer = Committer::new(engine.clone(), version, mark);
        let published = committer.published();
        let committer = Arc::new(Mutex::new(committer));
        let journal = Journal::start(&committer).map_err(cannot_open)?;
        let engine = ServerOwned::new(|| engine);
        Ok(Self { journal, committer, published, engine, options, _folder: folder })
    }

    fn is_large(&self, batch: &WriteBatch) -> bool {
        !batch.is_empty()
            && (batch.len() >= self.options.large_commit_keys
                || batch.bytes() as u64 >= self.options.memtable_bytes / 2)
    }

    /// Other commits go on while the tables are written, and wait only while they are attached.
    fn commit_large(&self, batch: &WriteBatch) -> Result<Version, CommitError> {
        self.committer.lock().check_writable()?;
        let failed = |error| CommitError::Failed(errors::write_failed(engine::describe(&error)));
        self.engine.with(|engine| {
            let tables = engine.write_tables(batch).map_err(failed)?;
            self.committer.lock().commit_tables(batch, tables)
        })
    }
}

impl Store for EmbeddedStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        Ok(self.published.read().clone())
    }

    fn commit_shared(&self, batch: &Arc<WriteBatch>) -> Result<Version, CommitError> {
        batch.validate().map_err(CommitError::Failed)?;
        // The order is part of the batch, so it must be allocated under the caller's ledger.
        batch.order();
        if self.is_large(batch) { self.commit_large(batch) } else { self.journal.commit(batch) }
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        let database = &self.engine.database;
        vec![("block cache", database.cache_size()), ("memtables", database.write_buffer_size())]
    }
}
