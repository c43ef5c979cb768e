//! How fjall is configured and written to.

use std::borrow::Borrow;
use std::error::Error as _;
use std::panic::catch_unwind;
use std::path::Path;
use std::{io, sync::Arc};

use fjall::CompressionType::{Lz4, None as Raw};
use fjall::compaction::Leveled;
use fjall::config::{
    BlockSizePolicy, CompressionPolicy, HashRatioPolicy, PartitioningPolicy, PinningPolicy,
    RestartIntervalPolicy,
};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use reckon_error::Result;
use reckon_meter::ServerOwned;

use super::EmbeddedOptions;
use crate::{Version, WriteBatch, errors};

/// Every commit writes its version here, after all keys of callers. In the journal, the least sequence
/// number that the commit can get follows it.
///
/// The write has a second purpose. On opening, fjall replays the journal from the highest sequence
/// number that it finds in a table. If compaction could drop all of a large commit, as it would one
/// that only deletes, older writes would be replayed and come back to life.
pub(super) const VERSION_KEY: &[u8] = b"\xFFversion";

const READING_CACHE_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub(super) struct Engine {
    pub(super) database: Database,
    pub(super) keyspace: Keyspace,
}

/// The tables of a large commit, written but not yet part of the store. Calling it with the
/// commit's version attaches them, atomically and durably.
pub(super) trait Tables: FnOnce(Version) -> fjall::Result<()> {}
impl<F: FnOnce(Version) -> fjall::Result<()>> Tables for F {}

impl Engine {
    pub(super) fn open(path: &Path, options: &EmbeddedOptions) -> fjall::Result<Self> {
        // The first worker only flushes. It spins for as long as a request to compact finds all the
        // others busy, so have more of them than compactions run at once.
        Self::with_workers(path, options, 5)
    }

    /// Nothing is flushed or compacted.
    pub(super) fn open_to_read(path: &Path) -> fjall::Result<Self> {
        let options = EmbeddedOptions { cache_bytes: READING_CACHE_BYTES, ..Default::default() };
        Self::with_workers(path, &options, 0)
    }

    /// Its workers do not run, so it suits only a single large commit.
    pub(super) fn create(path: &Path, options: &EmbeddedOptions) -> fjall::Result<Self> {
        let engine = Self::with_workers(path, options, 0)?;
        // With a first write, no snapshot has sequence number 0, which fjall fails to protect.
        engine.append(&WriteBatch::new(), 0)?;
        engine.sync().map(|()| engine)
    }

    fn with_workers(path: &Path, options: &EmbeddedOptions, workers: usize) -> fjall::Result<Self> {
        let open = || {
            let database = Database::builder(path)
                .cache_size(options.cache_bytes)
                .manual_journal_persist(true)
                .worker_threads_unchecked(workers)
                .open()?;
            let keyspace = database.keyspace("data", || tuning(options))?;
            Ok(Self { database, keyspace })
        };
        // fjall panics on some kinds of damage.
        catch_unwind(open).unwrap_or(Err(fjall::Error::Unrecoverable))
    }

    /// The version of the last commit, or `None` if it does not decode.
    pub(super) fn stored_version(&self) -> fjall::Result<Option<Version>> {
        Ok(match self.keyspace.get(VERSION_KEY)? {
            Some(bytes) => bytes.first_chunk().copied().map(Version::from_be_bytes),
            None => Some(0),
        })
    }

    /// Adds `batch` to the journal and the memtable. It is durable after [`sync`](Self::sync).
    pub(super) fn append(&self, batch: &WriteBatch, version: Version) -> fjall::Result<()> {
        let mut writes =
            fjall::OwnedWriteBatch::with_capacity(self.database.clone(), batch.len() + 1);
        for (key, value) in batch.iter() {
            match value {
                Some(value) => writes.insert(&self.keyspace, key, value),
                None => writes.remove(&self.keyspace, key),
            }
        }
        let stamp = [version, self.database.seqno()].map(u64::to_be_bytes);
        writes.insert(&self.keyspace, VERSION_KEY, stamp.as_flattened());
        writes.commit()
    }

    pub(super) fn sync(&self) -> fjall::Result<()> {
        self.database.persist(PersistMode::SyncData)
    }

