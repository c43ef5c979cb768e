//! Reads the files of format 1, which the fjall engine wrote, so that they can be converted.

mod audit;
mod shadow;

use std::error::Error as _;
use std::io;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use fjall::{AbstractTree, Database, Keyspace, KeyspaceCreateOptions};
use reckon_error::Result;

use self::shadow::Shadow;
use super::mark::{self, CommitMark};
use super::read::read_error;
use crate::batch::can_be_stored;
use crate::{Direction, Entries, KeyRange, MAX_KEY_BYTES, ReadLimit, Scanned, Snapshot, Version};

pub(super) const ENGINE_FOLDER: &str = "engine";
pub(super) const SCRATCH_FOLDER: &str = "engine.new";
/// Every commit wrote its version here. In the journal, the least sequence number that the commit
/// could get follows it.
const VERSION_KEY: &[u8] = b"\xFFversion";
const CACHE_BYTES: u64 = 128 << 20;

pub(super) struct Format1 {
    // The order matters: the engine closes before its files go.
    keyspace: Keyspace,
    _database: Database,
    _shadow: Shadow,
    version: Version,
}

impl Format1 {
    /// Recovers a copy of the data folder's engine in `scratch`, which must not exist.
    pub(super) fn open(folder: &Path, scratch: PathBuf) -> io::Result<Self> {
        let engine = folder.join(ENGINE_FOLDER);
        if !engine.try_exists()? {
            return Err(io::Error::other(format!("its '{ENGINE_FOLDER}' folder is missing")));
        }
        audit::check_engine(&engine)?;
        let shadow = Shadow::of(&engine, scratch)?;
        let open = || {
            // Without workers, nothing is flushed or compacted.
            let builder = Database::builder(shadow.path()).worker_threads_unchecked(0);
            let database = builder.cache_size(CACHE_BYTES).open()?;
            Ok((database.keyspace("data", KeyspaceCreateOptions::default)?, database))
        };
        // fjall panics on some kinds of damage.
        let (keyspace, database) =
            catch_unwind(open).unwrap_or(Err(fjall::Error::Unrecoverable)).map_err(io_error)?;
        let stamp = keyspace.get(VERSION_KEY).map_err(io_error)?;
        let version =
            stamp.and_then(|it| it.first_chunk().copied()).map_or(0, Version::from_be_bytes);
        if version < CommitMark::read(folder)? {
            return Err(mark::commits_lost());
        }
        Ok(Self { keyspace, _database: database, _shadow: shadow, version })
    }

    pub(super) fn check_files(&self) -> Vec<io::Result<()>> {
        let version = self.keyspace.tree.current_version();
        let tables = version.iter_tables();
        tables.map(|table| audit::check_file(&table.path, table.checksum().into_u128())).collect()
    }
}

impl Snapshot for Format1 {
    fn version(&self) -> Version {
        self.version
    }

    fn get_many(&self, keys: &[&[u8]], max_bytes: usize, out: &mut Entries) -> Result<usize> {
        let mut limit = ReadLimit { bytes: max_bytes, ..ReadLimit::NONE };
        for (index, key) in keys.iter().enumerate().filter(|(_, key)| can_be_stored(key)) {
            if let Some(value) = self.keyspace.get(key).map_err(io_error).map_err(read_error)? {
                out.push(key, &value);
                if limit.spend(key, &value) {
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
        let range = range.intersect(&KeyRange::all());
        // Longer bounds sort among the keys as these do.
        let [start, end] =
            [&range.start, &range.end].map(|it| &it[..it.len().min(MAX_KEY_BYTES + 1)]);
        if start >= end {
            return Ok(Scanned::Complete);
        }
        let mut entries = self.keyspace.range(start..end);
        while let Some(entry) = direction.next(&mut entries) {
            let (key, value) = entry.into_inner().map_err(io_error).map_err(read_error)?;
            out.push(&key, &value);
            if limit.spend(&key, &value) {
                return Ok(Scanned::Paused);
            }
        }
        Ok(Scanned::Complete)
    }
}

/// From a value of [`VERSION_KEY`].
fn least_sequence(stamp: &[u8]) -> Option<u64> {
    stamp.get(size_of::<Version>()..)?.try_into().ok().map(u64::from_be_bytes)
}

fn io_error(error: fjall::Error) -> io::Error {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) => io::Error::new(cause.kind(), cause.to_string()),
        None => {
            let message = format!("the engine's files are damaged ({error:?})");
            io::Error::new(io::ErrorKind::InvalidData, message)
        }
    }
}
