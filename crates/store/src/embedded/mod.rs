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
mod level_zero;
mod mark;
mod options;
mod shadow;
mod snapshot;
mod stopped;

use std::borrow::Borrow;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::{ServerOwned, current_ledger};
use reckon_spill::require_disk_room;

pub use self::backup::write_backup;
use self::committer::{Committer, Published};
use self::engine::Engine;
use self::folder::Folder;
use self::journal::Journal;
use self::level_zero::LevelZero;
pub use self::options::EmbeddedOptions;
pub use self::stopped::StoppedStore;
use crate::{CommitError, Parts, Snapshot, Store, Term, Version, WriteBatch, errors};

/// A durable store in a folder that it locks. Dropping it closes the folder.
pub struct EmbeddedStore {
    // The order matters: the journal thread ends first, and the folder is unlocked last.
    journal: Journal,
    level_zero: LevelZero,
    committer: Arc<Mutex<Committer>>,
    published: Arc<Published>,
    engine: ServerOwned<Engine>,
    options: EmbeddedOptions,
    folder: Folder,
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
        let level_zero = LevelZero::watch(&engine).map_err(cannot_open)?;
        let engine = ServerOwned::new(|| engine);
        Ok(Self { journal, level_zero, committer, published, engine, options, folder })
    }

    fn is_large(&self, batch: &WriteBatch) -> bool {
        !batch.is_empty()
            && (batch.len() >= self.options.large_commit_keys
                || batch.bytes() as u64 >= self.options.memtable_bytes / 2)
    }

    /// Other commits go on while the tables are written, and wait only while they are attached.
    /// `guard` has the preconditions.
    ///
    /// fjall cannot take back tables once it has begun them, so whatever can fail the commit is asked
    /// first, and a `KILL` is not heeded afterwards.
    fn commit_large(
        &self,
        batches: impl Iterator<Item = Result<impl Borrow<WriteBatch>>>,
        most_bytes: u64,
        guard: &WriteBatch,
    ) -> Result<Version, CommitError> {
        self.committer.lock().check_writable()?;
        let check = || Ok(current_ledger().map_or(Ok(()), |ledger| ledger.check_cancelled())?);
        self.level_zero.wait_for_room(check).map_err(CommitError::Failed)?;
        require_disk_room(&self.folder.engine_path(), most_bytes)
            .map_err(|error| CommitError::Failed(errors::write_failed(error)))?;
        let tables = self.engine.write_tables(batches).map_err(CommitError::Failed)?;
        // Other large commits may have taken the room meanwhile.
        loop {
            self.level_zero.wait_for_room(|| Ok(())).map_err(CommitError::Failed)?;
            let mut committer = self.committer.lock();
            if self.level_zero.has_room() {
                return self.engine.with(|_| committer.commit_tables(guard, tables));
            }
        }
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
        if !self.is_large(batch) {
            return self.journal.commit(batch);
        }
        self.commit_large(std::iter::once(Ok(&**batch)), batch.bytes() as u64, batch)
    }

    fn commit_parts(&self, _: Option<Term>, parts: Parts) -> Result<Version, CommitError> {
        self.commit_large(parts.batches, parts.most_bytes, &WriteBatch::new())
    }

    fn memory(&self) -> Vec<(&'static str, u64)> {
        let database = &self.engine.database;
        vec![("block cache", database.cache_size()), ("memtables", database.write_buffer_size())]
    }
}