    /// Each batch's keys lie after those of the one before. The batches are made and freed under the
    /// caller's ledger, and all else under the server's, where the tables must be used too.
    ///
    /// Tables that are never attached are deleted when the folder is next opened.
    pub(super) fn write_tables(
        &self,
        batches: impl Iterator<Item = Result<impl Borrow<WriteBatch>>>,
    ) -> Result<impl Tables> {
        let failed = |error| errors::write_failed(describe(&error));
        let start = || {
            // Attaching flushes the memtable anyway, but only a worker's flush retires old journals.
            self.keyspace.rotate_memtable()?;
            self.keyspace.start_ingestion().map(Some)
        };
        let mut ingestion = ServerOwned::try_new(start).map_err(failed)?;
        for batch in batches {
            let batch = batch?;
            let batch = batch.borrow();
            batch.validate()?;
            let mut writes = batch.iter();
            let written = ingestion.change(|ingestion| {
                let ingestion = ingestion.as_mut().ok_or(fjall::Error::Poisoned)?;
                writes.try_for_each(|(key, value)| match value {
                    Some(value) => ingestion.write(key, value),
                    None => ingestion.write_tombstone(key),
                })
            });
            written.map_err(failed)?;
        }
        Ok(move |version: Version| {
            let mut ingestion = ingestion.change(Option::take).ok_or(fjall::Error::Poisoned)?;
            ingestion.write(VERSION_KEY, version.to_be_bytes())?;
            ingestion.finish()
        })
    }
}

/// From a value of [`VERSION_KEY`].
pub(super) fn least_sequence(stamp: &[u8]) -> Option<u64> {
    stamp.get(size_of::<Version>()..)?.try_into().ok().map(u64::from_be_bytes)
}

/// fjall stores these with the keyspace, so a change applies to new folders only. A list gives a
/// value for each level, and its last holds for the deeper ones; large commits count as level 1.
fn tuning(options: &EmbeddedOptions) -> KeyspaceCreateOptions {
    KeyspaceCreateOptions::default()
        .max_memtable_size(options.memtable_bytes)
        // Fewer, larger blocks keep the index and the cache's own table in the processor's cache.
        .data_block_size_policy(BlockSizePolicy::all(16 << 10))
        // A get finds its restart point by hash, then decodes the entries from there on.
        .data_block_hash_ratio_policy(HashRatioPolicy::all(3.0))
        .data_block_restart_interval_policy(RestartIntervalPolicy::all(8))
        // The upper levels are rewritten often; the deep ones hold most of the bytes.
        .data_block_compression_policy(CompressionPolicy::new([Raw, Raw, Lz4]))
        // An index is about a 400th of its table. Direct reads need it in one piece.
        .index_block_partitioning_policy(PartitioningPolicy::all(false))
        .index_block_pinning_policy(PinningPolicy::all(true))
        // Every get asks the filters of level 0, so they are pinned. The others are cached, in
        // pieces: a whole one can be too large for the cache, and would be read for every get.
        .filter_block_partitioning_policy(PartitioningPolicy::new([false, true]))
        .filter_block_pinning_policy(PinningPolicy::new([true, false]))
        // A commit's table spans its rows and their index entries, so merging level 0 rewrites most
        // of level 1. With the default of 4, that costs a bulk load more than the load itself.
        .compaction_strategy(Arc::new(Leveled::default().with_l0_threshold(16)))
}

/// The failure of the operating system behind `error`, if it has one.
pub(super) fn io_cause(error: &fjall::Error) -> Option<&io::Error> {
    std::iter::successors(error.source(), |&cause| cause.source())
        .find_map(|cause| cause.downcast_ref())
}

/// `error` in words for an operator.
pub(super) fn describe(error: &fjall::Error) -> String {
    match (error, io_cause(error)) {
        (_, Some(cause)) => cause.to_string(),
        (fjall::Error::Poisoned, _) => "a flush or compaction failed; is the disk full?".into(),
        (fjall::Error::Locked, _) => "another server is using it".into(),
        (fjall::Error::JournalRecovery(cause), _) => format!("the journal is damaged ({cause:?})"),
        _ => format!("the engine's files are damaged ({error:?})"),
    }
}
